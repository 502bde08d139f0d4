"""Histograms that choose their own buckets: auto_date_histogram and variable_width_histogram."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.base import Piece, Reduction, gather, runs
from esplan.executor.aggregations.buckets import BucketAggregator, Buckets, merge
from esplan.executor.aggregations.kinds.filters import LayeredAggregator
from esplan.executor.aggregations.printing import keyed_buckets
from esplan.executor.aggregations.scope import Scope, Wanted, joined
from esplan.executor.aggregations.splitting import split
from esplan.executor.aggregations.statistics import rows_of, shown
from esplan.executor.aggregations.timeline import fewest_buckets, stretch
from esplan.planner.aggregations.histograms import AUTO_UNITS, AutoDateHistogram, VariableWidthHistogram
from esplan.planner.aggregations.rounding import DateSteps
from esplan.runtime.arrays import F64, I64, Array
from esplan.runtime.json import Json
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.runtime.ragged import changes


@runs(AutoDateHistogram)
class AutoDateHistogramAggregator(LayeredAggregator[AutoDateHistogram]):
    """A shard rounds each group to the finest unit that may still do, and sends a layer for each unit."""

    def layers(self, scope: Scope) -> Iterator[Buckets]:
        node, extent = self.node, scope.summary(Wanted(self.node.source))
        undecided = extent.count > 0
        for index, unit in enumerate(node.units):
            steps = DateSteps(unit, node.zone)
            fits = fewest_buckets(steps, extent.min, extent.max) <= self._most(unit)
            fits |= unit == node.units[-1]
            if (own := undecided & fits).any():
                found = self.split(scope, scope.axis(node.source, steps))
                yield self.descend(found, own[found.parents].nonzero()[0], index)
                undecided &= ~fits

    def _most(self, unit: str) -> int:
        return self.node.target * AUTO_UNITS[unit][1][-1]

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        merged, keys = self.merge_layers(pieces, size)
        finest = np.zeros(size, np.int64)
        for part, targets in merged.pieces:
            np.maximum.at(finest, merged.buckets.parents[targets[targets >= 0]], part.extra)
        starts, placed = grouped.starts(merged.buckets.parents, size), 0
        intervals, by_parent, positions = [], [], []
        for parent in range(size):
            own = keys[starts[parent] : starts[parent + 1]]
            interval, edges = self._choose(own, self.node.units[finest[parent] :], reduction)
            reduction.make_room(len(edges))
            intervals.append(interval)
            by_parent.append(edges)
            positions.append(placed + edges.searchsorted(own, "right") - 1)
            placed += len(edges)
        counts = reduction.scaled(grouped.totals(joined(positions), merged.buckets.counts, placed))
        buckets = keyed_buckets(joined(by_parent).tolist(), counts, self.node.source.format)
        parents = np.arange(size).repeat([len(edges) for edges in by_parent])
        lists = self.finish(buckets, parents, size, merged.subs(joined(positions)), reduction)
        return [
            {"buckets": each, "interval": interval} for each, interval in zip(lists, intervals, strict=True)
        ]

    def _choose(self, keys: I64, units: Sequence[str], reduction: Reduction) -> tuple[str, Array]:
        """The name of the interval for one result's `keys`, and where its buckets start."""
        if not len(keys):
            return f"1{AUTO_UNITS[units[0]][0]}", keys
        spend(50 * PYTHON_STEP)
        for unit in units:
            steps, last = DateSteps(unit, self.node.zone), unit == units[-1]
            if last or fewest_buckets(steps, keys[0], keys[-1]) <= self._most(unit):
                reduction.check_room(
                    fewest_buckets(steps, int(keys[0]), int(keys[-1])) / AUTO_UNITS[unit][1][-1]
                )
                edges = stretch(steps, *(steps.rounding.round(int(key)) for key in (keys[0], keys[-1])))
                if last or len(edges) <= self._most(unit):
                    break
        letter, multiples = AUTO_UNITS[unit]
        multiple = next((each for each in multiples if len(edges) <= each * self.node.target), 1)
        return f"{multiple}{letter}", edges[::multiple]


@runs(VariableWidthHistogram)
class VariableWidthHistogramAggregator(BucketAggregator[VariableWidthHistogram]):
    """A shard cuts its sorted values into clusters of equal size, and the reduce phase joins the closest."""

    def collect(self, scope: Scope) -> Buckets:
        axis = scope.axis(self.node.source)
        distinct = split(scope, axis)
        (codes,), counts = distinct.codes, distinct.counts
        values = np.asarray(axis.keys)[codes].astype(np.float64)
        each = max(-(-int(counts.sum()) // (self.node.shard_size * 3 // 4)), 1)
        first = changes((counts.cumsum() - counts) // each)
        clusters, size = first.cumsum() - 1, int(first.sum())
        centres = grouped.sums(clusters, values * counts, size) / grouped.totals(clusters, counts, size)
        cluster_of = np.full(axis.width, size)
        cluster_of[codes] = clusters
        extents = values[first], grouped.greatest(clusters, values, size)
        return self.descend(self.split(scope, axis.recoded(cluster_of, centres, size)), extra=extents)

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        merged = merge(pieces, size)
        centres, counts = merged.buckets.numbers(), merged.buckets.counts
        positions = _join_closest(centres, counts, self.node.target)
        lows = grouped.least(*gather(merged.pieces, lambda part: part.extra[0]), len(counts))
        highs = grouped.greatest(*gather(merged.pieces, lambda part: part.extra[1]), len(counts))
        count = int(positions.max(initial=-1)) + 1
        reduction.make_room(count)
        lows, highs = grouped.least(positions, lows, count), grouped.greatest(positions, highs, count)
        overlapping = (lows[1:] < highs[:-1]).nonzero()[0]
        lows[overlapping + 1] = highs[overlapping] = (highs[overlapping] + lows[overlapping + 1]) / 2
        totals = grouped.totals(positions, counts, count)
        numbers = {
            "min": lows,
            "key": grouped.sums(positions, centres * counts, count) / totals,
            "max": highs,
        }
        buckets = [
            {**shown(row, numbers, self.node.source.format), "doc_count": total}
            for row, total in zip(rows_of(numbers), reduction.scaled(totals).tolist(), strict=True)
        ]
        lists = self.finish(buckets, np.zeros(count, np.int64), size, merged.subs(positions), reduction)
        return [{"buckets": each} for each in lists]


def _join_closest(ascending: F64, weights: I64, target: int) -> I64:
    """The cluster of each centre, after joining the two closest until `target` are left."""
    spend(len(ascending) * 10 * PYTHON_STEP)
    centres, counts, size = ascending.tolist(), weights.tolist(), len(ascending)
    before, after, first = list(range(-1, size)), list(range(1, size + 1)), np.ones(size, np.bool_)
    gaps = sorted((centres[left + 1] - centres[left], left) for left in range(size - 1))
    while size > target:
        gap, left = heapq.heappop(gaps)
        right = after[left]
        if not first[left] or right == len(centres) or gap != centres[right] - centres[left]:
            continue
        total = counts[left] + counts[right]
        centres[left] = (centres[left] * counts[left] + centres[right] * counts[right]) / total
        counts[left] = total
        first[right], after[left], before[after[right]], size = False, after[right], left, size - 1
        for neighbour in (before[left], left):
            if neighbour >= 0 and after[neighbour] < len(centres):
                heapq.heappush(gaps, (centres[after[neighbour]] - centres[neighbour], neighbour))
    clusters: I64 = first.cumsum() - 1
    return clusters
