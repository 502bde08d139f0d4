"""What an index expression, such as `logs-*,-logs-old,books`, stands for."""

from dataclasses import dataclass

from esplan.engine.index import Index
from esplan.runtime.json import Json


@dataclass(frozen=True, slots=True)
class Target:
    """An index, narrowed by the aliases through which it was named."""

    index: Index
    filter: Json | None = None
    routing: frozenset[str] | None = None


@dataclass(frozen=True, slots=True)
class DocumentTarget:
    """The one index that a name stands for when a document is read or written."""

    index: Index
    routing: str | None = None  # The alias's `index_routing`, or else the request's.


@dataclass(frozen=True, slots=True)
class IndicesOptions:
    """How an expression is read. The defaults are those of a search."""

    ignore_unavailable: bool = False
    allow_no_indices: bool = True
    expand_wildcards: frozenset[str] = frozenset({"open"})  # Of open, closed and hidden.
    forbid_closed: bool = True
    ignore_aliases: bool = False


SEARCHABLE = IndicesOptions()
ANY_STATE = IndicesOptions(expand_wildcards=frozenset({"open", "closed"}), forbid_closed=False)
EVERYTHING = IndicesOptions(expand_wildcards=frozenset({"open", "closed", "hidden"}), forbid_closed=False)
