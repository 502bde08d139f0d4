"""Queries on points. A point or a distance stays as written, since each has many forms."""

from typing import Annotated, Any, Literal

from esplan.grammar.base import AnyCase, Flag, Model, Number
from esplan.grammar.queries.base import FieldAmongOptions

ValidationMethod = Annotated[Literal["strict", "coerce", "ignore_malformed"], AnyCase]
DistanceType = Annotated[Literal["arc", "plane"], AnyCase]


class GeoOptions(FieldAmongOptions):
    validation_method: ValidationMethod = "strict"
    ignore_unmapped: Flag = False


class GeoDistanceQuery(GeoOptions):
    kind = "geo_distance"
    holder = "point"

    point: Any
    distance: str
    unit: str = "m"
    distance_type: DistanceType = "arc"


class BoundingBox(Model):
    top_left: Any = None
    bottom_right: Any = None
    top_right: Any = None
    bottom_left: Any = None
    top: Number | None = None
    left: Number | None = None
    bottom: Number | None = None
    right: Number | None = None
    wkt: str | None = None


class GeoBoundingBoxQuery(GeoOptions):
    kind = "geo_bounding_box"
    holder = "box"

    box: BoundingBox


class Polygon(Model):
    points: tuple[Any, ...]


class GeoPolygonQuery(GeoOptions):
    kind = "geo_polygon"
    holder = "polygon"

    polygon: Polygon
