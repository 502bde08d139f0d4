"""What each letter of a Java date pattern reads and prints."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.dates.civil import HOUR, MINUTE, SECOND, WeekRules, to_days, weekday
from esplan.schema.dates.zones import Zone, offset_text, parse_zone

if TYPE_CHECKING:
    from babel import Locale


class Moment(NamedTuple):
    """An instant as a zone's clocks and calendars show it."""

    year: int
    month: int
    day: int
    days: int  # since 1970
    time: int  # milliseconds since midnight
    nano: int  # of the second
    instant: int
    offset: int
    zone: Zone


class Part(NamedTuple):
    """A run of one letter. It reads text that matches `regex` into the field `slot`."""

    regex: str
    slot: str
    read: Callable[[str], Any]
    show: Callable[[Moment], str]


@cache
def load_locale(name: str) -> Locale:
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse("en" if name in ("", "ROOT", "und") else name.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise EsplanError(f"Unknown language: {name}") from None


def week_rules(locale: str | None) -> WeekRules:
    """No locale means ISO weeks, which the named formats use."""
    if locale is None:
        return WeekRules()
    found = load_locale(locale)
    # Java gives a language without a country the weeks of the United States.
    return WeekRules(found.first_week_day, found.min_week_days) if found.territory else WeekRules(6, 1)


# Letter: the field it fills, its greatest width, and its value at a moment.
_NUMBERS: dict[str, tuple[str, int, Callable[[Moment], int]]] = {
    "M": ("month", 2, lambda m: m.month),
    "L": ("month", 2, lambda m: m.month),
    "d": ("day", 2, lambda m: m.day),
    "D": ("day_of_year", 3, lambda m: m.days - to_days(m.year, 1, 1) + 1),
    "Q": ("quarter", 2, lambda m: (m.month + 2) // 3),
    "q": ("quarter", 2, lambda m: (m.month + 2) // 3),
    "F": ("unused", 1, lambda m: (m.day + 6) // 7),
    "H": ("hour", 2, lambda m: m.time // HOUR),
    "k": ("clock_hour", 2, lambda m: m.time // HOUR or 24),
    "K": ("half_hour", 2, lambda m: m.time // HOUR % 12),
    "h": ("half_clock_hour", 2, lambda m: m.time // HOUR % 12 or 12),
    "m": ("minute", 2, lambda m: m.time // MINUTE % 60),
    "s": ("second", 2, lambda m: m.time // SECOND % 60),
    "n": ("nano", 19, lambda m: m.nano),
    "A": ("milli_of_day", 19, lambda m: m.time),
    "N": ("nano_of_day", 19, lambda m: m.time // SECOND * 10**9 + m.nano),
}
_WIDTHS = {4: "wide", 5: "narrow"}
_OFFSETS = {
    1: "(?:[0-9]{2})?",
    2: "[0-9]{2}",
    3: ":[0-9]{2}",
    4: "(?:[0-9]{2}){1,2}",
    5: "(?::[0-9]{2}){1,2}",
}
_REGION = r"[A-Za-z][A-Za-z0-9~/._+-]*+(?::[0-9]{2})?"
ANY_ZONE = Part(
    rf"[+-][0-9]{{2}}(?::?[0-9]{{2}}){{0,2}}|{_REGION}", "zone", parse_zone, lambda m: m.zone.name
)


def fraction(least: int, most: int) -> Part:
    return Part(
        f"[0-9]{{{least},{most}}}",
        "nano",
        lambda text: int(text.ljust(9, "0")),
        lambda m: f"{m.nano:09}"[:most].rstrip("0").ljust(least, "0"),
    )


def part(letter: str, count: int, locale: str | None) -> Part:
    if letter in "GaE" or (letter in "MLQqec" and count > 2):
        return _name(letter, count, load_locale(locale or "en"))
    if letter in _NUMBERS:
        return _number(letter, count, *_NUMBERS[letter])
    if letter in "uy":
        return _year(count, "year", (lambda m: m.year) if letter == "u" else _year_of_era)
    if letter in "YwWec":
        return _week_part(letter, count, week_rules(locale))
    if letter == "S" and count <= 9:
        return fraction(count, count)
    if letter in "XxZOVz":
        return _zone_part(letter, count)
    if letter in "Bgpv":
        raise Unsupported(f"The date pattern letter [{letter}]")
    raise ValueError(
        f"Too many pattern letters: {letter}" if letter == "S" else f"Unknown pattern letter: {letter}"
    )


def _year_of_era(moment: Moment) -> int:
    return moment.year if moment.year > 0 else 1 - moment.year


def _number(letter: str, count: int, slot: str, widest: int, value: Callable[[Moment], int]) -> Part:
    if count > widest:
        raise ValueError(f"Too many pattern letters: {letter}")
    return Part(f"[0-9]{{{count},{widest}}}", slot, int, lambda m: str(value(m)).zfill(count))


def _year(count: int, slot: str, value: Callable[[Moment], int]) -> Part:
    if count == 2:
        return Part("[0-9]{2}", slot, lambda text: 2000 + int(text), lambda m: f"{value(m) % 100:02}")

    def show(moment: Moment) -> str:
        year = value(moment)
        sign = "-" if year < 0 else "+" if count >= 4 and year >= 10**count else ""
        return sign + str(abs(year)).zfill(count)

    regex = f"-?[0-9]{{{count},9}}" if count < 4 else f"[0-9]{{{count}}}|[+-][0-9]{{{count},{max(count, 9)}}}"
    return Part(regex, slot, int, show)


def _week_part(letter: str, count: int, rules: WeekRules) -> Part:
    if letter == "Y":
        return _year(count, "week_year", lambda m: rules.year_and_week(m.days)[0])
    if letter == "w":
        return _number(letter, count, "week", 2, lambda m: rules.year_and_week(m.days)[1])
    if letter == "W":
        return _number(
            letter, count, "unused", 1, lambda m: (m.days - rules.first_week(m.days - m.day + 1)) // 7 + 1
        )
    numbered = _number(letter, count, "weekday", 2, lambda m: rules.day_of_week(m.days))
    return numbered._replace(read=lambda text: (range(1, 8).index(int(text)) + rules.first_day) % 7)


def _name(letter: str, count: int, locale: Locale) -> Part:
    if count > 5:
        raise ValueError(f"Too many pattern letters: {letter}")
    width, use = _WIDTHS.get(count, "abbreviated"), "stand-alone" if letter in "Lqc" else "format"
    value: Callable[[Moment], int]
    if letter in "ML":
        slot, names, value = "month", locale.months[use][width], lambda m: m.month
    elif letter in "Qq":
        slot, names, value = "quarter", locale.quarters[use][width], _NUMBERS["Q"][2]
    elif letter == "G":
        slot, names, value = "era", locale.eras[width], lambda m: int(m.year > 0)
    elif letter == "a":
        periods = locale.day_periods["format"][width]
        slot, names, value = "half", {0: periods["am"], 1: periods["pm"]}, lambda m: m.time // (12 * HOUR)
    else:
        slot, names, value = "weekday", locale.days[use][width], lambda m: weekday(m.days)
    numbers = {name: number for number, name in names.items()}
    regex = "|".join(map(re.escape, sorted(numbers, key=len, reverse=True)))
    return Part(regex, slot, numbers.__getitem__, lambda m: str(names[value(m)]))


def _zone_part(letter: str, count: int) -> Part:
    if letter == "V" and count == 2:
        return ANY_ZONE
    if letter == "z" and count <= 3:
        return ANY_ZONE._replace(read=_abbreviated_zone, show=lambda m: m.zone.abbreviation(m.instant))
    if letter == "z" and count == 4:
        raise Unsupported("The date pattern [zzzz]")
    if (letter, count) in (("O", 1), ("O", 4), ("Z", 4)):
        return Part(
            "GMT(?:[+-][0-9]{1,2}(?::[0-9]{2})?)?", "zone", _gmt_zone, lambda m: _gmt_text(m.offset, count)
        )
    if letter in "VOz" or count > 5:
        raise ValueError(f"Wrong number of pattern letters: {letter}")
    if letter == "Z":
        letter, count = ("X", 5) if count == 5 else ("x", 2)

    def show(moment: Moment) -> str:
        if letter == "X" and not moment.offset:
            return "Z"
        text = offset_text(moment.offset, ":" if count in (3, 5) else "")
        return text[:5].removesuffix("00") if count == 1 else text[: count + 3] if count < 4 else text

    return Part(("Z|" if letter == "X" else "") + "[+-][0-9]{2}" + _OFFSETS[count], "zone", parse_zone, show)


def _gmt_zone(text: str) -> Zone:
    return parse_zone(re.sub("(?<=[+-])(?=[0-9]:)", "0", text))


def _gmt_text(offset: int, count: int) -> str:
    text = offset_text(offset) if offset else ""
    return "GMT" + (text if count == 4 else re.sub("(?<=[+-])0|:00$", "", text))


_ABBREVIATIONS = {
    "America/New_York": "EST EDT",
    "America/Chicago": "CST CDT",
    "America/Denver": "MST MDT",
    "America/Los_Angeles": "PST PDT",
    "Europe/Paris": "CET CEST",
    "Europe/Athens": "EET EEST",
    "Europe/London": "BST",
    "Asia/Tokyo": "JST",
}


def _abbreviated_zone(text: str) -> Zone:
    return parse_zone(next((zone for zone, names in _ABBREVIATIONS.items() if text in names.split()), text))
