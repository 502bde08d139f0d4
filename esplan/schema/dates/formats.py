"""The `format` of a date: named formats and patterns, joined by `||`."""

from __future__ import annotations

import re
from functools import lru_cache

from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.dates.civil import NANOS_PER_MILLI
from esplan.schema.dates.patterns import Pattern
from esplan.schema.dates.zones import UTC, Zone

DEFAULT_FORMAT = "strict_date_optional_time||epoch_millis"
DEFAULT_NANOS_FORMAT = "strict_date_optional_time_nanos||epoch_millis"
_LIMIT = 2**63 * NANOS_PER_MILLI

_CLOCK, _BASIC_CLOCK = "HH:mm:ss", "HHmmss"
_DATES = {"date": "uuuu-MM-dd", "ordinal_date": "uuuu-DDD", "week_date": "YYYY-'W'ww-e"}
_BASIC_DATES = {"basic_date": "uuuuMMdd", "basic_ordinal_date": "uuuuDDD", "basic_week_date": "YYYY'W'wwe"}


def _with_time(name: str, before: str, clock: str) -> dict[str, str]:
    return {name: f"{before}{clock}.SSSXXX", f"{name}_no_millis": f"{before}{clock}XXX"}


def _printed_forms() -> dict[str, str]:
    """How each named format prints. What it reads follows from that."""
    clocks = {
        "hour": "HH",
        "hour_minute": "HH:mm",
        "hour_minute_second": _CLOCK,
        "hour_minute_second_millis": f"{_CLOCK}.SSS",
        "hour_minute_second_fraction": f"{_CLOCK}.SSS",
    }
    forms = {**_DATES, **_BASIC_DATES, **clocks}
    forms |= {f"date_{name}": f"uuuu-MM-dd'T'{clock}" for name, clock in clocks.items()}
    for dates, clock, prefix in ((_DATES, _CLOCK, ""), (_BASIC_DATES, _BASIC_CLOCK, "basic_")):
        for name, date in dates.items():
            forms |= _with_time(f"{name}_time", f"{date}'T'", clock)
        forms |= _with_time(f"{prefix}time", "", clock) | _with_time(f"{prefix}t_time", "'T'", clock)
    forms |= {
        "year": "uuuu",
        "year_month": "uuuu-MM",
        "year_month_day": "uuuu-MM-dd",
        "weekyear": "YYYY",
        "weekyear_week": "YYYY-'W'ww",
        "weekyear_week_day": "YYYY-'W'ww-e",
        "date_optional_time": "uuuu-MM-dd'T'HH:mm:ss.SSSXXX",
        "ordinal_date_time": "uuuu-DDD'T'HH:mm:ss.{nanos}XXX",
        "strict_date_time": "uuuu-MM-dd'T'HH:mm:ss.{nanos}XXX",
        "strict_date_optional_time_nanos": "uuuu-MM-dd'T'HH:mm:ss.{nanos}XXX",
    }
    has_strict_twin = [name for name in forms if not re.match("strict|basic(?!_week)", name)]
    return {f"strict_{name}": forms[name] for name in has_strict_twin} | forms


_PRINTED = _printed_forms()
_OPTIONAL_TIME = "uuuu[-MM[-dd]]['T'[HH[:mm[:ss[{point}{fraction}]]][{zone}]]]"
_READ_AS = {  # These read more than they print.
    "date": "uuuu[-MM[-dd]]",
    "strict_year_month_day": "uuuu[-MM[-dd]]",
    "date_time": "uuuu-MM-dd'T'HH:mm[:ss.SSS]XXX",
    "strict_date_time": "uuuu-MM-dd'T'HH:mm:ss[.SSS]XXX",
    "date_time_no_millis": "uuuu-MM-dd'T'HH:mm[:ss][XXX]",
}


