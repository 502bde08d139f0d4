"""Points on the globe: the ways they are written, and the int64 that a column holds."""

import math
import re
from typing import Any, NamedTuple

from esplan.runtime.errors import EsplanError
from esplan.schema.numbers import as_text, java_double, parse_number

LAT_STEP, LON_STEP = 180 / 2**32, 360 / 2**32  # Lucene's grid, in degrees.
GEOHASH_DIGITS = "0123456789bcdefghjkmnpqrstuvwxyz"
_WKT = re.compile(r"\s*point\s*z?\s*\(([^()]*)\)\s*", re.IGNORECASE)


class Box(NamedTuple):
    south: float
    north: float
    west: float
    east: float


def encode(lat: float, lon: float) -> int:
    """The latitude's int32 in the high half, and the longitude's in the low."""
    north, east = min(math.floor(lat / LAT_STEP), 2**31 - 1), min(math.floor(lon / LON_STEP), 2**31 - 1)
    return north << 32 | east & 0xFFFFFFFF


def split(encoded: Any) -> tuple[Any, Any]:
    """The two signed halves of one value, or of an int64 array."""
    return encoded >> 32, ((encoded & 0xFFFFFFFF) ^ 0x80000000) - 0x80000000


def decode(encoded: Any) -> tuple[Any, Any]:
    """Latitude and longitude of one value, or of an int64 array."""
    north, east = split(encoded)
    return north * LAT_STEP, east * LON_STEP


def normalize(lat: float, lon: float) -> tuple[float, float]:
    """The same place with both angles in range."""
    if abs(lat) > 90:
        lat = _centered(lat)
        if abs(lat) > 90:
            lat, lon = math.copysign(180, lat) - lat, lon + 180
    return lat, _centered(lon) if abs(lon) > 180 else lon


def _centered(angle: float) -> float:
    return 180 - (180 - angle) % 360


def geohash_box(geohash: str) -> Box:
    spans = [[-180.0, 180.0], [-90.0, 90.0]]
    if not geohash:
        raise _fault("empty geohash")
    for place, digit in enumerate(geohash[:12]):
        if (value := GEOHASH_DIGITS.find(digit)) < 0:
            raise _fault(f"unsupported symbol [{digit}] in geohash [{geohash}]")
        for bit in range(5):
            span = spans[(5 * place + bit) % 2]
            span[0 if value >> (4 - bit) & 1 else 1] = (span[0] + span[1]) / 2
    (west, east), (south, north) = spans
    return Box(south, north, west, east)


def parse_point(value: Any, *, ignore_z: bool = True) -> tuple[float, float]:
    """Latitude and longitude, not yet checked for range. A geohash stands for its south-west corner."""
    if isinstance(value, dict):
        return _from_object(value, ignore_z)
    if isinstance(value, list | tuple):
        if not value or type(value[0]) not in (int, float):
            raise _fault("numeric value expected")
        return _pair(list(value), ignore_z)[::-1]
    if not isinstance(value, str):
        raise _fault("geo_point expected")
    if found := _WKT.fullmatch(value):
        return _pair(found[1].split(), ignore_z)[::-1]
    if "," in value:
        return _pair(value.split(","), ignore_z)
    box = geohash_box(value)
    return box.south, box.west


def check_point(lat: float, lon: float, name: str) -> None:
    for axis, angle, limit in (("latitude", lat, 90), ("longitude", lon, 180)):
        if not abs(angle) <= limit:
            raise EsplanError(f"illegal {axis} value [{java_double(angle)}] for {name}", code="bad-point")


def _from_object(point: dict[str, Any], ignore_z: bool) -> tuple[float, float]:
    if unknown := point.keys() - {"lat", "lon", "geohash", "type", "coordinates"}:
        raise _fault(
            f"field [{min(unknown)}] not supported - must be one of: lon, lat, z, type, coordinates, geohash"
        )
    if point.keys() == {"geohash"}:
        return parse_point(as_text(point["geohash"]))
    if point.keys() == {"type", "coordinates"} and isinstance(point["coordinates"], list):
        if str(point["type"]).lower() != "point":
            raise _fault("[type] for geo_point can only be 'Point'")
        return parse_point(point["coordinates"], ignore_z=ignore_z)
    if not point.keys() <= {"lat", "lon"}:
        raise _fault("field must be either lat/lon, geohash string or type/coordinates")
    if missing := [axis for axis in ("lat", "lon") if axis not in point]:
        raise _fault(f"field [{missing[0]}] missing")
    return _pair([point["lat"], point["lon"]], ignore_z)


def _pair(parts: list[Any], ignore_z: bool) -> tuple[float, float]:
    if not 2 <= len(parts) <= 3:
        raise _fault(
            f"failed to parse {as_text(parts)}, expected 2 or 3 coordinates but found: [{len(parts)}]"
        )
    if len(parts) == 3 and not ignore_z:
        raise _fault(
            f"Exception parsing coordinates: found Z value [{as_text(parts[2])}] but [ignore_z_value] "
            "parameter is [false]"
        )
    try:
        return float(parse_number(parts[0])), float(parse_number(parts[1]))
    except (EsplanError, OverflowError):
        raise _fault("latitude and longitude must be numbers") from None


def _fault(reason: str) -> EsplanError:
    return EsplanError(reason, "parse_exception", code="bad-point")
