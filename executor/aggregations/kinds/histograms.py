"""histogram and date_histogram."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.axes import Axis, make_axis
from esplan.executor.aggregations.base import MAX_BUCKETS, Piece, Reduction, runs, sub_values
from esplan.executor.aggregations.buckets import BucketAggregator, Buckets, Merged, merge
from esplan.executor.aggregations.printing import keyed_buckets, written_date_buckets
from esplan.executor.aggregations.readings import announce
from esplan.executor.aggregations.scope import Scope
from esplan.executor.aggregations.timeline import fewest_buckets, rounded, stretch, timeline
from esplan.planner.aggregations.histograms import Histogram
from esplan.planner.aggregations.paths import BY_KEY
from esplan.planner.aggregations.rounding import DateSteps, NumberSteps
from esplan.planner.aggregations.sources import Source
from esplan.planner.printing import java_double
from esplan.runtime.arrays import I64, Array
from esplan.runtime.json import Json
from esplan.schema.fields.ranges import RangeField
from esplan.storage.column import Column
from esplan.storage.ragged import spans, starts_of
from esplan.storage.terms import Terms


@runs(Histogram)
class HistogramAggregator(BucketAggregator[Histogram]):
    def collect(self, scope: Scope) -> Buckets:
        node = self.node
        if node.source.kind == "range":
            return self.descend(self.split(scope, self._axis_of_ranges(scope)))
        found = self.split(scope, scope.axis(node.source, node.steps))
        if node.hard_bounds == (None, None):
            return self.descend(found)
        keys, (low, high) = np.asarray(found.axes[0].keys)[found.codes[0]], _open_ends(node.hard_bounds)
        if isinstance(node.steps, NumberSteps):
            keys = np.rint((keys - node.steps.offset) / node.steps.width) * node.steps.width
        below = keys < high if isinstance(node.steps, DateSteps) else keys <= high
        return self.descend(found, ((keys >= low) & below).nonzero()[0])

    def _axis_of_ranges(self, scope: Scope) -> Axis:
        """A document is in every bucket that one of its ranges touches."""
        node, steps, columns = self.node, self.node.steps, []
        field = scope.shard.searcher.mapping.field(node.source.field or "")
        assert isinstance(field, RangeField)
        dtype = np.dtype(field.element.column).newbyteorder(">")
        for column, rows in zip(scope.columns(node.source), scope.distinct_rows(), strict=True):
            owners, ordinals = column.pairs(rows)
            assert isinstance(column.values, Terms)
            lows, highs = column.values.blob.view(dtype).reshape(-1, 2)[ordinals].astype(np.float64).T
            floor, ceiling = _open_ends(node.hard_bounds)
            lows, highs = np.maximum(lows, floor), np.minimum(highs, ceiling)
            inside = lows <= highs
            lows, highs = rounded(steps, lows[inside]), rounded(steps, highs[inside])
            Reduction(MAX_BUCKETS).check_room(fewest_buckets(steps, lows, highs).max(initial=0))
            announce(fewest_buckets(steps, lows, highs).sum())
            keys = timeline(steps, lows, highs)
            firsts = keys.searchsorted(lows)
            counts = keys.searchsorted(highs, "right") - firsts
            columns.append(
                Column.build(owners[inside].repeat(counts), keys[spans(firsts, counts)], column.row_count)
            )
        return make_axis(
            columns, Source("double" if isinstance(steps, NumberSteps) else "date", node.source.format)
        )

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        node, merged = self.node, merge(pieces, size)
        parents, keys, positions = self._lay_out(merged, size, reduction)
        counts = np.zeros(len(keys) + 1, np.int64)
        counts[positions] = merged.buckets.counts
        counts = counts[:-1]
        if node.order != (BY_KEY,):
            subs = merged.subs(positions)
            unordered = Buckets(parents, (), (), counts)
            columns = self.sort_columns(
                node.order, unordered, lambda path: sub_values(self.subs, subs, len(keys), path)
            )
            order = grouped.first_of_each(parents, columns, len(keys))
            keys, counts, positions = keys[order], counts[order], np.append(order.argsort(), -1)[positions]
        counts, format = reduction.scaled(counts), node.source.format
        if (
            size == 1
            and format.type == "date"
            and isinstance(node.steps, DateSteps)
            and not (self.subs or node.keyed or reduction.piped)
        ):
            return [{"buckets": written_date_buckets(keys, counts, format)}]
        buckets = keyed_buckets(keys.tolist(), counts, format)
        lists = self.finish(buckets, parents, size, merged.subs(positions) if self.subs else (), reduction)
        return [{"buckets": each} for each in lists]

    def _lay_out(self, merged: Merged, size: int, reduction: Reduction) -> tuple[I64, Array, I64]:
        """The parent and the key of every bucket to show, and where each merged one stands among them."""
        node, parents = self.node, merged.buckets.parents
        keys = np.asarray(merged.buckets.keys[0])[merged.buckets.codes[0]]
        if node.min_doc_count > 0:
            chosen = (merged.buckets.counts >= node.min_doc_count).nonzero()[0]
            reduction.make_room(len(chosen))
            return parents[chosen], keys[chosen], merged.positions(chosen)
        if (
            size == 1
            and len(keys)
            and isinstance(node.steps, DateSteps)
            and node.extended_bounds == (None, None)
        ):
            low, high = int(keys[0]), int(keys[-1])
            reduction.check_room(fewest_buckets(node.steps, low, high))
            every = stretch(node.steps, low, high)
            reduction.make_room(len(every))
            return np.zeros(len(every), np.int64), every, every.searchsorted(keys)
        filled, lows, highs = self._extents(parents, keys, size)
        reduction.check_room(fewest_buckets(node.steps, lows, highs).sum())
        every = timeline(node.steps, lows, highs)
        if isinstance(node.steps, NumberSteps):
            every = np.union1d(every, keys)  # A double may be too coarse to tell neighbouring keys apart.
        firsts = every.searchsorted(lows)
        counts = every.searchsorted(highs, "right") - firsts
        reduction.make_room(counts.sum())
        shifts = np.zeros(size, np.int64)
        shifts[filled] = starts_of(counts)[:-1] - firsts
        return filled.repeat(counts), every[spans(firsts, counts)], every.searchsorted(keys) + shifts[parents]

    def _extents(self, parents: I64, keys: Array, size: int) -> tuple[I64, Array, Array]:
        """The parents that have buckets to show, and the first and the last key of each."""
        steps, (low, high) = self.node.steps, self.node.extended_bounds
        if isinstance(steps, NumberSteps):
            low, high = (end if end is None else rounded(steps, np.array([end]))[0] for end in (low, high))
        far = np.inf if isinstance(steps, NumberSteps) else 2**63 - 1
        lows, highs = (
            np.full(size, far if low is None else low),
            np.full(size, -far if high is None else high),
        )
        starts = grouped.starts(parents, size)
        held = (starts[1:] > starts[:-1]).nonzero()[0]
        lows[held] = np.minimum(lows[held], keys[starts[held]])
        highs[held] = np.maximum(highs[held], keys[starts[held + 1] - 1])
        filled = (lows <= highs).nonzero()[0]
        return filled, lows[filled], highs[filled]

    def label(self, bucket: Json) -> str:
        key = bucket["key"]
        return str(bucket.get("key_as_string") or (java_double(key) if isinstance(key, float) else key))


def _open_ends(limits: tuple[Any, Any]) -> tuple[float, float]:
    return -np.inf if limits[0] is None else limits[0], np.inf if limits[1] is None else limits[1]
