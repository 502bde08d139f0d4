import os
import sys
from pathlib import Path

import pytest

OPTIONS = "-p esplan.testing.plugin -p no:hypothesispytest -p no:cacheprovider --import-mode=importlib"


@pytest.fixture
def project(pytester, monkeypatch):
    """A user's project. The plugin is named, so that it need not be installed."""

    def forget_its_tests(_):
        """pytester would unload all that a run has imported, and numpy cannot be loaded twice."""
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(pytester.path)):
                del sys.modules[name]

    monkeypatch.setattr("_pytest.pytester.SysModulesSnapshot.restore", forget_its_tests)
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # A test may be rewritten within the second.
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # syrupy reports nothing in a worker.
    monkeypatch.setenv("PYTEST_ADDOPTS", OPTIONS)
    monkeypatch.setenv("ESPLAN_JIT", "auto")
    return pytester
