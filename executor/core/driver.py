"""Running a plan on one segment or all of them: for a bitset, for every score, or for the best hits."""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np

from esplan.executor.computed import Scored
from esplan.executor.core.atlas import Stretch
from esplan.executor.core.emit import emit
from esplan.executor.core.layout import INPUT, RESULT, Factors
from esplan.executor.core.program import ProgramWriter, require_whole_windows
from esplan.executor.core.windows import LAST_DOC, NO_HIT, NO_LIMIT, Job, hit_key, run_program
from esplan.planner.physical import AllRows, Operator
from esplan.planner.strategy import choose_tactic
from esplan.runtime import bitsets
from esplan.runtime.arrays import F32, I32, I64, U64, joined
from esplan.runtime.kernel import launch
from esplan.storage.snapshot import Leaf

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

NO_COUNT = -1
NO_FACTORS = Factors(0, 0, np.empty(0, np.float32), np.empty(0, np.float32))

_NO_HEAP, _NO_BITS = np.empty(0, np.int64), np.empty(0, np.uint64)
_NO_ROWS, _NO_SCORES, _NO_PROFILE = np.empty(0, np.int32), np.empty(0, np.float32), np.empty((0, 3), np.int64)


def matching(searcher: Searcher, plan: Operator, stretch: Stretch) -> tuple[list[U64], int]:
    """Each leaf's matches, and how many they are in all."""
    if isinstance(plan, AllRows) and stretch is searcher.atlas.visible and not searcher.profiler:
        return [within.copy() for within in stretch.withins], searcher.row_count - searcher.atlas.hidden_count
    bits, by_leaf = _new_bits(stretch)
    return by_leaf, _run(searcher, plan, stretch, NO_LIMIT, bits=bits)[0]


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
    stretch = searcher.atlas.single(leaf, within)
    _, written = _run(
        searcher, plan, stretch, NO_COUNT, bar, NO_LIMIT, factors, _NO_BITS, rows, scores, frequencies
    )
    return Scored(rows[:written], scores[:written])


def improve(
    searcher: Searcher,
    plan: Operator,
    stretch: Stretch,
    heap: I64,
    count_up_to: int,
    after: int = NO_LIMIT,
    factors: Factors = NO_FACTORS,
) -> int:
    """Put the keys of better hits into `heap`. Returns the matches, counted until past `count_up_to`."""
    bits = _NO_BITS
    if searcher.counted is not None and count_up_to >= 0 and stretch is searcher.atlas.visible:
        bits, searcher.counted[plan] = _new_bits(stretch)
    return _run(searcher, plan, stretch, count_up_to, heap, after, factors, bits)[0]


def key_below(score: float) -> int:
    """The greatest key of a hit that scores less."""
    return hit_key(np.float32(score), LAST_DOC) - 1 if score > 0 else NO_HIT


def _new_bits(stretch: Stretch) -> tuple[U64, list[U64]]:
    """The leaves' empty bitsets end to end, and each by itself."""
    cuts = [0, *accumulate(map(len, stretch.withins))]
    bits = np.zeros(cuts[-1], np.uint64)
    return bits, [bits[start:end] for start, end in pairwise(cuts)]


def _run(
    searcher: Searcher,
    plan: Operator,
    stretch: Stretch,
    count_up_to: int,
    heap: I64 = _NO_HEAP,
    after: int = NO_LIMIT,
    factors: Factors = NO_FACTORS,
    bits: U64 = _NO_BITS,
    rows: I32 = _NO_ROWS,
    scores: F32 = _NO_SCORES,
    frequencies: bool = False,
) -> tuple[int, int]:
    """The matches counted, and the rows written. A program that fits any stretch is written once."""
    if not plan.cost or not stretch.leaves:
        return 0, 0
    atlas, profiler, (first, leaves, withins) = searcher.atlas, searcher.profiler, stretch
    if stretch is atlas.visible:
        within = atlas.visible_bits
    else:
        require_whole_windows(withins, stretch)
        within = joined(withins, np.uint64)
    tactic, work = choose_tactic(plan, count_up_to), min(plan.cost, len(rows))
    purpose = (plan, len(heap) > 0, tactic, frequencies, searcher.filter_cache)
    if profiler or (known := searcher.memo.get(purpose)) is None:
        out = ProgramWriter(searcher, stretch, frequencies=frequencies)
        constant = emit(plan, out, INPUT, RESULT, 1.0 if len(heap) else None)
        known, work = out.finish(constant, tactic), work + out.work
        if out.portable:
            searcher.memo[purpose] = known
    program, steps_a_row = known
    work += int(steps_a_row * (leaves[-1].base + leaves[-1].segment.row_count - leaves[0].base))
    profile = np.zeros((len(program.steps), 3), np.int64) if profiler else _NO_PROFILE
    job = Job(
        first, first + len(leaves), within, count_up_to, heap, after, bits, rows, scores, factors, profile
    )
    counted, written, entered, scored_rows = launch(run_program, work)(atlas.segments, program, job)
    if profiler:
        profiler.ran(plan, out, profile, entered, scored_rows)
    return counted, written
