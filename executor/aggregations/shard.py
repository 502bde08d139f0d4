"""What all aggregators of one search share on one shard."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from esplan.executor.aggregations.limits import too_many_buckets
from esplan.executor.aggregations.profile import Timing
from esplan.executor.nesting import parents_of
from esplan.planner.aggregations.sources import Source
from esplan.planner.physical import Operator
from esplan.planner.tree import Query
from esplan.runtime.arrays import F32, I64, U64, Array
from esplan.runtime.patience import PYTHON_STEP, spend

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

T = TypeVar("T")

KEPT_TABLES = 32  # For each set of segments. One takes about four bytes for each distinct value.


@dataclass(eq=False)
class Shard:
    """`matches` are the rows of `query`, which also scores them. `timing` is set while profiling."""

    searcher: Searcher
    query: Query
    matches: Sequence[U64]
    max_buckets: int
    timing: Timing | None = None
    _layers: int = field(init=False, default=0)
    _scores: dict[int, F32] = field(init=False, default_factory=dict)

    def is_stored(self, source: Source) -> bool:
        """Whether segments hold its values, so that no script has to run."""
        found = self.searcher.mapping.field(source.field) if source.field else None
        return source.script is None and not (found and found.runtime)

    def remember(self, source: Source, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` works out from stored columns stays until the set of segments changes."""
        if not self.is_stored(source):
            return make()
        kept: dict[Any, Any] = self.searcher.snapshot.derived.once("aggregations", dict)
        key = (source, key)
        found: T | None = kept.pop(key, None)
        if found is None:
            found = make()
            for oldest in list(kept)[: 1 - KEPT_TABLES]:
                kept.pop(oldest, None)
        kept[key] = found
        return found

    @cached_property
    def scoring(self) -> Operator:
        return self.searcher.plan(self.query, scores=True)

    def scores(self, index: int, rows: Array) -> F32:
        """In the leaf at `index`. A nested object scores as its document does."""
        leaf = self.searcher.leaves[index]
        if index not in self._scores:
            scored = self.searcher.scored(self.scoring, leaf, self.matches[index])
            self._scores[index] = np.zeros(leaf.segment.row_count, np.float32)
            self._scores[index][scored.rows] = scored.scores
        return self._scores[index][rows if leaf.segment.roots is None else parents_of(leaf.segment, rows)]

    @cached_property
    def doc_counts(self) -> list[I64] | None:
        """How many documents each row stands for, or None if none has a `_doc_count`."""
        leaves = self.searcher.leaves
        if not any("_doc_count" in leaf.segment.columns for leaf in leaves):
            return None
        counts = [np.ones(leaf.segment.row_count, np.int64) for leaf in leaves]
        for leaf, by_row in zip(leaves, counts, strict=True):
            if column := leaf.segment.columns.get("_doc_count"):
                rows, ordinals = column.pairs()
                by_row[rows] = column.take(ordinals)
        return counts

    def check_buckets(self, buckets: float) -> None:
        """For a number that one result is sure to reach."""
        if not buckets <= self.max_buckets:
            raise too_many_buckets(self.max_buckets)

    def add_layer(self) -> None:
        """Each layer runs the sub-aggregations anew, so layers below layers multiply."""
        self._layers += 1
        spend(50 * PYTHON_STEP)
        self.check_buckets(self._layers)

    def note(self, how: str) -> None:
        """Tell the profile how the current aggregator's documents were counted."""
        if self.timing:
            self.timing.debug["strategy"] = how
