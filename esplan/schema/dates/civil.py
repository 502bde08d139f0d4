"""The proleptic Gregorian calendar, on days since 1970."""

from datetime import date
from typing import NamedTuple

SECOND, MINUTE, HOUR, DAY, WEEK = 1000, 60_000, 3_600_000, 86_400_000, 604_800_000  # in milliseconds
NANOS_PER_MILLI = 1_000_000

# The calendar repeats every 400 years, which brings any date within reach of `datetime`.
CYCLE_DAYS = 146_097
_EPOCH = date(1970, 1, 1).toordinal()


def to_days(year: int, month: int, day: int) -> int:
    """Raises ValueError for a day that the month does not have."""
    cycles, rest = divmod(year - 1, 400)
    return date(rest + 1, month, day).toordinal() + cycles * CYCLE_DAYS - _EPOCH


def from_days(days: int) -> tuple[int, int, int]:
    cycles, rest = divmod(days + _EPOCH - 1, CYCLE_DAYS)
    found = date.fromordinal(rest + 1)
    return found.year + 400 * cycles, found.month, found.day


def weekday(days: int) -> int:
    """Monday is 0."""
    return (days + 3) % 7


def add_months(millis: int, months: int) -> int:
    """The same time and day, or the last day of a shorter month."""
    days, time = divmod(millis, DAY)
    year, month, day = from_days(days)
    index = year * 12 + month - 1 + months
    return min(_month_start(index) + day, _month_start(index + 1)) * DAY - DAY + time


def floor_months(millis: int, months: int) -> int:
    """The start of the month, quarter or year."""
    year, month, _ = from_days(millis // DAY)
    return _month_start((year * 12 + month - 1) // months * months) * DAY


def floor_week(millis: int) -> int:
    days = millis // DAY
    return (days - weekday(days)) * DAY


def _month_start(index: int) -> int:
    return to_days(index // 12, index % 12 + 1, 1)


class WeekRules(NamedTuple):
    """The day that starts a week, and how many of a year's days its first week must hold."""

    first_day: int = 0
    min_days: int = 4

    def first_week(self, first_of_period: int) -> int:
        """The day on which week 1 of a year or a month starts."""
        anchor = first_of_period + self.min_days - 1
        return anchor - self.day_of_week(anchor) + 1

    def day_of_week(self, days: int) -> int:
        return (weekday(days) - self.first_day) % 7 + 1

    def year_and_week(self, days: int) -> tuple[int, int]:
        year = from_days(days)[0] + 1
        while (start := self.first_week(to_days(year, 1, 1))) > days:
            year -= 1
        return year, (days - start) // 7 + 1
