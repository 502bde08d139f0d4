"""Numbers and terms as Java prints them."""

import math
import struct

_FLOAT32 = struct.Struct("f")
FLOAT32_MAX = 3.4028234663852886e38


def float32(value: float) -> float:
    """The nearest float32, without loading numpy."""
    if abs(value) > FLOAT32_MAX:
        return math.copysign(math.inf, value)
    rounded: float = _FLOAT32.unpack(_FLOAT32.pack(value))[0]
    return rounded


def java_float(value: float) -> str:
    """`Float.toString`: the fewest digits that name this float32."""
    value = float32(value)
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return java_double(next((short for short in candidates if float32(short) == value), value))


def java_double(value: float) -> str:
    """`Double.toString`."""
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(float(value))
    shortest = next(text for digits in range(1, 17) if float(text := f"{value:.{digits}e}") == value)
    mantissa, _, exponent = shortest.partition("e")
    return f"{mantissa}E{int(exponent)}"
