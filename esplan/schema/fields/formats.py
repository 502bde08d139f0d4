"""How column values print, and how values written in a request read."""

import base64
import ipaddress
import math
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from esplan.runtime.errors import EsplanError
from esplan.schema import geo
from esplan.schema.dates.civil import NANOS_PER_MILLI
from esplan.schema.dates.formats import DateFormat
from esplan.schema.dates.math import resolve
from esplan.schema.dates.zones import UTC, Zone
from esplan.schema.decimal_format import DecimalFormat
from esplan.schema.numbers import as_text, java_double, parse_number

Value: TypeAlias = int | float | bytes  # as a column holds it

_IPV4_PREFIX = bytes(10) + b"\xff\xff"


@dataclass(frozen=True, slots=True)
class ValueFormat:
    """This one leaves numbers as they are."""

    raw: ClassVar[bool] = True  # False where aggregations add `key_as_string` or `value_as_string`.

    def format(self, value: Any) -> Any:
        return value

    def parse(self, value: Any, *, round_up: bool = False, now: int = 0) -> Value:
        """For `missing`, `search_after`, the ends of a range bucket and the like."""
        return parse_number(value)


@dataclass(frozen=True, slots=True)
class TextFormat(ValueFormat):
    def format(self, value: Any) -> str:
        return value.decode() if isinstance(value, bytes) else str(value)

    def parse(self, value: Any, *, round_up: bool = False, now: int = 0) -> bytes:
        return as_text(value).encode()


@dataclass(frozen=True, slots=True)
class PatternFormat(ValueFormat):
    raw = False
    pattern: DecimalFormat

    def format(self, value: Any) -> str:
        return self.pattern.format(value)

    def parse(self, value: Any, *, round_up: bool = False, now: int = 0) -> Value:
        return self.pattern.parse(value) if isinstance(value, str) else parse_number(value)


@dataclass(frozen=True, slots=True)
class BooleanFormat(ValueFormat):
    raw = False

    def format(self, value: Any) -> bool:
        return bool(value)

    def parse(self, value: Any, *, round_up: bool = False, now: int = 0) -> int:
        if value not in (0, 1, "true", "false"):
            raise EsplanError(f"Cannot parse boolean [{value}], expected either [true] or [false]")
        return int(value in (1, "true"))


@dataclass(frozen=True, slots=True)
class DateTimeFormat(ValueFormat):
    """Values are milliseconds, or with `nanos` nanoseconds."""

    raw = False
    pattern: DateFormat
    zone: Zone = UTC
    nanos: bool = False

    def format(self, value: Any) -> str:
        whole = int(value) if math.isfinite(value) else 0
        return self.pattern.format(whole if self.nanos else whole * NANOS_PER_MILLI, self.zone)

    def parse(self, value: Any, *, round_up: bool = False, now: int = 0) -> int:
        nanos = resolve(date_text(value), self.pattern, self.zone, now, round_up)
        return nanos if self.nanos else nanos // NANOS_PER_MILLI


def date_text(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else as_text(value)


@dataclass(frozen=True, slots=True)
class IpFormat(ValueFormat):
    raw = False

    def format(self, value: Any) -> str:
        packed = bytes(value)
        return str(ipaddress.ip_address(packed.removeprefix(_IPV4_PREFIX)))

    def parse(self, value: Any, *, round_up: bool = False, now: int = 0) -> bytes:
        try:
            packed = ipaddress.ip_address(as_text(value)).packed
        except ValueError:
            raise EsplanError(f"'{as_text(value)}' is not an IP string literal.", code="bad-ip") from None
        return packed if len(packed) == 16 else _IPV4_PREFIX + packed


@dataclass(frozen=True, slots=True)
class BinaryFormat(ValueFormat):
    raw = False

    def format(self, value: Any) -> str:
        return base64.b64encode(value).decode()

    def parse(self, value: Any, *, round_up: bool = False, now: int = 0) -> bytes:
        text = as_text(value)
        try:
            return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
        except ValueError as fault:
            raise EsplanError(f"Failed to decode as base64: {fault}") from None


@dataclass(frozen=True, slots=True)
class PointFormat(ValueFormat):
    raw = False

    def format(self, value: Any) -> str:
        return ", ".join(map(java_double, geo.decode(int(value))))

    def parse(self, value: Any, *, round_up: bool = False, now: int = 0) -> int:
        return geo.encode(*geo.normalize(*geo.parse_point(value)))
