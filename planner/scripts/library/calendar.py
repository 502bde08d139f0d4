"""The names that dates are described with: zones, units, fields, months and days."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.lanes import uniform
from esplan.planner.scripts.library.strings import Locale
from esplan.planner.scripts.members import CONSTANTS, method, methods, static
from esplan.planner.scripts.values import JavaObject
from esplan.schema.dates.civil import (
    DAY,
    HOUR,
    MINUTE,
    NANOS_PER_MILLI,
    SECOND,
    WEEK,
    from_days,
    to_days,
    weekday,
)
from esplan.schema.dates.zones import UTC, Zone, parse_zone


@dataclass(frozen=True)
class Named(JavaObject):
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class TimeZone(JavaObject):
    java_types = ("ZoneId", "ZoneOffset")
    zone: Zone

    def __str__(self) -> str:
        return self.zone.name


@static("ZoneId.of ZoneOffset.of")
def _zone_of(name: str) -> TimeZone:
    return TimeZone(parse_zone(name))


CONSTANTS["ZoneOffset", "UTC"] = TimeZone(UTC)
method(TimeZone, "getId")(lambda zone: str(zone))


@dataclass(frozen=True)
class Unit(Named):
    java_types = ("ChronoUnit",)
    nanos: int = 0
    months: int = 0


_MILLIS = {"Millis": 1, "Seconds": SECOND, "Minutes": MINUTE, "Hours": HOUR, "Days": DAY, "Weeks": WEEK}
UNITS = (
    Unit("Nanos", 1),
    Unit("Micros", 1000),
    *(Unit(name, millis * NANOS_PER_MILLI) for name, millis in _MILLIS.items()),
    Unit("Months", months=1),
    Unit("Years", months=12),
)
CONSTANTS.update({("ChronoUnit", unit.name.upper()): unit for unit in UNITS})


class ChronoField(Named):
    java_types = ("ChronoField",)


FIELDS: dict[str, Callable[[int], int]] = {
    "YEAR": lambda local: from_days(local // DAY)[0],
    "MONTH_OF_YEAR": lambda local: from_days(local // DAY)[1],
    "DAY_OF_MONTH": lambda local: from_days(local // DAY)[2],
    "DAY_OF_YEAR": lambda local: local // DAY - to_days(from_days(local // DAY)[0], 1, 1) + 1,
    "DAY_OF_WEEK": lambda local: weekday(local // DAY) + 1,
    "HOUR_OF_DAY": lambda local: local % DAY // HOUR,
    "MINUTE_OF_DAY": lambda local: local % DAY // MINUTE,
    "MINUTE_OF_HOUR": lambda local: local % HOUR // MINUTE,
    "SECOND_OF_DAY": lambda local: local % DAY // SECOND,
    "SECOND_OF_MINUTE": lambda local: local % MINUTE // SECOND,
    "MILLI_OF_SECOND": lambda local: local % SECOND,
}
"""Each reads a local time in milliseconds."""
CONSTANTS.update({("ChronoField", name): ChronoField(name) for name in FIELDS})


class TextStyle(Named):
    java_types = ("TextStyle",)


_NAME_LENGTHS = {"FULL": None, "SHORT": 3, "NARROW": 1}
CONSTANTS.update({("TextStyle", name): TextStyle(name) for name in _NAME_LENGTHS})


class Numbered(Named):
    """A constant of an enumeration that counts from 1."""

    names: ClassVar[str]

    @classmethod
    def of(cls, number: Any) -> Self:
        index, names = int(uniform(number)) - 1, cls.names.split()
        if not 0 <= index < len(names):
            raise Thrown(f"Invalid value for {cls.java_types[0]}: {index + 1}", "DateTimeException")
        return cls(names[index])

    def number(self) -> int:
        return self.names.split().index(self.name) + 1

    def display_name(self, style: TextStyle, locale: Locale) -> str:
        return self.name.title()[: _NAME_LENGTHS[style.name]]


class DayOfWeek(Numbered):
    java_types = ("DayOfWeek",)
    names = "MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY"


class Month(Numbered):
    java_types = ("Month",)
    names = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"


for _kind in (DayOfWeek, Month):
    static(f"{_kind.java_types[0]}.of")(_kind.of)
    CONSTANTS.update({(_kind.java_types[0], name): _kind(name) for name in _kind.names.split()})
methods(
    Numbered,
    getValue=Numbered.number,
    getDisplayName=Numbered.display_name,
    name=lambda constant: constant.name,
    ordinal=lambda constant: constant.number() - 1,
)
