"""Dates, booleans, IP addresses and binary values."""

from collections.abc import Callable
from typing import Any

from esplan.grammar.base import parse_flag
from esplan.grammar.mappings import BinaryOptions, BooleanOptions, DateOptions, LenientOptions
from esplan.runtime.errors import EsplanError
from esplan.schema.dates.civil import NANOS_PER_MILLI
from esplan.schema.dates.formats import DEFAULT_FORMAT, DEFAULT_NANOS_FORMAT, DateFormat, date_format
from esplan.schema.dates.math import resolve
from esplan.schema.dates.zones import Zone, parse_zone
from esplan.schema.fields.base import Bounds, Environment, FieldType, closed, field_type, text_of
from esplan.schema.fields.formats import (
    BinaryFormat,
    BooleanFormat,
    DateTimeFormat,
    IpFormat,
    ValueFormat,
    date_text,
)
from esplan.schema.numbers import LONG_MAX, LONG_MIN, as_text


@field_type("date", "date_nanos")
class DateField(FieldType):
    kind = "date"
    model = DateOptions
    column = "int64"

    def prepare(self, environment: Environment) -> None:
        self.nanos = self.type == "date_nanos"
        default = DEFAULT_NANOS_FORMAT if self.nanos else DEFAULT_FORMAT
        self.format = date_format(self.options.format or default, self.options.locale)

    def _format(self, pattern: str | None) -> DateFormat:
        return self.format if pattern is None else date_format(pattern, self.options.locale)

    def parse(self, value: Any) -> int:
        nanos = self.format.parse(text_of(value) if type(value) is dict else date_text(value))
        if not self.nanos:
            return nanos // NANOS_PER_MILLI
        if not 0 <= nanos <= LONG_MAX:
            limit = "before the epoch in 1970" if nanos < 0 else "after 2262-04-11T23:47:16.854775807"
            raise EsplanError(f"date[{value}] is {limit} and cannot be stored in nanosecond resolution")
        return nanos

    def bounds(
        self,
        low: Any,
        high: Any,
        include_low: bool = True,
        include_high: bool = True,
        *,
        format: str | None = None,
        zone: str | None = None,
        now: int = 0,
    ) -> Bounds | None:
        first, last, time_zone = LONG_MIN, LONG_MAX, parse_zone(zone)
        if low is not None:
            first = max(
                self._instant(low, format, time_zone, now, not include_low) + (not include_low), first
            )
        if high is not None:
            last = min(self._instant(high, format, time_zone, now, include_high) - (not include_high), last)
        return closed(first, last)

    def _instant(self, value: Any, format: str | None, zone: Zone, now: int, round_up: bool) -> int:
        if format is None and type(value) in (int, float):
            format = "epoch_millis"  # Or 2024 would be a year.
        nanos = resolve(date_text(value), self._format(format), zone, now, round_up)
        return nanos if self.nanos else nanos // NANOS_PER_MILLI

    def value_format(self, format: str | None = None, zone: str | None = None) -> DateTimeFormat:
        return DateTimeFormat(self._format(format), parse_zone(zone), self.nanos)

    def source_reader(self, format: str | None) -> Callable[[Any], Any]:
        shown = self.value_format(format)
        return lambda value: shown.format(self.parse(value))


@field_type("boolean")
class BooleanField(FieldType):
    kind = "boolean"
    model = BooleanOptions
    column = "int64"

    def prepare(self, environment: Environment) -> None:
        self.has_postings = self.indexed

    def parse(self, value: Any) -> int:
        return int(value if type(value) is bool else value != "" and parse_flag(as_text(value)))

    def term(self, value: Any) -> str:
        if (text := as_text(value)) not in ("true", "false"):
            raise EsplanError(f"Can't parse boolean value [{text}], expected [true] or [false]")
        return text[0].upper()

    def plain_bounds(self, low: Any, high: Any, include_low: bool, include_high: bool) -> Bounds | None:
        first = 0 if low is None else (self.term(low) == "T") + (not include_low)
        return closed(first, 1 if high is None else (self.term(high) == "T") - (not include_high))

    def value_format(self, format: str | None = None, zone: str | None = None) -> ValueFormat:
        self.refuse_formats(format, zone)
        return BooleanFormat()


@field_type("ip")
class IpField(FieldType):
    """Sixteen bytes, with IPv4 addresses mapped into IPv6."""

    kind = "ip"
    model = LenientOptions
    column = "terms"

    def parse(self, value: Any) -> bytes:
        return IpFormat().parse(text_of(value))

    def equal_to(self, value: Any, *, now: int = 0, zone: str | None = None) -> Bounds | None:
        address, is_block, length = as_text(value).partition("/")
        if not is_block:
            return self.bounds(address, address)
        number, size = int.from_bytes(self.parse(address)), 128 if ":" in address else 32
        if not (length.isascii() and length.isdigit() and len(length) <= 3 and int(length) <= size):
            raise EsplanError(
                f"Illegal prefix length [{length}] in [{value}]. Must be 0-32 for IPv4 ranges, "
                "0-128 for IPv6 ranges",
                code="bad-ip",
            )
        rest = (1 << size - int(length)) - 1
        return Bounds((number & ~rest).to_bytes(16), (number | rest).to_bytes(16))

    def plain_bounds(self, low: Any, high: Any, include_low: bool, include_high: bool) -> Bounds | None:
        first = 0 if low is None else int.from_bytes(self.parse(low)) + (not include_low)
        last = 2**128 - 1 if high is None else int.from_bytes(self.parse(high)) - (not include_high)
        return Bounds(first.to_bytes(16), last.to_bytes(16)) if first <= last else None

    def value_format(self, format: str | None = None, zone: str | None = None) -> ValueFormat:
        self.refuse_formats(format, zone)
        return IpFormat()


@field_type("binary")
class BinaryField(FieldType):
    kind = "binary"
    model = BinaryOptions

    def prepare(self, environment: Environment) -> None:
        self.column = "terms" if self.doc_values or self.stored else None

    def require_searchable(self) -> None:
        raise EsplanError("Binary fields do not support searching", code="not-searchable")

    @property
    def searchable(self) -> bool:
        return False

    def parse(self, value: Any) -> bytes | None:
        text = text_of(value)
        return BinaryFormat().parse(text) if self.column else None

    def from_source(self, value: Any) -> Any:
        return value

    def value_format(self, format: str | None = None, zone: str | None = None) -> ValueFormat:
        return BinaryFormat()
