"""geo_bounds and geo_centroid."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from esplan.executor.aggregations.base import Aggregator, Piece, Reduction, runs
from esplan.executor.aggregations.grouped import Summary
from esplan.executor.aggregations.kinds.summaries import merged_summary
from esplan.executor.aggregations.readings import Measure, Numbers
from esplan.executor.aggregations.scope import Scope
from esplan.planner.aggregations.metrics import GeoBounds, GeoCentroid
from esplan.planner.aggregations.sources import Source
from esplan.runtime.arrays import F64, frozen
from esplan.runtime.json import Json
from esplan.schema import geo


def _summaries(scope: Scope, source: Source, *, eastward: bool = False) -> list[Summary]:
    """Of the latitudes and the longitudes, and if asked of the longitudes from 0 to 360."""

    def make() -> list[list[Numbers]]:
        columns, spare = scope.columns(source), [] if source.missing is None else [source.missing]
        decoded = [
            geo.decode(np.append(np.asarray(each.values), np.array(spare, np.int64))) for each in columns
        ]
        angles: list[list[F64]] = [
            [lat for lat, _ in decoded],
            [lon for _, lon in decoded],
            [lon % 360 for _, lon in decoded],
        ]
        return [
            [Numbers(column, frozen(each)) for column, each in zip(columns, by_leaf, strict=True)]
            for by_leaf in angles
        ]

    return [
        scope.summarise(Measure(numbers))
        for numbers in scope.shard.remember(source, "angles", make)[: 2 + eastward]
    ]


def _merged(pieces: Sequence[Piece], size: int, index: int) -> Summary:
    return merged_summary([Piece(part[index], targets) for part, targets in pieces], size)


@runs(GeoBounds)
class GeoBoundsAggregator(Aggregator[GeoBounds]):
    def collect(self, scope: Scope) -> list[Summary]:
        return _summaries(scope, self.node.source, eastward=True)

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        lats, lons, eastward = (_merged(pieces, size, index) for index in range(3))
        crosses = (lons.min < 0) & (lons.max >= 0) & (eastward.max - eastward.min < lons.max - lons.min)
        wraps = crosses & self.node.wrap_longitude
        sides = (
            lats.max,
            np.where(wraps, eastward.min, lons.min),
            lats.min,
            np.where(wraps, eastward.max - 360, lons.max),
        )
        return [
            {"bounds": {"top_left": {"lat": top, "lon": left}, "bottom_right": {"lat": bottom, "lon": right}}}
            if count
            else {}
            for count, (top, left, bottom, right) in zip(
                lats.count.tolist(), np.transpose(sides).tolist(), strict=True
            )
        ]


@runs(GeoCentroid)
class GeoCentroidAggregator(Aggregator[GeoCentroid]):
    def collect(self, scope: Scope) -> list[Summary]:
        return _summaries(scope, self.node.source)

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        lats, lons = (_merged(pieces, size, index) for index in range(2))
        centres = np.transpose([lats.sum / lats.count, lons.sum / lons.count]).tolist()
        return [
            {"location": {"lat": lat, "lon": lon}, "count": count} if count else {"count": 0}
            for (lat, lon), count in zip(centres, reduction.scaled(lats.count).tolist(), strict=True)
        ]