def _read_form(name: str) -> str:
    form = _OPTIONAL_TIME if "optional" in name else _READ_AS.get(name, _PRINTED[name])
    form = form.replace("XXX", "{zone}").replace("{nanos}", "{fraction}")
    if name.startswith("strict"):
        return form.replace("SSS", "{fraction}")
    form = form.replace("SSS", "{millis}" if name.endswith("second_millis") else "{fraction}")
    return form if name.startswith("basic") else re.sub(r"([uYMdDwHms])\1+", r"\1", form)


class Epoch:
    """A count of seconds or milliseconds, which may have a fraction."""

    def __init__(self, digits: int) -> None:
        self._digits, self._unit = digits, 10**digits
        self._match = re.compile(rf"(-?)([0-9]{{1,19}})(?:\.([0-9]{{0,{digits}}}))?").fullmatch

    def format(self, nanos: int, zone: Zone) -> str:
        whole, fraction = divmod(abs(nanos), self._unit)
        return f"{'-' * (nanos < 0)}{whole}.{fraction:0{self._digits}}".rstrip("0").rstrip(".")

    def parse(self, text: str, zone: Zone, round_up: bool) -> int | None:
        if (found := self._match(text)) is None:
            return None
        sign, whole, fraction = found.groups("")
        nanos = int(sign + whole + fraction.ljust(self._digits, "0"))
        return int(nanos + self._unit - 1) if round_up and not fraction else nanos


def _compile(name: str, locale: str) -> tuple[Pattern | Epoch, Pattern | Epoch]:
    """What reads the format and what prints it."""
    if name in ("epoch_millis", "epoch_second"):
        epoch = Epoch(6 if name == "epoch_millis" else 9)
        return epoch, epoch
    name = "strict_date_optional_time" if name == "iso8601" else name
    if name in _PRINTED:
        return Pattern(_read_form(name), None), Pattern(_PRINTED[name], None)
    if not name:
        raise ValueError("Cannot have empty element in multi date format pattern")
    pattern = Pattern(name.removeprefix("8"), locale)
    return pattern, pattern


class DateFormat:
    """Reads with the first alternative that fits, and prints with the first. Times are nanoseconds."""

    def __init__(self, pattern: str, locale: str) -> None:
        self.pattern, self.locale = pattern, locale
        self._key = (pattern, locale)
        names = pattern.split("||")
        try:
            compiled = [_compile(name, locale) for name in names]
        except Unsupported:
            raise
        except ValueError as fault:
            raise EsplanError(f"Invalid format: [{pattern}]: {fault}", code="bad-date-format") from None
        self._readers = [reader for reader, _ in compiled]
        self._printer = compiled[0][1]
        self.reads_iso = "optional_time" in names[0] or names[0] == "iso8601"
        self.reads_epoch_millis = pattern in ("epoch_millis", DEFAULT_FORMAT, DEFAULT_NANOS_FORMAT)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DateFormat) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return f"DateFormat({self.pattern!r})"

    def format(self, nanos: int, zone: Zone = UTC) -> str:
        return self._printer.format(nanos, zone)

    def reads(self, text: str) -> bool:
        return any(reader.parse(text, UTC, False) is not None for reader in self._readers)

    def parse(self, text: str, zone: Zone = UTC, round_up: bool = False) -> int:
        """`zone` applies if the text names none. `round_up` fills a missing time with its greatest."""
        for reader in self._readers:
            nanos = reader.parse(text, zone, round_up)
            if nanos is not None and -_LIMIT <= nanos < _LIMIT:
                return nanos
        if not text:
            raise EsplanError("cannot parse empty datetime", code="bad-date")
        cause = EsplanError("Failed to parse with all enclosed parsers", "date_time_parse_exception")
        reason = f"failed to parse date field [{text}] with format [{self.pattern}]"
        raise EsplanError(reason, code="bad-date", caused_by=cause)


@lru_cache(maxsize=256)
def date_format(pattern: str = DEFAULT_FORMAT, locale: str | None = None) -> DateFormat:
    return DateFormat(pattern, locale or "en")
