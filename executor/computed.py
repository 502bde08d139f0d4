"""How a query outside the core takes part in a search. Modules of `executor/operators` register here."""

from __future__ import annotations

from functools import singledispatch
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from esplan.executor.explanation import Explanation, match, no_match
from esplan.planner.physical import Computed
from esplan.planner.tree import Query
from esplan.runtime.arrays import F32, F64, I32, U64
from esplan.runtime.errors import Unsupported
from esplan.schema.numbers import java_float
from esplan.storage.column import Column
from esplan.storage.snapshot import Leaf

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher


class Scored(NamedTuple):
    rows: I32
    """Ascending."""
    scores: F32
    """Never negative or NaN."""


NO_MATCHES = Scored(np.empty(0, np.int32), np.empty(0, np.float32))


class Run(NamedTuple):
    """One operator on one segment."""

    operator: Computed
    searcher: Searcher
    leaf: Leaf
    within: U64
    """The rows that matter. Others may be returned too, but must not be the cause of an error."""


class ByValue(NamedTuple):
    """A number for each ordinal of a single-valued column, and a last one for the rows without a value."""

    column: Column
    numbers: F64


class Ceiling(NamedTuple):
    """No row scores above `factor * its number in by_value * the child's score + addend`."""

    factor: float
    addend: float
    by_value: ByValue | None = None


@singledispatch
def expand(query: Query, searcher: Searcher) -> Query:
    """The simpler query that `query` stands for on this shard, or else `query` itself."""
    return query


@singledispatch
def compute(query: Query, run: Run) -> U64 | Scored:
    """The matches: a bitset if they all score the operator's boost, and otherwise with their scores."""
    raise Unsupported(f"running [{query}]")


@singledispatch
def explain_computed(query: Query, run: Run, row: int, score: np.float32 | None) -> Explanation:
    """`score` is what `compute` gave the row, or None if it does not match."""
    return explain_constant(query, row, score)


@singledispatch
def score_ceiling(query: Query, run: Run) -> Ceiling | None:
    """For an operator that cannot fail, and matches just what its first child does.

    It lets a search for the best hits pass over most matches.
    """
    return None


def explain_constant(query: Query, row: int, score: np.float32 | None) -> Explanation:
    if score is None:
        return no_match(f"{query} doesn't match id {row}")
    return match(score, str(query) if score == 1 else f"{query}^{java_float(float(score))}")
