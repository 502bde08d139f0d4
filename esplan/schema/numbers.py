"""Numbers as Java reads, narrows and prints them."""

import math
import re
import struct
from decimal import Decimal
from typing import Any, SupportsFloat

from esplan.runtime.errors import EsplanError

LONG_MIN, LONG_MAX = -(2**63), 2**63 - 1
FLOAT32_MAX = 3.4028234663852886e38
_FLOAT32 = struct.Struct("f")
_NUMBER = re.compile(
    r"\s*([+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|Infinity|NaN))[dDfF]?\s*"
)


def parse_number(value: Any) -> int | float:
    """A JSON number, or the text of one. Whole numbers stay exact."""
    if type(value) is int or type(value) is float:
        return value
    found = _NUMBER.fullmatch(value) if isinstance(value, str) else None
    if found is None:
        reason = f'For input string: "{as_text(value)}"' if value != "" else "empty String"
        raise EsplanError(reason, "number_format_exception", code="bad-number")
    number = float(found[1])
    if number.is_integer() and abs(number) <= 2**64 and (number or not found[1].startswith("-")):
        return int(Decimal(found[1])) if number else 0
    return number


def narrow(value: float, code: str) -> float:
    """The nearest value of the `struct` type `code`: d, f or e. Too large a one becomes infinite."""
    try:
        narrowed: float = struct.unpack(code, struct.pack(code, float(value)))[0]
    except OverflowError:
        return math.inf if value > 0 else -math.inf
    return narrowed


def float32(value: float) -> float:
    return _FLOAT32.unpack(_FLOAT32.pack(value))[0] if -1e38 < value < 1e38 else narrow(value, "f")


def adjacent(value: float, code: str, upward: bool) -> float:
    """The next value of the `struct` type `code`."""
    if value == (math.inf if upward else -math.inf):
        return value
    value = value or (0.0 if upward else -0.0)
    bits = int.from_bytes(struct.pack(f">{code}", value)) + (1 if value == 0 or (value > 0) == upward else -1)
    neighbour: float = struct.unpack(f">{code}", bits.to_bytes(struct.calcsize(code)))[0]
    return neighbour


def shortest_float32(value: float) -> float:
    """The double whose digits are the fewest that still read back as this float32."""
    value = float32(value)
    return next((short for n in range(1, 10) if float32(short := float(f"{value:.{n}g}")) == value), value)


def java_float(value: SupportsFloat) -> str:
    """As `Float.toString` prints it."""
    return java_double(shortest_float32(float(value)))


def java_double(number: SupportsFloat) -> str:
    """As `Double.toString` prints it."""
    value = float(number)
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    digits, _, exponent = f"{Decimal(repr(value)).normalize():E}".partition("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


def as_text(value: Any) -> str:
    """A JSON value as Java's `toString` gives it."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}={as_text(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_text, value)) + "]"
    if isinstance(value, float):
        return java_double(value)
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
