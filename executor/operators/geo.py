"""Running queries on points. A column sorts its points by latitude, so only one band of them is tested."""

import math
from itertools import pairwise

import numpy as np

from esplan.executor.computed import Run, compute
from esplan.planner.queries.geo import GeoBox, GeoDistance, GeoPolygon, GeoShape
from esplan.runtime import bitsets
from esplan.runtime.arrays import F64, I64, U64, Array, Bools
from esplan.runtime.patience import spend
from esplan.schema import geo
from esplan.schema.distances import EARTH_RADIUS, arc_distance

MARGIN = 1e-5  # In degrees: more than the haversine formula's rounding can move a point.


@compute.register
def _points_inside(shape: GeoShape, run: Run) -> U64:
    column = run.searcher.column(run.leaf, shape.field)
    if column is None:
        return bitsets.empty(run.leaf.segment.row_count)
    points = np.asarray(column.values)
    ordinals = _in_box(points, shape if isinstance(shape, GeoBox) else _bounds(shape))
    spend(len(ordinals) * 60)
    if isinstance(shape, GeoDistance):
        ordinals = ordinals[arc_distance(shape.lat, shape.lon, *geo.decode(points[ordinals])) <= shape.metres]
    elif isinstance(shape, GeoPolygon):
        ordinals = ordinals[_in_polygon(shape, *geo.decode(points[ordinals]))]
    return column.rows_holding(ordinals)


def _in_box(points: I64, box: GeoBox | geo.Box) -> Array:
    (south, west), (north, east) = map(
        geo.split, (geo.encode(box.south, box.west), geo.encode(box.north, box.east))
    )
    first, end = points.searchsorted(south << 32), points.searchsorted(north << 32 | 0xFFFFFFFF, "right")
    spend(int(end - first) * 2)
    lons = points[first:end].astype(np.int32)  # the low half
    past_west, before_east = lons >= west, lons <= east
    found: Array = first + np.flatnonzero(
        past_west & before_east if west <= east else past_west | before_east
    )
    return found


def _bounds(shape: GeoShape) -> geo.Box:
    if isinstance(shape, GeoPolygon):
        lats, lons = zip(*shape.corners, strict=True)
        return geo.Box(min(lats), max(lats), min(lons), max(lons))
    assert isinstance(shape, GeoDistance)
    reach = math.degrees(shape.metres / EARTH_RADIUS) + MARGIN
    south, north = shape.lat - reach, shape.lat + reach
    if south <= -90 or north >= 90:
        return geo.Box(max(south, -90), min(north, 90), -180, 180)
    sideways = math.degrees(
        math.asin(min(1, math.sin(math.radians(reach)) / math.cos(math.radians(shape.lat))))
    )
    return geo.Box(
        south, north, geo.normalize(0, shape.lon - sideways)[1], geo.normalize(0, shape.lon + sideways)[1]
    )


def _in_polygon(polygon: GeoPolygon, lats: F64, lons: F64) -> Bools:
    """A ray from a point inside crosses an odd number of edges."""
    spend(len(polygon.corners) * (len(lats) * 10 + 10_000))
    inside, on_edge = np.zeros((2, len(lats)), np.bool_)
    for (lat1, lon1), (lat2, lon2) in pairwise(polygon.corners):
        side = (lon2 - lon1) * (lats - lat1) - (lat2 - lat1) * (lons - lon1)
        inside ^= ((lat1 > lats) != (lat2 > lats)) & ((side > 0) == (lat2 > lat1))
        on_edge |= (side == 0) & ((lats - lat1) * (lats - lat2) <= 0) & ((lons - lon1) * (lons - lon2) <= 0)
    matched: Bools = inside | on_edge
    return matched
