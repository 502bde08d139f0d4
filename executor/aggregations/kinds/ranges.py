"""range, date_range, ip_range and geo_distance."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from esplan.executor.aggregations.axes import Axis, make_axis, seek
from esplan.executor.aggregations.base import Piece, Reduction, runs
from esplan.executor.aggregations.buckets import Buckets
from esplan.executor.aggregations.kinds.filters import LayeredAggregator
from esplan.executor.aggregations.limits import BUCKET_ENTRIES, announce
from esplan.executor.aggregations.scope import Scope
from esplan.planner.aggregations import ranges as nodes
from esplan.planner.aggregations.tree import walk
from esplan.runtime.arrays import F64, I64
from esplan.runtime.json import Json
from esplan.schema import geo
from esplan.schema.distances import arc_distance, plane_distance


@runs(nodes.Ranges)
class RangeAggregator(LayeredAggregator[nodes.Ranges]):
    def layers(self, scope: Scope) -> Iterator[Buckets]:
        node, layers = self.node, []
        for axis in scope.shard.remember(
            node.source, (node.intervals, node.distance), lambda: self._axes(scope)
        ):
            layers.append(self.descend(self.split(scope, axis)))
            yield layers[-1]
        if any(sub.needs_all_shards for sub in walk(node.subs)):
            yield self._empty_buckets(scope, layers)

    def _empty_buckets(self, scope: Scope, layers: list[Buckets]) -> Buckets:
        """For sub-aggregations that say something even about no documents."""
        announce(scope.size * len(self.node.intervals) * BUCKET_ENTRIES)
        empty = np.ones((scope.size, len(self.node.intervals)), np.bool_)
        for layer in layers:
            empty[layer.parents, layer.numbers()] = False
        parents, keys = empty.nonzero()
        nobody = Scope(scope.shard, len(keys), lambda: [part.where(slice(0)) for part in scope.members])
        subs = [sub.run(nobody) for sub in self.subs]
        return Buckets(parents, [keys], [np.arange(empty.shape[1])], np.zeros_like(keys), subs)

    def _axes(self, scope: Scope) -> list[Axis]:
        """As few axes as hold all ranges without overlap. A range's key is its position."""
        source, distance = self.node.source, self.node.distance
        if distance:
            axis = make_axis(scope.columns(source), source, partial(_distances, distance))
        else:
            axis = scope.axis(source)
        layers: list[list[tuple[int, int, int]]] = []
        for key, interval in enumerate(self.node.intervals):
            first = 0 if interval.low is None else seek(axis.keys, interval.low)[0]
            end = axis.width if interval.high is None else seek(axis.keys, interval.high)[0]
            if first < end:
                layer = next((layer for layer in layers if layer[-1][2] <= first), None)
                if layer is None:
                    layers.append(layer := [])
                layer.append((key, first, end))
        announce(len(layers) * axis.width)
        return [_axis_of(layer, axis) for layer in layers]

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        heads = [{"key": interval.key, **dict(interval.labels)} for interval in self.node.intervals]
        return self.reduce_fixed(heads, pieces, size, reduction)


def _axis_of(layer: list[tuple[int, int, int]], values: Axis) -> Axis:
    codes = np.full(values.width, len(layer), np.int32)
    for code, (_, first, end) in enumerate(layer):
        codes[first:end] = code
    return values.recoded(codes, np.array([key for key, _, _ in layer]), len(layer))


def _distances(distance: nodes.Distance, points: I64) -> F64:
    measure = plane_distance if distance.plane else arc_distance
    return measure(distance.lat, distance.lon, *geo.decode(points)) / distance.unit
