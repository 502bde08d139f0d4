"""`DateTimeFormatter`, and reading dates from text."""

from dataclasses import dataclass, replace

from esplan.planner.scripts.library.calendar import TimeZone
from esplan.planner.scripts.library.dates import Moment
from esplan.planner.scripts.library.strings import Locale
from esplan.planner.scripts.members import CONSTANTS, method, static
from esplan.planner.scripts.values import JavaObject
from esplan.schema.dates.formats import date_format
from esplan.schema.dates.zones import UTC, Zone


@dataclass(frozen=True)
class Formatter(JavaObject):
    """Without a pattern, it prints a whole date as ISO 8601 does."""

    java_types = ("DateTimeFormatter",)
    pattern: str | None = None
    zone: Zone | None = None


_ISO = Formatter()
for _name, _formatter in {
    "ISO_DATE_TIME": _ISO,
    "ISO_OFFSET_DATE_TIME": _ISO,
    "ISO_ZONED_DATE_TIME": _ISO,
    "ISO_INSTANT": Formatter(zone=UTC),
    "ISO_LOCAL_DATE": Formatter("uuuu-MM-dd"),
}.items():
    CONSTANTS["DateTimeFormatter", _name] = _formatter


@static("DateTimeFormatter.ofPattern")
def _of_pattern(pattern: str, locale: Locale = CONSTANTS["Locale", "ROOT"]) -> Formatter:
    return Formatter(date_format(pattern).pattern)


@method(Formatter, "withZone")
def _with_zone(formatter: Formatter, zone: TimeZone) -> Formatter:
    return replace(formatter, zone=zone.zone)


@method(Formatter, "format")
def _print(formatter: Formatter, moment: Moment) -> str:
    zone = formatter.zone or moment.zone
    if formatter.pattern:
        return date_format(formatter.pattern).format(moment.nanos, zone)
    clock, offset = (
        date_format(part).format(moment.nanos, zone) for part in ("uuuu-MM-dd'T'HH:mm:ss", "XXX")
    )
    return clock + f".{moment.nanos % 10**9:09}".rstrip("0").rstrip(".") + offset


@method(Moment, "format")
def _format(moment: Moment, formatter: Formatter) -> str:
    return _print(formatter, moment)


@static("ZonedDateTime.parse")
def _parse(text: str, formatter: Formatter = _ISO) -> Moment:
    if formatter.pattern is None:
        return Moment.parse(text)
    zone = formatter.zone or UTC
    return Moment.of_nanos(date_format(formatter.pattern).parse(text, zone, False), zone)


@static("Instant.parse")
def _parse_instant(text: str) -> Moment:
    return Moment.of_nanos(Moment.parse(text).nanos, None)
