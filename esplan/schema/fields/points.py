"""geo_point."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from esplan.grammar.mappings import GeoPointOptions
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema import geo
from esplan.schema.fields.base import Bounds, FieldType, field_type
from esplan.schema.fields.formats import PointFormat, ValueFormat
from esplan.schema.numbers import java_double


@field_type("geo_point")
class GeoPointField(FieldType):
    kind = "geo_point"
    model = GeoPointOptions
    column = "int64"
    takes_objects = True

    def split(self, value: Any) -> Iterator[Any]:
        is_list_of_points = type(value) is list and not (value and type(value[0]) in (int, float))
        return iter(value if is_list_of_points else [value])

    def point(self, value: Any) -> tuple[float, float]:
        lat, lon = geo.parse_point(value, ignore_z=self.options.ignore_z_value)
        if self.ignore_malformed and math.isfinite(lat + lon):
            return geo.normalize(lat, lon)
        geo.check_point(lat, lon, self.name)
        return lat, lon

    def parse(self, value: Any) -> int:
        return geo.encode(*self.point(value))

    def equal_to(self, value: Any, *, now: int = 0, zone: str | None = None) -> Bounds | None:
        raise EsplanError(
            "Geometry fields do not support exact searching, use dedicated geometry queries "
            f"instead: [{self.name}]",
            code="wrong-type",
        )

    def value_format(self, format: str | None = None, zone: str | None = None) -> ValueFormat:
        self.refuse_formats(format, zone)
        return PointFormat()

    def source_reader(self, format: str | None) -> Callable[[Any], Any]:
        if format in (None, "geojson"):
            return lambda value: {"type": "Point", "coordinates": list(self.point(value)[::-1])}
        if format == "wkt":
            return lambda value: f"POINT ({' '.join(map(java_double, self.point(value)[::-1]))})"
        if format.startswith("mvt("):
            raise Unsupported("The [mvt] format of a point")
        raise EsplanError(f"Unrecognized geometry format [{format}].")
