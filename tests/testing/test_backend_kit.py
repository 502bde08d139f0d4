import re
from pathlib import Path

import pytest

from esplan.planner import tree
from esplan.testing.backend_kit import check_backend


@pytest.fixture(scope="module")
def dict_backend():
    """The one in the manual."""
    manual = (Path(__file__).parents[2] / "docs/backends.md").read_text()
    (code,) = [
        block for block in re.findall(r"```python\n(.*?)```", manual, re.S) if "class DictBackend" in block
    ]
    exec(code, names := {})
    return names["DictBackend"]


def test_the_manuals_backend_is_faithful_or_refuses(dict_backend):
    report = check_backend(dict_backend, families=["values"], requests=100, documents=40)
    assert not report.mismatches, report
    assert report.agreed > 40
    assert report.refused.keys() == {"Term", "DisMax"}


def test_it_catches_a_backend_whose_ranges_match_nothing(dict_backend):
    def forgetful(mapping, documents):
        backend = dict_backend(mapping, documents)
        holds = backend.holds
        backend.holds = lambda node, field, value: (
            not isinstance(node, tree.Range) and holds(node, field, value)
        )
        return backend

    report = check_backend(forgetful, families=["values"], requests=30, documents=40)
    assert report.mismatches
    assert "at hits." in str(report)
