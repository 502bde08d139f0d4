"""The query tree: Lucene's core nodes, with text analysed and dates resolved.

Nodes are immutable values, and `str(node)` is what Lucene prints. Further families of nodes stand
beside their compile functions in `planner/queries`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

Value: TypeAlias = int | float | bytes  # as a column holds it


@dataclass(frozen=True, slots=True)
class Query:
    """The base of every node."""

    def children(self) -> tuple[Query, ...]:
        return ()


@dataclass(frozen=True, slots=True)
class MatchAll(Query):
    pass


@dataclass(frozen=True, slots=True)
class MatchNone(Query):
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Term(Query):
    """A term of the inverted index, scored by the field's similarity."""

    field: str
    text: str


@dataclass(frozen=True, slots=True)
class Synonyms(Query):
    """Terms scored as one: frequencies add up, and the document frequency is the greatest."""

    field: str
    texts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Phrase(Query):
    """`slots[i]` holds the terms of which one must stand at `positions[i]`."""

    field: str
    slots: tuple[tuple[str, ...], ...]
    positions: tuple[int, ...]
    slop: int = 0


@dataclass(frozen=True, slots=True)
class TermSet(Query):
    """Any of these terms of the inverted index, with a constant score."""

    field: str
    texts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Range(Query):
    """A value between two bounds, where None is open, with a constant score.

    Bytes on a field that has postings and no column range over its terms.
    """

    field: str
    low: Value | None
    high: Value | None
    include_low: bool = True
    include_high: bool = True


@dataclass(frozen=True, slots=True)
class ValueSet(Query):
    """Any of these values of a column, with a constant score."""

    field: str
    values: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Exists(Query):
    """A value in one concrete field."""

    field: str


@dataclass(frozen=True, slots=True)
class Ids(Query):
    ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Bool(Query):
    """Lucene's BooleanQuery: with neither `must` nor `filter`, at least one `should` has to match."""

    must: tuple[Query, ...] = ()
    filter: tuple[Query, ...] = ()
    should: tuple[Query, ...] = ()
    must_not: tuple[Query, ...] = ()
    min_should_match: int = 0


@dataclass(frozen=True, slots=True)
class DisMax(Query):
    queries: tuple[Query, ...]
    tie_breaker: float = 0.0


@dataclass(frozen=True, slots=True)
class ConstantScore(Query):
    query: Query


@dataclass(frozen=True, slots=True)
class Boost(Query):
    query: Query
    boost: float


@dataclass(frozen=True, slots=True)
class Boosting(Query):
    positive: Query
    negative: Query
    negative_boost: float
