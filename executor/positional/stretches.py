"""Stretches of positions in many rows at once.

A *place* is `row << ROW_SHIFT | position`, so one sorted array holds every row's stretches, and a
binary search does for all of them what Lucene's iterators do for one document.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from esplan.planner.queries.patterns import MultiTerm
from esplan.planner.tree import Range, Term
from esplan.runtime.arrays import F32, I32, I64, Array, Bools
from esplan.runtime.patience import spend

ROW_SHIFT = 32
POSITION_MASK = (1 << ROW_SHIFT) - 1
NOWHERE = 1 << 62  # a place after every row

TermSource: TypeAlias = Term | MultiTerm | Range
Places: TypeAlias = Callable[[TermSource], I64]  # where those terms stand, ascending


class Stretches(NamedTuple):
    """Sorted by start and then by end. The end is included."""

    starts: I64
    ends: I64
    gaps: I64  # how loosely the parts of each stand, as its family of queries counts that

    @property
    def lengths(self) -> I64:
        return self.ends - self.starts + 1

    def take(self, which: Array) -> Stretches:
        return Stretches(self.starts[which], self.ends[which], self.gaps[which])

    def padded(self) -> Stretches:
        """With a last stretch that a search finds when it finds no other."""
        spend(len(self.starts) * 50)
        return Stretches(
            np.append(self.starts, NOWHERE), np.append(self.ends, NOWHERE), np.append(self.gaps, 0)
        )

    def within_rows(self) -> Stretches:
        return self.take(self.starts >> ROW_SHIFT == self.ends >> ROW_SHIFT)

    def reach(self, start_by: I64, end_from: I64) -> Bools:
        """For each pair, whether some stretch starts by the first place and lasts to the second."""
        furthest = np.maximum.accumulate(np.append(-NOWHERE, self.ends))
        return furthest[np.searchsorted(self.starts, start_by, "right")] >= end_from

    def first_from(self, places: I64) -> Stretches:
        """For each place, the first stretch that starts there or later."""
        return self.padded().take(np.searchsorted(self.starts, np.minimum(places, NOWHERE)))


def points(places: I64) -> Stretches:
    return Stretches(places, places, np.zeros_like(places))


def merge(parts: Sequence[Stretches]) -> Stretches:
    joined = Stretches(*map(np.concatenate, zip(points(np.empty(0, np.int64)), *parts, strict=True)))
    spend(len(joined.starts) * 100)
    return joined.take(np.lexsort((joined.ends, joined.starts)))


def row_start(places: I64) -> I64:
    return places & ~POSITION_MASK


def frequencies(stretches: Stretches, distances: I64) -> tuple[I32, F32]:
    """The rows that have a stretch, and for each the sum of 1 / (1 + distance)."""
    rows = stretches.starts >> ROW_SHIFT
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    sums = np.add.reduceat(1 / (1 + distances), firsts)
    return rows[firsts].astype(np.int32), sums.astype(np.float32)
