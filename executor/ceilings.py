"""The best hits of an operator that rescores its child, such as function_score.

The kernel ranks the child's matches by a ceiling on their final scores, with its usual pruning. Only
the rows whose ceilings reach the hits get their true scores computed.
"""

from collections.abc import Hashable

import numpy as np

from esplan.executor.computed import ByValue, Ceiling, Run, score_ceiling
from esplan.executor.core import driver
from esplan.executor.core.addresses import addresses_of
from esplan.executor.core.atlas import Stretch
from esplan.executor.core.layout import ABSENT, Factors
from esplan.executor.core.windows import NO_HIT, NO_LIMIT
from esplan.executor.hit_keys import docs_of, keys_of, scores_of
from esplan.executor.searcher import Searcher
from esplan.planner.physical import Computed
from esplan.planner.tree import MatchAll
from esplan.runtime import bitsets
from esplan.runtime.arrays import I64, U64
from esplan.runtime.remembering import Forgetful
from esplan.storage.snapshot import Leaf

SAMPLE_RATIO = 4  # Rows computed at first for each hit wanted. More are needed only where many tie.
KEPT_TABLES = 8  # For each segment. One takes at most 256 KB.
MARGIN = 1 - 1e-5  # Far more than float32 rounding can take from a ceiling.
_LEAST_FACTOR, _GREATEST_FACTOR = 1e-20, 1e20  # Between these, no product vanishes or overflows.

_Tables = Forgetful[Hashable, tuple[Ceiling, Factors]]


def improve_under_ceilings(
    searcher: Searcher, plan: Computed, stretch: Stretch, heap: I64, count_up_to: int
) -> int:
    """As `driver.improve`."""
    counted = 0
    for leaf, within in zip(stretch.leaves, stretch.withins, strict=True):
        counted += _improve(Run(plan, searcher, leaf, within), heap, count_up_to - counted)
    return counted


def _improve(run: Run, heap: I64, count_up_to: int) -> int:
    searcher, leaf, child = run.searcher, run.leaf, run.operator.children[0]
    stretch = searcher.atlas.single(leaf, run.within)
    if not (found := _ceiling_and_factors(run)):
        return driver.improve(searcher, run.operator, stretch, heap, count_up_to)
    ceiling, factors = found
    unfilled = driver.key_below(_floor(ceiling, heap))
    sample = np.full(SAMPLE_RATIO * len(heap), unfilled)
    counted = driver.improve(searcher, child, stretch, sample, count_up_to, NO_LIMIT, factors)
    if not (docs := docs_of(sample[sample != unfilled])):
        return counted
    sampled = bitsets.from_docs(np.array(docs) - leaf.base, leaf.segment.row_count)
    _compute(run, sampled, heap)
    if sample[0] != unfilled and sample[0] > driver.key_below(floor := _floor(ceiling, heap)):
        others = run.within & ~sampled
        if floor > 0:
            rows = driver.scored(searcher, child, leaf, others, floor=floor, factors=factors).rows
            others = bitsets.from_docs(rows, leaf.segment.row_count)
        _compute(run, others, heap)
    return counted


def _ceiling_and_factors(run: Run) -> tuple[Ceiling, Factors] | None:
    """An application rescores one query after another in the same way, so a table of factors is kept."""
    kept = run.leaf.segment.derived.once(Factors, lambda: _Tables(KEPT_TABLES))
    query = run.operator.query
    rescoring = run.searcher.memo.once(
        (Factors, run.operator), lambda: query.map_children(lambda *_: MatchAll())
    )
    if found := kept.get(key := (rescoring, run.operator.boost, run.searcher.mapping)):
        return found
    ceiling = score_ceiling(query, run)
    if ceiling is None or ceiling.factor <= 0:
        return None
    if ceiling.by_value is None:
        return ceiling, driver.NO_FACTORS
    if (factors := _factors(ceiling.by_value, run.leaf)) is None:
        greatest = max(ceiling.by_value.numbers.max(), _LEAST_FACTOR)
        return Ceiling(ceiling.factor * greatest, ceiling.addend), driver.NO_FACTORS
    return kept.keep(key, (Ceiling(ceiling.factor, ceiling.addend), factors))


def _floor(ceiling: Ceiling, heap: I64) -> float:
    """What the kernel must give a row for it to have a chance."""
    if heap[0] == NO_HIT:
        return 0
    return (float(scores_of(heap[:1])[0]) * MARGIN - ceiling.addend) / ceiling.factor


def _compute(run: Run, rows: U64, heap: I64) -> None:
    found = run.searcher.scored(run.operator, run.leaf, rows)
    keys = np.concatenate((heap, keys_of(found.scores, found.rows + run.leaf.base)))
    heap[:] = np.sort(keys[keys >= heap[0]])[-len(heap) :]  # In ascending order, they form a heap.


def _factors(by_value: ByValue, leaf: Leaf) -> Factors | None:
    """None if the kernel cannot read the column."""
    column, ords = by_value.column, addresses_of(leaf.segment).offset(by_value.column.ords)
    if ords == ABSENT or column.ords.itemsize > 2 or not by_value.numbers.max() < _GREATEST_FACTOR:
        return None
    table = np.maximum(by_value.numbers, _LEAST_FACTOR).astype(np.float32)
    up_to, from_on = np.maximum.accumulate(table), np.maximum.accumulate(table[::-1])[::-1]
    by_window = np.minimum(up_to[column.window_max], from_on[column.window_min])
    return Factors(ords, column.ords.itemsize, table, by_window)
