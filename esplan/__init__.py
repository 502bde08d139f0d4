"""A compiler, planner and executor for Elasticsearch's query DSL."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from esplan.api import compile, memory, open, validate
    from esplan.embedded import BulkError, EmbeddedEngine, IndexHandle
    from esplan.planner.form import CompiledForm, Refusal
    from esplan.runtime.clock import Clock
    from esplan.runtime.errors import EsplanError, Unsupported

__version__ = "0.1.0"
__all__ = [
    "BulkError",
    "Clock",
    "CompiledForm",
    "EmbeddedEngine",
    "EsplanError",
    "IndexHandle",
    "Refusal",
    "Unsupported",
    "compile",
    "memory",
    "open",
    "validate",
]

_HOMES = ("runtime.errors", "runtime.clock", "api", "planner.form", "embedded")  # The cheapest come first.


def __getattr__(name: str) -> Any:
    """Importing `esplan`, as pytest does at every start, loads nothing else."""
    for home in _HOMES if name in __all__ else ():
        if value := getattr(import_module(f"esplan.{home}"), name, None):
            return value
    raise AttributeError(f"module 'esplan' has no attribute {name!r}")
