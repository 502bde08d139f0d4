"""Time zones."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from esplan.runtime.errors import EsplanError
from esplan.schema.dates.civil import CYCLE_DAYS, DAY, HOUR, MINUTE, SECOND

_MILLI = timedelta(milliseconds=1)
_EPOCH = datetime(1970, 1, 1)
_CYCLE = CYCLE_DAYS * DAY
_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])(?:([0-9])|([0-9]{2})(?:(:?)([0-9]{2})(?:\4([0-9]{2}))?)?)")


@dataclass(frozen=True, slots=True)
class Zone:
    """Times are milliseconds since 1970: instants in UTC, and local times as if they were."""

    name: str
    tzinfo: tzinfo = field(compare=False)
    fixed: int | None = None  # The offset, if it never changes.

    def offset(self, instant: int) -> int:
        if self.fixed is not None:
            return self.fixed
        return (self._moment(instant).utcoffset() or timedelta()) // _MILLI

    def abbreviation(self, instant: int) -> str:
        return self.name if self.fixed is not None else self._moment(instant).tzname() or self.name

    def instant(self, local: int, preferred_offset: int | None = None) -> int:
        """A time that occurs twice is the first, unless an offset is preferred. A skipped one moves on."""
        if self.fixed is not None:
            return local - self.fixed
        if preferred_offset is not None and self.offset(local - preferred_offset) == preferred_offset:
            return local - preferred_offset
        return local - (self.tzinfo.utcoffset(_datetime(local)) or timedelta()) // _MILLI

    def transition(self, before: int, after: int) -> int:
        """The instant at which the offset of `after` took over, given one `before` that has another."""
        offset = self.offset(after)
        while after - before > 1:
            middle = (before + after) // 2
            before, after = (before, middle) if self.offset(middle) == offset else (middle, after)
        return after

    def _moment(self, instant: int) -> datetime:
        return self.tzinfo.fromutc(_datetime(instant).replace(tzinfo=self.tzinfo))


def _datetime(millis: int) -> datetime:
    """Far from today a zone's rules repeat with the calendar, so whole cycles are dropped."""
    if not -2 * _CYCLE <= millis < 2 * _CYCLE:
        millis = millis % _CYCLE + (_CYCLE if millis > 0 else -2 * _CYCLE)
    return _EPOCH + millis * _MILLI


UTC = Zone("Z", timezone(timedelta()), 0)


def offset_text(offset: int, separator: str = ":") -> str:
    """Such as `+05:30`, with seconds only if there are any."""
    hours, rest = divmod(abs(offset), HOUR)
    parts = [hours, rest // MINUTE] + ([rest % MINUTE // SECOND] if rest % MINUTE else [])
    return ("-" if offset < 0 else "+") + separator.join(f"{part:02}" for part in parts)


@lru_cache(maxsize=256)
def parse_zone(text: str | None) -> Zone:
    """A region such as `Europe/Berlin`, or an offset. None is UTC."""
    if text is None or text == "Z":
        return UTC
    if text in ("UTC", "GMT", "UT"):
        return Zone(text, UTC.tzinfo, 0)
    if found := _OFFSET.fullmatch(text):
        return _fixed_zone(found)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9~/._+-]+", text):
        kind = "ZoneOffset" if text.startswith(("+", "-")) else "region-based ZoneId"
        raise _bad_zone(f"Invalid ID for {kind}, invalid format: {text}", "date_time_exception")
    from zoneinfo import ZoneInfo

    try:
        return Zone(text, ZoneInfo(text))
    except (KeyError, ValueError, OSError):
        raise _bad_zone(f"Unknown time-zone ID: {text}", "zone_rules_exception") from None


def _fixed_zone(found: re.Match[str]) -> Zone:
    hours, minutes, seconds = int(found[2] or found[3]), int(found[5] or 0), int(found[6] or 0)
    size = hours * HOUR + minutes * MINUTE + seconds * SECOND
    if size > 18 * HOUR or minutes > 59 or seconds > 59:
        raise _bad_zone(
            f"Zone offset not in valid range: -18:00 to +18:00: {found[0]}", "date_time_exception"
        )
    offset = -size if found[1] == "-" else size
    return Zone(offset_text(offset), timezone(offset * _MILLI), offset) if offset else UTC


def _bad_zone(reason: str, cause: str) -> EsplanError:
    return EsplanError(reason, code="bad-time-zone", caused_by=EsplanError(reason, cause))
