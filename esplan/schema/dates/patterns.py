"""Java's date patterns, each compiled to one regular expression."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from esplan.schema.dates import letters
from esplan.schema.dates.civil import DAY, NANOS_PER_MILLI, SECOND, from_days, to_days, weekday
from esplan.schema.dates.letters import Moment, Part
from esplan.schema.dates.zones import Zone

MAX_FIELDS = 32
MAX_READINGS = 100_000  # The ways to share out digits among numbers of open width, which a match may try.
_TOKEN = re.compile(r"'(?:[^']|'')*'|\{\w+\}|([A-Za-z])\1*|.", re.DOTALL)
# Java reserves braces, so the named formats can use them for what a pattern cannot say.
_BUILT_IN = {
    "{zone}": letters.ANY_ZONE,
    "{fraction}": letters.fraction(1, 9),
    "{millis}": letters.fraction(1, 3),
    "{nanos}": letters.fraction(3, 9),
    "{point}": Part("[.,]", "unused", str, lambda moment: "."),
}


class Pattern:
    """Without a locale it is one of the named formats. Raises ValueError if it is not valid."""

    def __init__(self, text: str, locale: str | None) -> None:
        self._locale = locale
        self._parts: list[Part] = []
        self._printers: list[str | Callable[[Moment], str]] = []
        self._open_sections, self._readings = 0, 1
        source = "".join(self._compile(token[0]) for token in _TOKEN.finditer(text))
        self._source = source + ")?+" * self._open_sections

    def _compile(self, token: str) -> str:
        if token in ("[", "]"):
            self._open_sections += 1 if token == "[" else -1
            if not 0 <= self._open_sections <= MAX_FIELDS:
                raise ValueError("Pattern invalid as it contains ] without previous [, or nests too deeply")
            return "(?:" if token == "[" else ")?+"  # As in Java, a section that matched is never given up.
        if token[0] in "{}#" and self._locale is not None:
            raise ValueError(f"Pattern includes reserved character: '{token[0]}'")
        if token == "'":
            raise ValueError("Pattern ends with an incomplete string literal")
        if token in _BUILT_IN or (token.isascii() and token.isalpha()):
            return self._add(_BUILT_IN.get(token) or letters.part(token[0], len(token), self._locale))
        literal = (token[1:-1].replace("''", "'") or "'") if token[0] == "'" else token
        self._printers.append(literal)
        return re.escape(literal)

    def _add(self, part: Part) -> str:
        self._parts.append(part)
        self._printers.append(part.show)
        for least, most in re.findall(r"\{(\d+),(\d+)\}", part.regex):
            self._readings *= max(int(most) - int(least), 0) + 1
        if len(self._parts) > MAX_FIELDS or self._readings > MAX_READINGS:
            raise ValueError(f"Pattern has more than {MAX_FIELDS} fields, or too many of open width")
        return f"({part.regex})"

    @cached_property
    def _match(self) -> Callable[[str], re.Match[str] | None]:
        return re.compile(self._source).fullmatch

    def format(self, nanos: int, zone: Zone) -> str:
        instant = nanos // NANOS_PER_MILLI
        offset = zone.offset(instant)
        days, time = divmod(instant + offset, DAY)
        moment = Moment(*from_days(days), days, time, nanos % 10**9, instant, offset, zone)
        return "".join([piece if isinstance(piece, str) else piece(moment) for piece in self._printers])

    def parse(self, text: str, zone: Zone, round_up: bool) -> int | None:
        if (found := self._match(text)) is None:
            return None
        try:
            fields = {
                part.slot: part.read(group)
                for part, group in zip(self._parts, found.groups(), strict=True)
                if group is not None
            }
            seconds, nano = _time(fields, round_up)
            local = self._days(fields) * DAY + seconds * SECOND
        except ValueError:
            return None
        return int(fields.get("zone", zone).instant(local) * NANOS_PER_MILLI + nano)

    def _days(self, fields: dict[str, Any]) -> int:
        year = fields.get("year", 1970)
        if fields.get("era") == 0:
            year = 1 - year
        if "week_year" in fields and "year" not in fields:
            rules = letters.week_rules(self._locale)
            week = range(1, 54).index(fields.get("week", 1))
            day: int = (fields.get("weekday", rules.first_day) - rules.first_day) % 7
            return rules.first_week(to_days(fields["week_year"], 1, 1)) + 7 * week + day
        if "day_of_year" in fields:
            return _nth(range(to_days(year, 1, 1), to_days(year + 1, 1, 1)), fields["day_of_year"])
        days = to_days(year, fields.get("month", 1), fields.get("day", 1))
        if (
            "weekday" in fields
            and "day" in fields
            and "year" in fields
            and weekday(days) != fields["weekday"]
        ):
            raise ValueError("the date falls on another day of the week")
        return days


def _nth(choices: range, number: int) -> int:
    if not 1 <= number <= len(choices):
        raise ValueError("out of range")
    return choices[number - 1]


def _time(fields: dict[str, Any], round_up: bool) -> tuple[int, int]:
    """The second of the day and its nanosecond. Rounding up fills the missing parts with their greatest."""
    if "milli_of_day" in fields or "nano_of_day" in fields:
        return divmod(
            int(fields.get("nano_of_day") or fields.get("milli_of_day", 0) * NANOS_PER_MILLI), 10**9
        )
    hour = fields["hour"] if "hour" in fields else _hour(fields, 23 * round_up)
    minute, second = fields.get("minute", 59 * round_up), fields.get("second", 59 * round_up)
    nano = fields.get("nano", 999_999_999 * round_up)
    if hour > 23 or minute > 59 or second > 59 or nano > 999_999_999:
        raise ValueError("out of range")
    return hour * 3600 + minute * 60 + second, nano


def _hour(fields: dict[str, Any], default: int) -> int:
    if "clock_hour" in fields:
        return _nth(range(1, 25), fields["clock_hour"]) % 24
    if "half" in fields and "half_clock_hour" in fields:
        return int(_nth(range(1, 13), fields["half_clock_hour"]) % 12 + 12 * fields["half"])
    if "half" in fields and "half_hour" in fields:
        return int(_nth(range(12), fields["half_hour"] + 1) + 12 * fields["half"])
    return default
