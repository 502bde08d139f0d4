"""Lucene's algebra of minimal intervals.

Only the shortest intervals of a source survive, which would hide an alternative that an enclosing
rule needs. So the functions that build a source lift alternatives above such rules.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from math import prod
from typing import Literal, TypeAlias

from esplan.planner.context import MAX_CLAUSES
from esplan.planner.queries.fuzzy import Fuzzy
from esplan.planner.queries.patterns import MultiTerm
from esplan.planner.scripts.compiled import CompiledScript
from esplan.planner.tree import Range, Term
from esplan.runtime.errors import EsplanError

Order: TypeAlias = Literal["BLOCK", "ORDERED", "UNORDERED"]


@dataclass(frozen=True, slots=True)
class Source:
    @property
    def min_extent(self) -> int:
        """The length of its tightest possible interval, against which scores measure the others."""
        return 1

    def alternatives(self) -> list[Source]:
        """Sources whose union this one is."""
        return [self]


@dataclass(frozen=True, slots=True)
class Words(Source):
    terms: Term | MultiTerm | Range

    def __str__(self) -> str:
        match self.terms:
            case Term(text=text):
                return text
            case Fuzzy(text=text):
                return f"MultiTerm({text})"
        return f"MultiTerm({str(self.terms).removeprefix(f'{self.terms.field}:')})"


@dataclass(frozen=True, slots=True)
class AnyOf(Source):
    options: tuple[Source, ...]

    @property
    def min_extent(self) -> int:
        return min((option.min_extent for option in self.options), default=0)

    def alternatives(self) -> list[Source]:
        return list(self.options) or [self]

    def __str__(self) -> str:
        return f"or({','.join(map(str, self.options))})" if self.options else "no_match"


@dataclass(frozen=True, slots=True)
class AllOf(Source):
    order: Order
    parts: tuple[Source, ...]

    @property
    def min_extent(self) -> int:
        return sum(part.min_extent for part in self.parts)

    def alternatives(self) -> list[Source]:
        if self.order == "BLOCK":
            return [self]
        return [AllOf(self.order, parts) for parts in _combinations(self.parts)]

    def __str__(self) -> str:
        return f"{self.order}({','.join(map(str, self.parts))})"


@dataclass(frozen=True, slots=True)
class Wrapper(Source):
    inner: Source

    @property
    def min_extent(self) -> int:
        return self.inner.min_extent


@dataclass(frozen=True, slots=True)
class Repeated(Wrapper):
    """`count` successive intervals, so that a part named twice is found twice."""

    count: int

    def __str__(self) -> str:
        return ",".join([str(self.inner)] * self.count)


@dataclass(frozen=True, slots=True)
class Extended(Wrapper):
    """With `before` more positions in front, where analysis removed words."""

    before: int

    @property
    def min_extent(self) -> int:
        return self.inner.min_extent + self.before

    def alternatives(self) -> list[Source]:
        return [replace(self, inner=inner) for inner in self.inner.alternatives()]

    def __str__(self) -> str:
        return f"EXTEND({self.inner},{self.before},0)"


@dataclass(frozen=True, slots=True)
class MaxGaps(Wrapper):
    most: int

    def __str__(self) -> str:
        return f"MAXGAPS/{self.most}({self.inner})"


@dataclass(frozen=True, slots=True)
class Related(Wrapper):
    """The intervals that stand in a relation, named as in the query's `filter`, to those of `reference`."""

    relation: str
    reference: Source

    def alternatives(self) -> list[Source]:
        if self.relation in ("containing", "not_containing", "not_contained_by", "not_overlapping"):
            return [self]
        return [replace(self, inner=inner) for inner in _split(self.inner)]

    def __str__(self) -> str:
        return f"{self.relation.upper()}({self.inner},{self.reference})"


@dataclass(frozen=True, slots=True)
class Scripted(Wrapper):
    script: CompiledScript

    def __str__(self) -> str:
        return f"FILTER({self.inner})"


def any_of(options: Iterable[Source]) -> Source:
    flat = (
        inner
        for option in options
        for inner in (option.alternatives() if isinstance(option, AnyOf) else [option])
    )
    distinct = tuple(sorted(dict.fromkeys(flat), key=str))
    return distinct[0] if len(distinct) == 1 else AnyOf(distinct)


def all_of(parts: Sequence[Source], max_gaps: int, ordered: bool) -> Source:
    if len(parts) < 2:
        return any_of(parts)
    if ordered and max_gaps == 0:
        return any_of(AllOf("BLOCK", combination) for combination in _combinations(parts))
    counts = [(part, len(list(run))) for part, run in groupby(parts)] if ordered else Counter(parts).items()
    distinct = tuple(Repeated(part, count) if count > 1 else part for part, count in counts)
    source = AllOf("ORDERED" if ordered else "UNORDERED", distinct) if len(distinct) > 1 else distinct[0]
    if max_gaps == -1:
        return source
    return any_of(MaxGaps(alternative, max_gaps) for alternative in source.alternatives())


def related(source: Source, relation: str, reference: Source) -> Source:
    if relation in ("containing", "not_containing"):
        return _lifted(source, lambda big: Related(big, relation, reference))
    if relation in ("contained_by", "not_contained_by"):
        return _lifted(reference, lambda big: Related(source, relation, big))
    return Related(source, relation, reference)


def _lifted(source: Source, wrap: Callable[[Source], Source]) -> Source:
    return any_of(map(wrap, _split(source)))


def _split(source: Source) -> list[Source]:
    """Its alternatives. Single positions stay together, since none can hide another."""
    alternatives = source.alternatives()
    single = [option for option in alternatives if option.min_extent == 1]
    longer = [option for option in alternatives if option.min_extent != 1]
    return [any_of(single), *longer] if single else longer


def _combinations(parts: Sequence[Source]) -> Iterable[tuple[Source, ...]]:
    choices = [_split(part) for part in parts]
    if prod(map(len, choices)) * len(parts) > MAX_CLAUSES:
        raise EsplanError("Too many disjunctions to expand", code="too-many-clauses")
    return product(*choices)
