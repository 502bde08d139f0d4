"""Planning and running queries on one snapshot of a shard."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from copy import copy
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from esplan.executor.columns import find_column
from esplan.executor.computed import Scored, expand
from esplan.executor.core import driver
from esplan.executor.core.atlas import atlas_of
from esplan.executor.explain import Explainer
from esplan.executor.explanation import Explanation
from esplan.executor.statistics import ShardStatistics, TermStatistics
from esplan.planner.lower import Lowering, lower
from esplan.planner.physical import Operator
from esplan.planner.rewrite import rewrite
from esplan.planner.tree import Query
from esplan.runtime.arrays import U64, Array
from esplan.runtime.plugins import import_submodules
from esplan.schema.fields import FieldType
from esplan.schema.mapping import Mapping
from esplan.storage.column import Column
from esplan.storage.memo import Memo
from esplan.storage.snapshot import Leaf, Snapshot

if TYPE_CHECKING:
    from esplan.executor.filter_cache import FilterCache
    from esplan.executor.profile import QueryProfiler


class Searcher:
    """Serves one request. A `within` is a bitset of the rows to consider; it defaults to the live,
    whole documents, so pass one to reach nested objects.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        mapping: Mapping,
        index: str = "_index",
        shard: int = 0,
        now: int = 0,
        global_statistics: TermStatistics | None = None,
    ) -> None:
        self.snapshot, self.leaves, self.mapping = snapshot, snapshot.leaves, mapping
        self.atlas = atlas_of(snapshot)
        self.row_count = self.leaves[-1].base + self.leaves[-1].segment.row_count if self.leaves else 0
        self.index, self.shard, self.now = index, shard, now
        self.place = shard  # Among all the shards of the search. It breaks ties between them.
        self.global_statistics = global_statistics
        self.seen_statistics = TermStatistics({}, {})
        self.profiler: QueryProfiler | None = None
        self.filter_cache: FilterCache | None = None
        self.vectors_compared = 0
        self.counted: dict[Operator, list[U64]] | None = None  # If set, counting leaves its matches.
        self.alias_filter: Query | None = None  # What even a global aggregation may not see past.
        self.memo = Memo()  # What operators work out once for this request.

    def plan(self, query: Query, *, scores: bool) -> Operator:
        """Rewrite and lower a tree."""
        return self.lower(rewrite(query, scores)[0], scores=scores)

    def lower(self, query: Query, *, scores: bool) -> Operator:
        _load_operators()
        return lower(query, Lowering(self.mapping, self.statistics, scores))

    @property
    def statistics(self) -> ShardStatistics:
        return ShardStatistics(self)

    def unwatched(self) -> Searcher:
        """With no cache and no profiler, for filling the cache."""
        searcher = copy(self)
        searcher.filter_cache = searcher.profiler = None
        return searcher

    def expand(self, query: Query) -> Query:
        return expand(query, self)

    def expanded(self, query: Query) -> Query:
        """The whole tree, with each node expanded that can be."""
        _load_operators()
        return self.expand(query).map_children(lambda child, _: self.expanded(child))

    def matching(self, plan: Operator, leaf: Leaf, within: U64 | None = None) -> U64:
        """The matching rows, as a new bitset."""
        stretch = self.atlas.single(leaf, leaf.visible if within is None else within)
        return driver.matching(self, plan, stretch)[0][0]

    def all_matching(self, plan: Operator, withins: Sequence[U64] | None = None) -> list[U64]:
        """The same for every leaf, in one pass."""
        return driver.matching(self, plan, self.atlas.whole(withins))[0]

    def scored(self, plan: Operator, leaf: Leaf, within: U64 | None = None) -> Scored:
        return driver.scored(self, plan, leaf, leaf.visible if within is None else within)

    def explain(self, plan: Operator, leaf: Leaf, row: int) -> Explanation:
        return Explainer(self, leaf, np.array([row], np.int32)).explain(plan, row)

    def column(self, leaf: Leaf, field: str | FieldType) -> Column | None:
        """A field's values, also where they are made at search time. None if the segment has none."""
        found = self.mapping.field(field) if isinstance(field, str) else field
        return find_column(self, leaf, found) if found else None

    def locate(self, doc: int) -> tuple[Leaf, int]:
        """The leaf and the row of a shard-wide document number."""
        leaf = self.leaves[bisect_right(self.atlas.bases, doc) - 1]
        return leaf, doc - leaf.base

    def few_by_leaf(self, docs: Sequence[int]) -> list[tuple[Leaf, list[int], list[int]]]:
        """For each leaf that holds some of `docs`: their rows, and their places in `docs`."""
        if len(self.leaves) == 1 and docs:
            return [(self.leaves[0], list(docs), list(range(len(docs))))]
        groups: dict[int, tuple[Leaf, list[int], list[int]]] = {}
        for place, doc in enumerate(docs):
            number = bisect_right(self.atlas.bases, doc) - 1
            leaf, rows, places = groups.get(number) or groups.setdefault(
                number, (self.leaves[number], [], [])
            )
            rows.append(doc - leaf.base)
            places.append(place)
        return [groups[number] for number in sorted(groups)]

    def by_leaf(self, docs: Array) -> list[tuple[Leaf, Array, Array]]:
        """The same for many documents. Here the rows ascend."""
        order = np.argsort(docs, kind="stable")
        ascending = docs[order]
        cuts = [*np.searchsorted(ascending, self.atlas.bases).tolist(), len(docs)]
        return [
            (leaf, (ascending[start:end] - leaf.base).astype(np.int32), order[start:end])
            for leaf, start, end in zip(self.leaves, cuts, cuts[1:], strict=False)
            if end > start
        ]


@cache
def _load_operators() -> None:
    import_submodules("esplan.executor.operators")
