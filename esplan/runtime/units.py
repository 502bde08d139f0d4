"""Durations such as `30s` and sizes such as `10mb`."""

import re

from esplan.runtime.errors import EsplanError

_MILLIS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1_000, "ms": 1, "micros": 1e-3, "nanos": 1e-6}
_BYTES = {"pb": 2**50, "tb": 2**40, "gb": 2**30, "mb": 2**20, "kb": 2**10, "b": 1}
_AMOUNT = re.compile(r"\s*(\d{1,18}(?:\.\d+)?)\s*([a-z]+)\s*")


def parse_millis(value: object, setting: str) -> int:
    """A duration in milliseconds. -1 and 0 need no unit."""
    if str(value) in ("-1", "0"):
        return int(str(value))
    found = _AMOUNT.fullmatch(str(value).lower())
    if not found or found[2] not in _MILLIS or str(value).rstrip().endswith("M"):  # `1M` looks like a month.
        cause = "unit is missing or unrecognized"
        raise EsplanError(
            f"failed to parse setting [{setting}] with value [{value}] as a time value: {cause}"
        )
    if "." in found[1]:
        raise EsplanError(f"failed to parse [{value}], fractional time values are not supported")
    return int(int(found[1]) * _MILLIS[found[2]])


def format_millis(millis: float) -> str:
    return _in_largest_unit(millis, _MILLIS) if millis else "0s"


def parse_bytes(value: object, setting: str) -> int:
    if str(value) in ("-1", "0"):
        return int(str(value))
    found = _AMOUNT.fullmatch(str(value).lower())
    unit = found and (_BYTES.get(found[2]) or _BYTES.get(found[2] + "b"))
    if not found or not unit:
        cause = "unit is missing or unrecognized"
        raise EsplanError(
            f"failed to parse setting [{setting}] with value [{value}] as a size in bytes: {cause}"
        )
    return int(float(found[1]) * unit)


def format_bytes(size: int) -> str:
    return _in_largest_unit(size, _BYTES) if size else "0b"


def _in_largest_unit(amount: float, units: dict[str, int] | dict[str, float]) -> str:
    """With one decimal at most, which is cut off and not rounded."""
    unit = next((unit for unit, size in units.items() if amount >= size), [*units][-1])
    return f"{int(amount * 10 / units[unit]) / 10:.1f}".removesuffix(".0") + unit
