from pathlib import Path

from esplan.cli.compatibility import compatibility_page

DOCS = Path(__file__).parents[2] / "docs"


def test_the_page_is_current():
    assert (DOCS / "compatibility.md").read_text(encoding="utf-8") == compatibility_page(DOCS), (
        "python -m esplan.cli.compatibility > docs/compatibility.md"
    )
