"""Lengths on the earth: Elasticsearch's units, and its two ways to measure between points."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from esplan.runtime.errors import EsplanError

if TYPE_CHECKING:  # Reading a distance, which planning does, needs no numpy.
    from esplan.runtime.arrays import F64

    Degrees: TypeAlias = float | F64

EARTH_RADIUS = 6_371_008.7714  # Lucene's mean radius, in metres

# A name comes before any other that it ends with, so the first that fits a text is the right one.
METRES_PER_UNIT = {
    name: metres
    for names, metres in (
        (("in", "inch"), 0.0254),
        (("yd", "yards"), 0.9144),
        (("ft", "feet"), 0.3048),
        (("km", "kilometers"), 1000.0),
        (("NM", "nmi", "nauticalmiles"), 1852.0),
        (("mm", "millimeters"), 0.001),
        (("cm", "centimeters"), 0.01),
        (("mi", "miles"), 1609.344),
        (("m", "meters"), 1.0),
    )
    for name in names
}


def unit_metres(unit: str) -> float:
    if unit not in METRES_PER_UNIT:
        raise EsplanError(f"No distance unit match [{unit}]", help=f"use one of {', '.join(METRES_PER_UNIT)}")
    return METRES_PER_UNIT[unit]


def parse_distance(distance: str | float, default_unit: str = "m") -> float:
    """The metres in a length such as `12km`."""
    text = str(distance)
    unit = next((name for name in METRES_PER_UNIT if text.endswith(name)), "")
    number = text.removesuffix(unit)
    try:
        return float(number) * unit_metres(unit or default_unit)
    except ValueError:
        reason = f'For input string: "{number}"'
        raise EsplanError(reason, "number_format_exception", help="write a distance such as 12km") from None


def arc_distance(lat1: Degrees, lon1: Degrees, lat2: Degrees, lon2: Degrees) -> F64:
    """Metres along a great circle, by Lucene's form of the haversine formula."""
    import numpy as np

    x1, x2 = np.radians(lat1), np.radians(lat2)
    h = 1 - np.cos(x1 - x2) + np.cos(x1) * np.cos(x2) * (1 - np.cos(np.radians(lon1 - lon2)))
    # Lucene drops the last three bits, so that equal distances tie.
    rounded = (np.asarray(h).view(np.int64) & ~7).view(np.float64)
    metres: F64 = EARTH_RADIUS * 2 * np.arcsin(np.minimum(1, np.sqrt(rounded * 0.5)))
    return metres


def plane_distance(lat1: Degrees, lon1: Degrees, lat2: Degrees, lon2: Degrees) -> F64:
    """Metres on a flat map around the two points."""
    import numpy as np

    x = np.radians(lon2 - lon1) * np.cos(np.radians((lat2 + lat1) / 2))
    y = np.radians(lat2 - lat1)
    metres: F64 = np.sqrt(x * x + y * y) * EARTH_RADIUS
    return metres
