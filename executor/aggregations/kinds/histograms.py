"""histogram and date_histogram."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.base import Piece, Reduction, runs, sub_values
from esplan.executor.aggregations.buckets import BucketAggregator, Buckets, Merged, merge
from esplan.executor.aggregations.printing import keyed_buckets, written_date_buckets
from esplan.executor.aggregations.range_fields import axis_of_ranges
from esplan.executor.aggregations.scope import Scope
from esplan.executor.aggregations.timeline import fewest_buckets, rounded, stretch, timeline
from esplan.planner.aggregations.histograms import Histogram
from esplan.planner.aggregations.paths import BY_KEY
from esplan.planner.aggregations.rounding import DateSteps, NumberSteps
from esplan.runtime.arrays import I64, Array
from esplan.runtime.json import Json
from esplan.runtime.ragged import spans, starts_of
from esplan.schema.numbers import java_double


class Layout(NamedTuple):
    """The parent and the key of every bucket to show, and where each merged one stands among them, or -1."""

    parents: I64
    keys: Array
    positions: I64

    def counts(self, merged: Merged) -> I64:
        counts = np.zeros(len(self.keys) + 1, np.int64)
        counts[self.positions] = merged.buckets.counts
        return counts[:-1]


@runs(Histogram)
class HistogramAggregator(BucketAggregator[Histogram]):
    def collect(self, scope: Scope) -> Buckets:
        node = self.node
        if node.source.kind == "range":
            return self.descend(self.split(scope, axis_of_ranges(node, scope)))
        found = self.split(scope, scope.axis(node.source, node.steps))
        if node.hard_bounds == (None, None):
            return self.descend(found)
        return self.descend(found, self._within_bounds(Buckets.of(found).numbers()).nonzero()[0])

    def _within_bounds(self, keys: Array) -> Array:
        """Elasticsearch leaves out the upper bound of dates, and the offset of numbers."""
        steps, (low, high) = self.node.steps, self.node.hard_limits
        if isinstance(steps, DateSteps):
            return (keys >= low) & (keys < high)
        unshifted: Array = np.rint((keys - steps.offset) / steps.width) * steps.width
        return (unshifted >= low) & (unshifted <= high)

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        node, merged, format = self.node, merge(pieces, size), self.node.source.format
        layout = self._lay_out(merged, size, reduction)
        if node.order != (BY_KEY,):
            layout = self._reordered(layout, merged)
        counts = reduction.scaled(layout.counts(merged))
        is_final = size == 1 and not (self.subs or node.keyed or reduction.piped)
        if is_final and format.type == "date" and isinstance(node.steps, DateSteps):
            return [{"buckets": written_date_buckets(layout.keys, counts, format)}]
        buckets = keyed_buckets(layout.keys.tolist(), counts, format)
        lists = self.finish(buckets, layout.parents, size, merged.subs(layout.positions), reduction)
        return [{"buckets": each} for each in lists]

    def _reordered(self, layout: Layout, merged: Merged) -> Layout:
        subs, count = merged.subs(layout.positions), len(layout.keys)
        buckets = Buckets(layout.parents, (), (), layout.counts(merged))
        columns = self.sort_columns(
            self.node.order, buckets, lambda path: sub_values(self.subs, subs, count, path)
        )
        order = grouped.first_of_each(layout.parents, columns, count)
        return Layout(layout.parents, layout.keys[order], np.append(order.argsort(), -1)[layout.positions])

    def _lay_out(self, merged: Merged, size: int, reduction: Reduction) -> Layout:
        node, parents, keys = self.node, merged.buckets.parents, merged.buckets.numbers()
        if node.min_doc_count > 0:
            chosen = (merged.buckets.counts >= node.min_doc_count).nonzero()[0]
            reduction.make_room(len(chosen))
            return Layout(parents[chosen], keys[chosen], merged.positions(chosen))
        one_stretch = size == 1 and len(keys) > 0 and node.extended_bounds == (None, None)
        if one_stretch and isinstance(node.steps, DateSteps):
            low, high = int(keys[0]), int(keys[-1])
            reduction.check_room(fewest_buckets(node.steps, low, high))
            every = stretch(node.steps, low, high)
            reduction.make_room(len(every))
            return Layout(np.zeros(len(every), np.int64), every, every.searchsorted(keys))
        return self._with_gaps_filled(parents, keys, size, reduction)

    def _with_gaps_filled(self, parents: I64, keys: Array, size: int, reduction: Reduction) -> Layout:
        steps, (filled, lows, highs) = self.node.steps, self._extents(parents, keys, size)
        reduction.check_room(fewest_buckets(steps, lows, highs).sum())
        every = timeline(steps, lows, highs)
        if isinstance(steps, NumberSteps):
            every = np.union1d(every, keys)  # A double may be too coarse to tell neighbouring keys apart.
        firsts = every.searchsorted(lows)
        counts = every.searchsorted(highs, "right") - firsts
        reduction.make_room(counts.sum())
        shifts = np.zeros(size, np.int64)
        shifts[filled] = starts_of(counts)[:-1] - firsts
        positions = every.searchsorted(keys) + shifts[parents]
        return Layout(filled.repeat(counts), every[spans(firsts, counts)], positions)

    def _extents(self, parents: I64, keys: Array, size: int) -> tuple[I64, Array, Array]:
        """The parents that have buckets to show, and the first and the last key of each."""
        steps, (low, high) = self.node.steps, self.node.extended_bounds
        if isinstance(steps, NumberSteps):
            low, high = (end if end is None else rounded(steps, np.array([end]))[0] for end in (low, high))
        far = np.inf if isinstance(steps, NumberSteps) else 2**63 - 1
        lows = np.full(size, far if low is None else low)
        highs = np.full(size, -far if high is None else high)
        starts = grouped.starts(parents, size)
        held = (starts[1:] > starts[:-1]).nonzero()[0]
        lows[held] = np.minimum(lows[held], keys[starts[held]])
        highs[held] = np.maximum(highs[held], keys[starts[held + 1] - 1])
        filled = (lows <= highs).nonzero()[0]
        return filled, lows[filled], highs[filled]

    def label(self, bucket: Json) -> str:
        key = bucket["key"]
        return str(bucket.get("key_as_string") or (java_double(key) if isinstance(key, float) else key))
