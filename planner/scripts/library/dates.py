"""`java.time`: instants, dates in a zone, and the units between them."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import total_ordering
from typing import Any, Self

import numpy as np

from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.budget import budget
from esplan.planner.scripts.casts import caster
from esplan.planner.scripts.lanes import Lanes, lanewise, uniform
from esplan.planner.scripts.library.calendar import (
    FIELDS,
    UNITS,
    ChronoField,
    DayOfWeek,
    Month,
    TimeZone,
    Unit,
)
from esplan.planner.scripts.members import Varying, method, methods, static
from esplan.planner.scripts.values import JavaObject
from esplan.runtime.errors import EsplanError
from esplan.schema.dates import civil
from esplan.schema.dates.civil import DAY, NANOS_PER_MILLI, SECOND
from esplan.schema.dates.formats import date_format
from esplan.schema.dates.zones import UTC, Zone, parse_zone

_ISO = "strict_date_optional_time_nanos"


@total_ordering
class Moment(JavaObject):
    """A ZonedDateTime, or with no zone an Instant. `epoch_millis` is a long, and may be `Lanes`."""

    def __init__(self, epoch_millis: Any, extra_nanos: int = 0, zone: Zone | None = UTC) -> None:
        self.epoch_millis, self.extra_nanos = epoch_millis, extra_nanos
        self.zone, self.is_instant = zone or UTC, zone is None

    @classmethod
    def of_nanos(cls, nanos: int, zone: Zone | None = UTC) -> Self:
        return cls(np.int64(nanos // NANOS_PER_MILLI), nanos % NANOS_PER_MILLI, zone)

    @classmethod
    def parse(cls, text: str) -> Self:
        """The date keeps the offset or the region that the text ends with."""
        bare, _, region = text.removesuffix("]").partition("[")
        offset = bare[-6:] if "T" in bare and bare[-6:-5] in ("+", "-") and bare[-3] == ":" else None
        try:
            return cls.of_nanos(date_format(_ISO).parse(bare, UTC, False), parse_zone(region or offset))
        except EsplanError:
            raise Thrown(f"Text '{text}' could not be parsed", "DateTimeParseException") from None

    @property
    def java_types(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("Instant",) if self.is_instant else ("ZonedDateTime",)

    @property
    def nanos(self) -> int:
        return int(uniform(self.epoch_millis)) * NANOS_PER_MILLI + self.extra_nanos

    @property
    def local(self) -> int:
        """What the clock shows, in milliseconds."""
        millis = int(uniform(self.epoch_millis))
        return millis + self.zone.offset(millis)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Moment) and (self.nanos, self.zone) == (other.nanos, other.zone)

    def __lt__(self, other: Self) -> bool:
        return self.nanos < other.nanos

    def __hash__(self) -> int:
        return hash(self.nanos)

    def __str__(self) -> str:
        fraction = f"{self.nanos % 10**9:09}".removesuffix("000").removesuffix("000").removesuffix("000")
        seconds = ":ss" if fraction or self.is_instant or self.local % 60_000 else ""
        clock, offset = (
            date_format(p).format(self.nanos, self.zone) for p in (f"uuuu-MM-dd'T'HH:mm{seconds}", "XXX")
        )
        region = "" if self.zone.name == offset else f"[{self.zone.name}]"
        return clock + (fraction and f".{fraction}") + offset + region

    def to_json(self) -> Any:
        return date_format(_ISO).format(self.nanos, self.zone)

    def at(self, nanos: int) -> "Moment":
        return self.of_nanos(nanos, None if self.is_instant else self.zone)

    def at_local(self, local: int, extra_nanos: int) -> "Moment":
        offset = self.local - self.nanos // NANOS_PER_MILLI
        return self.at(self.zone.instant(local, offset) * NANOS_PER_MILLI + extra_nanos)

    def read(self, field: Callable[[int], int]) -> Any:
        """A field of the local time, as an int for each lane."""
        if type(self.epoch_millis) is not Lanes:
            return np.int32(field(self.local))
        instants, places = np.unique(self.epoch_millis.table, return_inverse=True)
        budget.work(len(instants))
        fields = [field(millis + self.zone.offset(millis)) for millis in instants.tolist()]
        return Lanes(np.array(fields, np.int32)[places], self.epoch_millis.index)


@method(Moment, "plus")
def _plus(moment: Moment, amount: int, unit: Unit) -> Moment:
    if unit.months:
        return moment.at_local(civil.add_months(moment.local, amount * unit.months), moment.extra_nanos)
    if unit.nanos >= DAY * NANOS_PER_MILLI:
        return moment.at_local(moment.local + amount * unit.nanos // NANOS_PER_MILLI, moment.extra_nanos)
    return moment.at(moment.nanos + amount * unit.nanos)


@method(Moment, "minus")
def _minus(moment: Moment, amount: int, unit: Unit) -> Moment:
    return _plus(moment, -amount, unit)


@method(Moment, "truncatedTo")
def _truncated_to(moment: Moment, unit: Unit) -> Moment:
    if unit.months or unit.nanos > DAY * NANOS_PER_MILLI:
        raise Thrown("Unit is too large to be used for truncation", "UnsupportedTemporalTypeException")
    local = (moment.local * NANOS_PER_MILLI + moment.extra_nanos) // unit.nanos * unit.nanos
    return moment.at_local(*divmod(local, NANOS_PER_MILLI))


@method(Unit, "between")
def _between(unit: Unit, start: Moment, end: Moment) -> Any:
    """Whole units, counted towards zero."""
    span, size = end.nanos - start.nanos, unit.nanos
    local_end = Moment.of_nanos(end.nanos, start.zone).local
    if unit.months:
        days = int(_whole(local_end - start.local, DAY))
        first, last = (civil.from_days(start.local // DAY + passed) for passed in (0, days))
        years, months, days = map(operator.sub, last, first)
        span, size = (years * 12 + months) * 32 + days, unit.months * 32
    elif unit.nanos >= DAY * NANOS_PER_MILLI:
        span = (local_end - start.local) * NANOS_PER_MILLI + end.extra_nanos - start.extra_nanos
    return _whole(span, size)


def _whole(span: int, size: int) -> Any:
    return np.int64(span // size if span >= 0 else -(-span // size))


def _define_unit(unit: Unit) -> None:
    def plus(moment: Moment, amount: int) -> Moment:
        return _plus(moment, amount, unit)

    def minus(moment: Moment, amount: int) -> Moment:
        return _plus(moment, -amount, unit)

    def duration_of(amount: int) -> Duration:
        return Duration(amount * unit.nanos)

    methods(Moment, **{f"plus{unit}": plus, f"minus{unit}": minus})
    if not unit.months:
        method(Duration, f"to{unit}")(lambda duration: _whole(duration.nanos, unit.nanos))
        static(f"Duration.of{unit}")(duration_of)


@dataclass(frozen=True, order=True)
class Duration(JavaObject):
    java_types = ("Duration",)
    nanos: int


@static("Duration.between")
def _duration_between(start: Moment, end: Moment) -> Duration:
    return Duration(end.nanos - start.nanos)


@method(Moment, "plus")
def _plus_duration(moment: Moment, duration: Duration) -> Moment:
    return moment.at(moment.nanos + duration.nanos)


@method(Moment, "minus")
def _minus_duration(moment: Moment, duration: Duration) -> Moment:
    return moment.at(moment.nanos - duration.nanos)


@static("ZonedDateTime.ofInstant")
@method(Moment, "atZone withZoneSameInstant")
def _in_zone(moment: Moment, zone: TimeZone) -> Moment:
    return Moment(moment.epoch_millis, moment.extra_nanos, zone.zone)


@static("ZonedDateTime.of")
def _of(
    year: int, month: int, day: int, hour: int, minute: int, second: int, nanos: int, zone: TimeZone
) -> Moment:
    if not (0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60 and 0 <= nanos < 10**9):
        raise Thrown("Invalid value for the time of day", "DateTimeException")
    local = civil.to_days(year, month, day) * DAY + ((hour * 60 + minute) * 60 + second) * SECOND
    return Moment.of_nanos(zone.zone.instant(local) * NANOS_PER_MILLI + nanos, zone.zone)


@static("Instant.ofEpochMilli")
def _of_epoch_milli(millis: Varying) -> Moment:
    return Moment(caster("long")(millis), zone=None)


@static("Instant.ofEpochSecond")
def _of_epoch_second(seconds: int, nanos: int = 0) -> Moment:
    return Moment.of_nanos(seconds * 10**9 + nanos, None)


@method(Moment, "get")
def _get(moment: Moment, field: ChronoField) -> Any:
    return moment.read(FIELDS[field.name])


def _define_comparison(name: str, holds: Callable[[int, int], bool]) -> None:
    @method(Moment, name)
    def compare(moment: Moment, other: Moment) -> Any:
        if moment.extra_nanos == other.extra_nanos:
            return lanewise(holds, moment.epoch_millis, other.epoch_millis)
        return holds(moment.nanos, other.nanos)


def _getter(field: str) -> Callable[[Moment], Any]:
    return lambda moment: moment.read(FIELDS[field])


for _unit in UNITS:
    _define_unit(_unit)
for _name, _holds in (("isBefore", operator.lt), ("isAfter", operator.gt), ("isEqual", operator.eq)):
    _define_comparison(_name, _holds)
method(Duration, "getSeconds")(lambda duration: np.int64(duration.nanos // 10**9))
method(Moment, "toEpochMilli getMillis")(lambda moment: moment.epoch_millis)
method(Moment, "toEpochSecond getEpochSecond")(
    lambda moment: lanewise(lambda ms: ms // SECOND, moment.epoch_millis)
)
method(Moment, "getDayOfWeek getDayOfWeekEnum")(
    lambda moment: DayOfWeek.of(moment.read(FIELDS["DAY_OF_WEEK"]))
)
methods(
    Moment,
    toInstant=lambda moment: Moment(moment.epoch_millis, moment.extra_nanos, None),
    getZone=lambda moment: TimeZone(moment.zone),
    getYear=_getter("YEAR"),
    getMonth=lambda moment: Month.of(moment.read(FIELDS["MONTH_OF_YEAR"])),
    getMonthValue=_getter("MONTH_OF_YEAR"),
    getDayOfMonth=_getter("DAY_OF_MONTH"),
    getDayOfYear=_getter("DAY_OF_YEAR"),
    getHour=_getter("HOUR_OF_DAY"),
    getMinute=_getter("MINUTE_OF_HOUR"),
    getSecond=_getter("SECOND_OF_MINUTE"),
    getNano=lambda moment: moment.nanos % 10**9,
)


@method(Moment, "until")
def _until(start: Moment, end: Moment, unit: Unit) -> Any:
    return _between(unit, start, end)
