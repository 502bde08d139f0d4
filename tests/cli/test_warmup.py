from importlib import import_module
from pkgutil import walk_packages

import esplan
from esplan.cli import workload
from esplan.runtime import jit, kernel
from esplan.storage import vectors_writer


def entry_kernels():
    """Those of the project's kernels that no other calls."""
    for module in walk_packages(esplan.__path__, "esplan."):
        if module.name.startswith(("esplan.executor", "esplan.storage", "esplan.schema")):
            import_module(module.name)
    ours = [function for function in kernel.KERNELS if function.__module__.startswith("esplan.")]
    called = {name for function in ours for name in function.__code__.co_names}
    return {function for function in ours if function.__name__ not in called}


def test_the_workload_launches_every_kernel(monkeypatch):
    """A new kernel needs a request in `esplan/cli/workload.py`."""

    def left_uncompiled(function):
        return type("Dispatcher", (), {"overloads": True, "__call__": staticmethod(function)})()

    launched = {}
    monkeypatch.setattr(kernel, "MODE", "always")
    monkeypatch.setattr(kernel, "_compiled", launched)
    monkeypatch.setattr(jit, "compile_kernel", left_uncompiled)
    monkeypatch.setattr(vectors_writer, "GRAPH_FROM", 20)
    monkeypatch.setattr(workload, "DOCUMENTS", 100)
    workload.exercise()
    assert entry_kernels() - launched.keys() == set()
