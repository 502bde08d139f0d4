"""The physical plan: operators bound to one shard's statistics, with boosts pushed down to the leaves.

Plans are never changed once made. They are not frozen only because that makes them slow to build.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from esplan.planner.similarity import TermWeight
from esplan.planner.statistics import Lookup
from esplan.planner.tree import Phrase, Query, Range, Term


@dataclass(slots=True, eq=False)
class Operator:
    query: Query
    cost: int
    """An estimate of the rows that match. It is 0 only if none can."""

    @property
    def inputs(self) -> tuple[Operator, ...]:
        return ()

    @property
    def reason(self) -> str:
        """Why the planner chose this, where it had a choice."""
        return ""

    def walk(self) -> Iterator[Operator]:
        yield self
        for child in self.inputs:
            yield from child.walk()


@dataclass(slots=True, eq=False)
class NoRows(Operator):
    pass


@dataclass(slots=True, eq=False)
class AllRows(Operator):
    pass


@dataclass(slots=True, eq=False)
class TermScan(Operator):
    query: Term
    weight: TermWeight | None
    """None where no score is needed."""


@dataclass(slots=True, eq=False)
class PhraseScan(Operator):
    """Compares positions in the rows that `candidates` matches."""

    query: Phrase
    weight: TermWeight | None
    candidates: Combine
    scored_terms: tuple[str, ...]
    """The terms behind `weight.doc_freqs`."""


@dataclass(slots=True, eq=False)
class IndexLookup(Operator):
    """Reads the rows of the matching values from the field's index."""

    query: Lookup
    why: str = ""

    @property
    def reason(self) -> str:
        return self.why


@dataclass(slots=True, eq=False)
class ColumnScan(Operator):
    """Checks the column of the rows that are still in the running, skipping whole windows by their bounds."""

    query: Range
    why: str

    @property
    def reason(self) -> str:
        return self.why


@dataclass(slots=True, eq=False)
class Constant(Operator):
    child: Operator
    score: float

    @property
    def inputs(self) -> tuple[Operator, ...]:
        return (self.child,)


@dataclass(slots=True, eq=False)
class Combine(Operator):
    """A boolean query."""

    must: tuple[Operator, ...] = ()
    filter: tuple[Operator, ...] = ()
    optional: tuple[Operator, ...] = ()
    excluded: tuple[Operator, ...] = ()
    min_optional: int = 0

    @property
    def required(self) -> list[Operator]:
        """In the order that they run: the rarest first, and phrases last, as positions are slow."""
        return sorted(self.must + self.filter, key=lambda clause: (type(clause) is PhraseScan, clause.cost))

    @property
    def inputs(self) -> tuple[Operator, ...]:
        return (*self.required, *self.excluded, *self.optional)

    @property
    def reason(self) -> str:
        if len(self.required) > 1:
            return "conjunction: the rarest clause leads, and the others check its rows"
        return "" if self.required else f"disjunction: at least {self.min_optional} must match"


@dataclass(slots=True, eq=False)
class BestOf(Operator):
    clauses: tuple[Operator, ...]
    tie_breaker: float

    @property
    def inputs(self) -> tuple[Operator, ...]:
        return self.clauses


@dataclass(slots=True, eq=False)
class Demote(Operator):
    """The score of `positive`, times `factor` where `negative` matches, times `boost`."""

    positive: Operator
    negative: Operator
    factor: float
    boost: float

    @property
    def inputs(self) -> tuple[Operator, ...]:
        return (self.positive, self.negative)


@dataclass(slots=True, eq=False)
class Computed(Operator):
    """A query that a function in `executor/operators` works out for a whole segment at once."""

    children: tuple[Operator, ...] = ()
    boost: float = 1.0
    """The function applies it to its scores. If it returns a bitset, every match scores this."""
    scores: bool = True
    """Whether anything reads the scores."""
    weight: TermWeight | None = None
    why: str = ""

    @property
    def inputs(self) -> tuple[Operator, ...]:
        return self.children

    @property
    def reason(self) -> str:
        return self.why
