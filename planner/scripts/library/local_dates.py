"""`LocalDate`, and the methods that set one field of a date."""

from typing import Any

import numpy as np

from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.library.calendar import FIELDS, TimeZone
from esplan.planner.scripts.library.date_formats import Formatter
from esplan.planner.scripts.library.dates import Moment
from esplan.planner.scripts.members import method, methods, static
from esplan.schema.dates import civil
from esplan.schema.dates.civil import DAY, HOUR, MINUTE, NANOS_PER_MILLI, SECOND
from esplan.schema.dates.formats import date_format
from esplan.schema.dates.zones import UTC

_ISO_DAY = Formatter("uuuu-MM-dd")


class LocalDate(Moment):
    """A day, held as its first moment in UTC."""

    java_types = ("LocalDate",)

    def __str__(self) -> str:
        return date_format("uuuu-MM-dd").format(self.nanos, UTC)

    def to_json(self) -> Any:
        return str(self)


@static("LocalDate.ofEpochDay")
def _of_epoch_day(day: int) -> LocalDate:
    return LocalDate(np.int64(day * DAY))


@static("LocalDate.of")
def _of(year: int, month: int, day: int) -> LocalDate:
    return _of_epoch_day(civil.to_days(year, month, day))


@static("LocalDate.parse")
def _parse(text: str, formatter: Formatter = _ISO_DAY) -> LocalDate:
    nanos = date_format(formatter.pattern or "strict_date_optional_time").parse(text, UTC, False)
    return _of_epoch_day(nanos // NANOS_PER_MILLI // DAY)


@method(LocalDate, "atStartOfDay")
def _at_start_of_day(date: LocalDate, zone: TimeZone) -> Moment:
    return Moment(np.int64(zone.zone.instant(date.local)), zone=zone.zone)


def _month_length(moment: Moment) -> int:
    start = civil.floor_months(moment.local, 1)
    return (civil.add_months(start, 1) - start) // DAY


def _define_setter(name: str, field: str, allowed: range, millis: int = 0, months: int = 0) -> None:
    """One step of the field is so many `millis` or `months`."""

    @method(Moment, name)
    def with_value(moment: Moment, value: int) -> Moment:
        if value not in allowed or (millis == DAY and value > _month_length(moment)):
            raise Thrown(f"Invalid value for {field}: {value}", "DateTimeException")
        steps = value - FIELDS[field](moment.local)
        return moment.at_local(
            civil.add_months(moment.local, steps * months) + steps * millis, moment.extra_nanos
        )


@method(Moment, "withNano")
def _with_nano(moment: Moment, nanos: int) -> Moment:
    if not 0 <= nanos < 10**9:
        raise Thrown(f"Invalid value for NANO_OF_SECOND: {nanos}", "DateTimeException")
    return moment.at(moment.nanos // 10**9 * 10**9 + nanos)


_define_setter("withYear", "YEAR", range(-999_999, 1_000_000), months=12)
_define_setter("withMonth", "MONTH_OF_YEAR", range(1, 13), months=1)
_define_setter("withDayOfMonth", "DAY_OF_MONTH", range(1, 32), DAY)
_define_setter("withHour", "HOUR_OF_DAY", range(24), HOUR)
_define_setter("withMinute", "MINUTE_OF_HOUR", range(60), MINUTE)
_define_setter("withSecond", "SECOND_OF_MINUTE", range(60), SECOND)
method(Moment, "toLocalDate")(lambda moment: _of_epoch_day(moment.local // DAY))
methods(LocalDate, toEpochDay=lambda date: np.int64(date.local // DAY), lengthOfMonth=_month_length)
