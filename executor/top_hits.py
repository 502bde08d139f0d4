"""A shard's best hits and their number: by score with pruning, or in a sort's order."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from esplan.executor.ceilings import improve_under_ceilings
from esplan.executor.core import driver
from esplan.executor.core.windows import LAST_DOC, NO_LIMIT, hit_key
from esplan.executor.hit_keys import docs_of, scores_of
from esplan.executor.searcher import Searcher
from esplan.executor.sorting import After, Hit, in_order, shortlist, top_sorted
from esplan.planner import physical
from esplan.planner.physical import Operator
from esplan.planner.sort import ByDoc, ByScore, Sort, needs_scores
from esplan.planner.strategy import Strategy, choose_strategy
from esplan.runtime import bitsets
from esplan.runtime.arrays import I64, U64

BOUNDED_FROM = 256  # Matches for each hit wanted, from which a pruned pass beats computing them all.


class TopHits(NamedTuple):
    hits: list[Hit]
    total: int
    """Exact unless it is above the `count_up_to` that was asked for."""


def top_hits(
    searcher: Searcher,
    plan: Operator,
    sort: Sort,
    k: int,
    count_up_to: int = driver.NO_COUNT,
    after: After | None = None,
    withins: Sequence[U64] | None = None,
    floor: float = 0.0,
) -> TopHits:
    """`plan` must score if the sort needs scores. `withins` has a bitset for each leaf.

    Hits that score below `floor` may be left out.
    """
    withins = withins or searcher.atlas.visible.withins
    k = min(k, searcher.row_count)
    strategy = choose_strategy(sort, k)
    if strategy in (Strategy.BY_SCORE, Strategy.COUNT):
        keys, total = _best_keys(
            searcher, plan, k, count_up_to, _bar(after) if k else NO_LIMIT, withins, floor
        )
        return TopHits(hits_of(keys, searcher.place) if len(keys) else [], total)
    if strategy is Strategy.DOC_ORDER:
        return _first_docs(searcher, plan, sort, k, count_up_to, after, withins)
    if needs_scores(sort):
        return _sorted_with_scores(searcher, plan, sort, k, count_up_to, after, withins)
    hits, (by_leaf, total) = [], driver.matching(searcher, plan, searcher.atlas.whole(withins))
    for leaf, matches in zip(searcher.leaves, by_leaf, strict=True):
        if strategy is Strategy.SORT_SKIPPING:
            count = total if len(by_leaf) == 1 else bitsets.count(matches)
            rows = shortlist(sort, searcher, leaf, matches, count, k, after)
        else:
            rows = bitsets.to_docs(matches)
        hits += top_sorted(sort, searcher, leaf, rows, None, k, after)
    return TopHits(in_order(sort, hits)[:k], total)


def _bar(after: After | None) -> int:
    """The hit key that all hits must be below."""
    if after is None:
        return NO_LIMIT
    return hit_key(after.values[0], LAST_DOC if after.doc is None else after.doc)


def _sorted_with_scores(
    searcher: Searcher,
    plan: Operator,
    sort: Sort,
    k: int,
    count_up_to: int,
    after: After | None,
    withins: Sequence[U64],
) -> TopHits:
    floor, total = 0.0, 0
    if sort[0] == ByScore(True) and after is None:  # Only the k best scores, and their equals, can compete.
        keys, total = _best_keys(searcher, plan, k, count_up_to, NO_LIMIT, withins)
        floor = float(scores_of(keys)[-1]) if len(keys) else 0.0
    hits, matched = [], 0
    for leaf, within in zip(searcher.leaves, withins, strict=True):
        rows, scores = driver.scored(searcher, plan, leaf, within, floor=floor)
        hits += top_sorted(sort, searcher, leaf, rows, scores, k, after)
        matched += len(rows)
    return TopHits(in_order(sort, hits)[:k], max(total, matched))


def scores_of_docs(searcher: Searcher, plan: Operator, docs: Sequence[int]) -> dict[int, np.float32]:
    """The scores of those of `docs` that match."""
    found: dict[int, np.float32] = {}
    for leaf, rows, _ in searcher.by_leaf(np.array(docs, np.int64)):
        matched, scores = searcher.scored(plan, leaf, bitsets.from_docs(rows, leaf.segment.row_count))
        found.update(zip((matched + leaf.base).tolist(), scores, strict=True))
    return found


def count_among(searcher: Searcher, plan: Operator, docs: Sequence[int]) -> int:
    """Requires that no count of the plan's matches has stopped at its limit."""
    count, counted = 0, (searcher.counted or {}).get(plan)
    for leaf, rows, _ in searcher.few_by_leaf(docs):
        if counted:
            matches = counted[searcher.atlas.numbers[leaf]]
        else:
            matches = searcher.matching(plan, leaf, bitsets.from_docs(np.array(rows), leaf.segment.row_count))
        words = matches.data
        count += sum([words[row >> 6] >> (row & 63) & 1 for row in rows])
    return count


