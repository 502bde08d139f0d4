"""The nearest vectors of a shard."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from esplan.executor.core.windows import LAST_DOC
from esplan.executor.nesting import parents_of
from esplan.executor.vectors.segment_search import EVERY_ROW, Found, SegmentSearch
from esplan.planner.queries.knn import Knn
from esplan.planner.tree import Query
from esplan.planner.vector_strategy import Choice, choose_search
from esplan.runtime import bitsets
from esplan.runtime.arrays import I64, U64, frozen
from esplan.storage.segment import Segment
from esplan.storage.snapshot import Leaf

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

_NO_KEYS = np.empty(0, np.int64)


class Neighbours(NamedTuple):
    keys: I64
    """Hit keys, the best first."""
    choices: list[Choice]
    """For each segment that has vectors to offer."""


def search_of(segment: Segment, field: str) -> SegmentSearch | None:
    def make() -> SegmentSearch | None:
        return SegmentSearch(held) if (held := segment.vectors.get(field)) else None

    return segment.derived.once((SegmentSearch, field), make)


def nearest(query: Knn, searcher: Searcher) -> Neighbours:
    """A request searches once, however often it plans the query."""
    found: Neighbours | None = searcher.memo.get(query)
    if found is None:
        parts: list[I64] = []
        choices: list[Choice] = []
        for leaf in searcher.leaves:
            if search := search_of(leaf.segment, query.field):
                parts.append(_in_segment(query, searcher, leaf, search, choices))
        keys = parts[0] if len(parts) == 1 else np.concatenate([_NO_KEYS, *parts])
        keys.sort()
        found = searcher.memo[query] = Neighbours(keys[: -query.k - 1 : -1], choices)
    return found


def _in_segment(
    query: Knn, searcher: Searcher, leaf: Leaf, search: SegmentSearch, choices: list[Choice]
) -> I64:
    allowed, passing = _allowed(query, searcher, leaf, search)
    wanted, keys = query.k, _NO_KEYS
    while passing:
        choice = choose_search(
            search.count, passing, max(query.candidates, wanted), search.m, search.has_graph
        )
        found = search.nearest(query.target.array, leaf.base, allowed, passing, wanted, choice.beam)
        searcher.vectors_compared += found.compared
        keys = _best_of_each_parent(found, wanted, leaf, query.level) if query.path else found.keys
        if len(keys) >= query.k or wanted >= passing:
            choices.append(choice if found.walked or not choice.beam else choice.abandoned())
            break
        wanted *= 4  # The nearest objects belong to too few parents.
    return keys


def _best_of_each_parent(found: Found, wanted: int, leaf: Leaf, level: str | None) -> I64:
    keys = np.sort(found.keys)[::-1][:wanted]
    parents = parents_of(leaf.segment, (~keys & LAST_DOC) - leaf.base, level)
    return keys[np.unique(parents, return_index=True)[1]]


def _allowed(query: Knn, searcher: Searcher, leaf: Leaf, search: SegmentSearch) -> tuple[U64, int]:
    """The rows that may be hits, and how many of them have a vector."""
    if not (query.filter or query.parent_filter or searcher.alias_filter or leaf.has_deletions):
        return EVERY_ROW, search.count
    segment, rows = leaf.segment, search.vectors.rows
    allowed = leaf.live & segment.derived.once(
        (Knn, query.field), lambda: bitsets.from_docs(rows, segment.row_count)
    )

    def matching(filter: Query, within: U64) -> U64:
        key = (Knn, filter)
        if key not in searcher.memo:
            searcher.memo[key] = searcher.plan(filter, scores=False)
        return searcher.matching(searcher.memo[key], leaf, frozen(within))

    for filter, level in ((query.parent_filter, query.level), (searcher.alias_filter, None)):
        if filter and query.path:
            parents = parents_of(segment, rows, level)
            passed = matching(filter, leaf.live & bitsets.from_docs(parents, segment.row_count))
            allowed &= bitsets.from_docs(rows[bitsets.contains(passed, parents)], segment.row_count)
        elif filter:
            allowed = matching(filter, allowed)
    allowed = matching(query.filter, allowed) if query.filter else allowed
    return frozen(allowed), bitsets.count(allowed)
