"""Rounding instants down to calendar units or fixed intervals, in a time zone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from esplan.schema.dates.civil import DAY, HOUR, MINUTE, SECOND, WEEK, floor_months, floor_week
from esplan.schema.dates.zones import UTC, Zone

if TYPE_CHECKING:
    from esplan.runtime.arrays import I64

MONTHS = {"month": 1, "quarter": 3, "year": 12}
# The longest that each unit lasts, clock changes aside.
UNITS = {"second": SECOND, "minute": MINUTE, "hour": HOUR, "day": DAY, "week": WEEK} | {
    unit: 31 * DAY * months for unit, months in MONTHS.items()
}


@dataclass(frozen=True, slots=True)
class Rounding:
    """`interval` is one of UNITS, or a length. Buckets start `offset` later. All are milliseconds."""

    interval: str | int
    zone: Zone = UTC
    offset: int = 0

    @property
    def length(self) -> int:
        return UNITS[self.interval] if isinstance(self.interval, str) else self.interval

    def round(self, instant: int) -> int:
        """The start of the bucket that holds `instant`."""
        return self._round(instant - self.offset) + self.offset

    def next(self, instant: int) -> int:
        """The start of the bucket after the one that holds `instant`."""
        probe = self.round(instant) + self.length
        if self.zone.fixed is not None:
            return self.round(probe)
        while (start := self.round(probe)) <= instant:
            probe += max(self.length // 2, MINUTE)
        while (earlier := self.round(start - 1)) > instant:
            start = earlier
        return start

    def edges(self, low: int, high: int) -> list[int]:
        """The starts of the buckets from `low`'s to `high`'s, and the end of the last."""
        edges = [self.round(low)]
        while (start := edges[-1]) <= high:
            edges.extend(range(start + self.length, self._even_until(start, high) + 1, self.length))
            edges.append(self.next(edges[-1]))
        return edges

    def round_all(self, instants: I64) -> I64:
        """`round` for each of an ascending array, at a cost that follows the days or buckets in use."""
        starts, done = instants.copy(), 0
        while done < len(instants):
            start = self.round(int(instants[done]))
            last = self._even_until(start, int(instants[-1]))
            until = min(self.next(last), self._turn_back(int(instants[done])))
            end = max(int(instants.searchsorted(until - 1, "right")), done + 1)
            steps = instants[done:end].clip(max=last) - start
            starts[done:end], done = start + steps - steps % self.length, end
        return starts

    def _turn_back(self, instant: int) -> int:
        """When clocks go back within a day of `instant`, as they may into the day before. Else never."""
        instant -= self.offset
        goes_back = self.length >= DAY and self.zone.offset(instant + DAY) < self.zone.offset(instant)
        return self.zone.transition(instant, instant + DAY) + self.offset if goes_back else 2**63

    def _even_until(self, start: int, limit: int) -> int:
        """An instant from `start` to `limit`, up to which buckets follow each other at exactly `length`."""
        if self.interval in MONTHS:
            return start
        if self.zone.fixed is not None:
            return limit
        end, offset = min(start + DAY, limit), self.zone.offset
        steady = self.length < DAY and offset(start - self.offset - 1) == offset(end - self.offset)
        return end if steady else start

    def _round(self, instant: int) -> int:
        zone = self.zone
        offset = zone.offset(instant)
        local = self._floor(instant + offset)
        if zone.fixed is not None:
            return local - offset
        if isinstance(self.interval, str) and self.length >= DAY:
            return self._first_instant(local)
        if zone.offset(local - offset) == offset:
            return local - offset
        # The bucket began before the clocks changed, or at a time that they skipped.
        change = zone.transition(local - offset, instant)
        skipped = isinstance(self.interval, int) and local >= change + zone.offset(change - 1)
        return change if skipped else self._round(change - 1)

    def _first_instant(self, midnight: int) -> int:
        instant = self.zone.instant(midnight)
        offset = self.zone.offset(instant)
        return instant if instant + offset == midnight else self.zone.transition(midnight - offset, instant)

    def _floor(self, local: int) -> int:
        if self.interval == "week":
            return floor_week(local)
        if isinstance(self.interval, str) and self.interval in MONTHS:
            return floor_months(local, MONTHS[self.interval])
        return local - local % self.length