def hits_of(keys: I64, place: int) -> list[Hit]:
    fields = zip(repeat(place), docs_of(keys), scores_of(keys), repeat(()), repeat(None))
    return list(map(tuple.__new__, repeat(Hit), fields))  # Twice as fast as Hit(...).


def _best_keys(
    searcher: Searcher,
    plan: Operator,
    k: int,
    count_up_to: int,
    after: int,
    withins: Sequence[U64],
    floor: float = 0.0,
) -> tuple[I64, int]:
    """The hit keys, the best first, and the total."""
    heap, total = np.empty(k, np.int64), 0
    heap.fill(unfilled := driver.key_below(floor))
    stretch = searcher.atlas.whole(withins)
    if count_up_to >= 0 and stretch is searcher.atlas.visible:
        at_least, exact = _known_count(searcher, plan)
        if exact or at_least > count_up_to:
            total, count_up_to = at_least, driver.NO_COUNT
    may_prune = after == NO_LIMIT and plan.cost > BOUNDED_FROM * k > 0
    if may_prune and isinstance(plan, physical.Computed) and plan.children:
        total += improve_under_ceilings(searcher, plan, stretch, heap, count_up_to)
    elif k or count_up_to >= 0:
        total += driver.improve(searcher, plan, stretch, heap, count_up_to, after)
    return np.array(sorted([key for key in heap.tolist() if key != unfilled], reverse=True), np.int64), total


def _known_count(searcher: Searcher, plan: Operator) -> tuple[int, bool]:
    """How many visible rows match at least, as the dictionary alone tells, and whether that is all."""
    hidden = searcher.atlas.hidden_count
    if isinstance(plan, physical.TermScan):
        return plan.cost - hidden, not hidden
    if (
        isinstance(plan, physical.Combine)
        and plan.min_optional == 1
        and not (plan.must or plan.filter or plan.excluded)
    ):
        commonest = max(plan.optional, key=lambda clause: clause.cost, default=None)
        return _known_count(searcher, commonest)[0] if commonest else 0, False
    if isinstance(plan, physical.Constant):
        return _known_count(searcher, plan.child)
    return (searcher.row_count - hidden, True) if isinstance(plan, physical.AllRows) else (0, False)


def _first_docs(
    searcher: Searcher,
    plan: Operator,
    sort: Sort,
    k: int,
    count_up_to: int,
    after: After | None,
    withins: Sequence[U64],
) -> TopHits:
    """In document order, the search can start at the last page's end and stop at the k-th match."""
    assert isinstance(sort[0], ByDoc)
    total = _best_keys(searcher, plan, 0, count_up_to, NO_LIMIT, withins)[1]
    start = after.values[0] - (searcher.place << 32 if sort[0].across_shards else 0) if after else 0
    ahead = [
        within & ~bitsets.full(leaf.segment.row_count, min(max(start - leaf.base, 0), leaf.segment.row_count))
        for leaf, within in zip(searcher.leaves, withins, strict=True)
    ]
    flat = physical.Constant(plan.query, plan.cost, plan, 1.0)
    docs = np.array(docs_of(_best_keys(searcher, flat, k + 1, driver.NO_COUNT, NO_LIMIT, ahead)[0]), np.int64)
    hits = [
        hit
        for leaf, rows, _ in searcher.by_leaf(docs)
        for hit in top_sorted(sort, searcher, leaf, rows, None, k, after)
    ]
    return TopHits(in_order(sort, hits)[:k], total)
