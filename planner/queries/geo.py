"""Queries on points. Every shape is snapped to the grid that indexed points lie on."""

import re
from dataclasses import dataclass
from typing import Any, TypeAlias

from esplan.grammar.queries import geo as models
from esplan.planner.compiler import compiles
from esplan.planner.context import Context
from esplan.planner.queries.values import unmapped
from esplan.planner.tree import Query
from esplan.runtime.errors import EsplanError
from esplan.schema import geo
from esplan.schema.distances import parse_distance
from esplan.schema.numbers import java_double

Point: TypeAlias = tuple[float, float]  # latitude and longitude

_NUMBER = r"\s*([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*"
_WKT_BOX = rf"(?i)\s*bbox\s*\({_NUMBER},{_NUMBER},{_NUMBER},{_NUMBER}\)\s*"


@dataclass(frozen=True, slots=True)
class GeoShape(Query):
    """A point inside a shape or on its edge, with a constant score."""

    field: str


@dataclass(frozen=True, slots=True)
class GeoDistance(GeoShape):
    lat: float
    lon: float
    metres: float

    def __str__(self) -> str:
        lat, lon, metres = map(java_double, (self.lat, self.lon, self.metres))
        return f"{self.field}:{lat},{lon} +/- {metres} meters"


@dataclass(frozen=True, slots=True)
class GeoBox(GeoShape):
    """It crosses the date line if `west` is above `east`."""

    south: float
    north: float
    west: float
    east: float

    def __str__(self) -> str:
        south, north, west, east = map(java_double, (self.south, self.north, self.west, self.east))
        return f"{self.field}:[{south} TO {north}],[{west} TO {east}]"


@dataclass(frozen=True, slots=True)
class GeoPolygon(GeoShape):
    corners: tuple[Point, ...]
    """The last is the first again."""

    def __str__(self) -> str:
        corners = " ".join(f"[{java_double(lat)}, {java_double(lon)}]" for lat, lon in self.corners)
        return f"{self.field}:[{corners}]"


def _point_field(model: models.GeoOptions, ctx: Context) -> str | None:
    field = ctx.mapping.field(model.field)
    if field is None:
        if model.ignore_unmapped:
            return None
        raise ctx.fault(f"failed to find geo field [{model.field}]", code="unknown-field")
    if field.kind != "geo_point":
        reason = f"Field [{model.field}] is of unsupported type [{field.type}] for [{model.kind}] query"
        raise ctx.fault(reason, code="wrong-type")
    field.require_searchable()
    return field.name


def _snapped(point: Point, model: models.GeoOptions, ctx: Context) -> Point:
    if model.validation_method != "strict":
        point = geo.normalize(*point)
    try:
        geo.check_point(*point, f"[{model.kind}]")
    except EsplanError as error:
        raise ctx.fault(
            f"couldn't validate latitude/ longitude values: {error.reason}", code="bad-point"
        ) from None
    return geo.decode(geo.encode(*point))


@compiles(models.GeoDistanceQuery)
def _distance(model: models.GeoDistanceQuery, ctx: Context) -> Query:
    """Elasticsearch's query measures along the arc whatever `distance_type` says."""
    centre, metres = geo.parse_point(model.point), parse_distance(model.distance, model.unit)
    if not metres > 0:
        raise EsplanError("distance must be greater than zero", at=(*ctx.at, "distance"))
    if (field := _point_field(model, ctx)) is None:
        return unmapped(model.field)
    return GeoDistance(field, *_snapped(centre, model, ctx), metres)


@compiles(models.GeoBoundingBoxQuery)
def _bounding_box(model: models.GeoBoundingBoxQuery, ctx: Context) -> Query:
    box = bounding_box(model.box)
    if model.validation_method == "strict":
        if box.north < box.south:
            raise EsplanError(f"top is below bottom corner: {box.north} vs. {box.south}")
        if box.north == box.south:
            raise EsplanError(f"top cannot be the same as bottom: {box.north} == {box.south}")
        if box.west == box.east:
            raise EsplanError(f"left cannot be the same as right: {box.west} == {box.east}")
    elif box.east > box.west and (box.east - box.west) % 360 == 0:
        box = box._replace(west=-180, east=180)
    if (field := _point_field(model, ctx)) is None:
        return unmapped(model.field)
    south, west = _snapped((box.south, box.west), model, ctx)
    north, east = _snapped((box.north, box.east), model, ctx)
    return GeoBox(field, south, north, west, east)


def bounding_box(written: models.BoundingBox) -> geo.Box:
    if written.wkt is not None:
        return _wkt_box(written)
    sides = {"north": written.top, "south": written.bottom, "west": written.left, "east": written.right}
    for corner, names in (
        (written.top_left, ("north", "west")),
        (written.top_right, ("north", "east")),
        (written.bottom_left, ("south", "west")),
        (written.bottom_right, ("south", "east")),
    ):
        if corner is not None:
            sides |= {name: getattr(_extent(corner), name) for name in names}
    given = {name: angle for name, angle in sides.items() if angle is not None}
    if len(given) < len(sides):
        raise EsplanError("a bounding box needs a top, a bottom, a left and a right", code="missing-key")
    return geo.Box(**given)


def _extent(corner: Any) -> geo.Box:
    """A geohash covers a cell, whose outermost corner counts."""
    if isinstance(corner, str) and corner.isalnum():
        return geo.geohash_box(corner)
    lat, lon = geo.parse_point(corner)
    return geo.Box(lat, lat, lon, lon)


def _wkt_box(written: models.BoundingBox) -> geo.Box:
    if len(written.model_fields_set) > 1:
        reason = "Conflicting definition found using well-known text and explicit corners."
    elif found := re.fullmatch(_WKT_BOX, written.wkt or ""):
        west, east, north, south = map(float, found.groups())
        return geo.Box(south, north, west, east)
    else:
        reason = "Expected BBOX (west, east, north, south)."
    raise EsplanError(f"failed to parse bounding box. {reason}", "parse_exception", code="bad-point")


@compiles(models.GeoPolygonQuery)
def _polygon(model: models.GeoPolygonQuery, ctx: Context) -> Query:
    corners = [geo.parse_point(point) for point in model.polygon.points]
    if corners[:1] != corners[-1:]:
        corners.append(corners[0])
    if len(corners) < 4:
        raise EsplanError("too few points defined for geo_polygon query")
    if (field := _point_field(model, ctx)) is None:
        return unmapped(model.field)
    return GeoPolygon(field, tuple(_snapped(corner, model, ctx) for corner in corners))
