"""Running a plan on one segment: for a bitset, for every score, or for the best hits."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from esplan.executor.computed import Scored
from esplan.executor.core.addresses import addresses_of
from esplan.executor.core.emit import emit
from esplan.executor.core.layout import INPUT, RESULT, Factors
from esplan.executor.core.program import ProgramWriter
from esplan.executor.core.windows import LAST_DOC, NO_HIT, NO_LIMIT, Job, hit_key, run_program
from esplan.planner.physical import AllRows, Operator
from esplan.runtime import bitsets
from esplan.runtime.arrays import F32, I32, I64, U64, frozen
from esplan.runtime.kernel import launch
from esplan.storage.snapshot import Leaf

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

NO_COUNT = -1
NO_FACTORS = Factors(0, 0, np.empty(0, np.float32), np.empty(0, np.float32))

_NO_HEAP, _NO_BITS = np.empty(0, np.int64), np.empty(0, np.uint64)
_NO_ROWS, _NO_SCORES, _NO_PROFILE = np.empty(0, np.int32), np.empty(0, np.float32), np.empty((0, 3), np.int64)


def matching(searcher: Searcher, plan: Operator, leaf: Leaf, within: U64) -> tuple[U64, int]:
    """The matches, and how many they are."""
    if isinstance(plan, AllRows) and within is leaf.visible and not searcher.profiler:
        return within.copy(), leaf.visible_count
    bits = np.zeros(len(leaf.live), np.uint64)
    return bits, _run(searcher, plan, leaf, within, NO_LIMIT, bits=bits)[0]


def scored(
    searcher: Searcher,
    plan: Operator,
    leaf: Leaf,
    within: U64,
    *,
    floor: float = 0.0,
    frequencies: bool = False,
    factors: Factors = NO_FACTORS,
) -> Scored:
    """Every match that scores at least `floor`."""
    room = max(leaf.visible_count if within is leaf.visible else bitsets.count(within), 1)
    rows, scores, bar = np.empty(room, np.int32), np.empty(room, np.float32), np.array([key_below(floor)])
    _, written = _run(
        searcher, plan, leaf, within, NO_COUNT, bar, NO_LIMIT, factors, _NO_BITS, rows, scores, frequencies
    )
    return Scored(rows[:written], scores[:written])


def improve(
    searcher: Searcher,
    plan: Operator,
    leaf: Leaf,
    within: U64,
    heap: I64,
    count_up_to: int,
    after: int = NO_LIMIT,
    factors: Factors = NO_FACTORS,
) -> int:
    """Put the keys of better hits into `heap`. Returns the matches, counted until past `count_up_to`."""
    bits = _NO_BITS
    if searcher.counted is not None and count_up_to >= 0 and within is leaf.visible:
        bits = searcher.counted[plan, leaf] = np.zeros(len(within), np.uint64)
    return _run(searcher, plan, leaf, within, count_up_to, heap, after, factors, bits)[0]


def key_below(score: float) -> int:
    """The greatest key of a hit that scores less."""
    return hit_key(np.float32(score), LAST_DOC) - 1 if score > 0 else NO_HIT


def _run(
    searcher: Searcher,
    plan: Operator,
    leaf: Leaf,
    within: U64,
    count_up_to: int,
    heap: I64 = _NO_HEAP,
    after: int = NO_LIMIT,
    factors: Factors = NO_FACTORS,
    bits: U64 = _NO_BITS,
    rows: I32 = _NO_ROWS,
    scores: F32 = _NO_SCORES,
    frequencies: bool = False,
) -> tuple[int, int]:
    """The matches counted, and the rows written. A program that fits any segment is drafted once."""
    row_count, profiler, addresses = leaf.segment.row_count, searcher.profiler, addresses_of(leaf.segment)
    if not plan.cost or not row_count:
        return 0, 0
    if len(within) != len(leaf.live):
        raise AssertionError("a bitset must cover the segment's windows")
    purpose = (plan, len(heap) > 0, frequencies, searcher.filter_cache)
    if profiler or (draft := searcher.memo.get(purpose)) is None:
        out = ProgramWriter(searcher, leaf, within, frequencies=frequencies)
        draft = out.finish(emit(plan, out, INPUT, RESULT, 1.0 if len(heap) else None))
        if out.portable:
            searcher.memo[purpose] = draft
    program, work = draft.placed(addresses)
    profile = np.zeros((len(draft.steps), 3), np.int64) if profiler else _NO_PROFILE
    if within.flags.writeable:
        within = frozen(within)
    job = Job(row_count, leaf.base, within, count_up_to, heap, after, bits, rows, scores, factors, profile)
    work += len(draft.steps) * (row_count >> 5) + min(plan.cost, len(rows))
    counted, written, entered, scored_rows = launch(run_program, work)(addresses.memory, program, job)
    if profiler:
        profiler.ran(plan, out, profile, entered, scored_rows)
    return counted, written
