"""Dates with arithmetic, such as `now-1d/d` and `2024-01-31||+1M`."""

from esplan.grammar.datemath import Step, parse_steps
from esplan.runtime.errors import EsplanError
from esplan.schema.dates.civil import DAY, NANOS_PER_MILLI, add_months
from esplan.schema.dates.formats import DateFormat
from esplan.schema.dates.rounding import MONTHS, UNITS, Rounding
from esplan.schema.dates.zones import UTC, Zone


def resolve(text: str, format: DateFormat, zone: Zone = UTC, now: int = 0, round_up: bool = False) -> int:
    """The instant in nanoseconds. `now` is in milliseconds."""
    if text.startswith("now"):
        nanos, math = now * NANOS_PER_MILLI, text[3:]
    else:
        anchor, has_math, math = text.partition("||")
        nanos = _parse(anchor, format, zone, round_up and not has_math)
    if not math:
        return nanos
    millis, below = divmod(nanos, NANOS_PER_MILLI)
    for step in parse_steps(math, offset=len(text) - len(math)):
        if step.amount is None:
            millis, below = _round(millis, step, zone, round_up), 0
        else:
            millis = _add(millis, step.amount, step.unit, zone)
    if not -(2**63) <= millis < 2**63:
        raise EsplanError(f"date math [{text}] is out of range", "parse_exception", code="bad-date")
    return millis * NANOS_PER_MILLI + below


def _parse(text: str, format: DateFormat, zone: Zone, round_up: bool) -> int:
    try:
        return format.parse(text, zone, round_up)
    except EsplanError as fault:
        reason = f"failed to parse date field [{text}] with format [{format.pattern}]: [{fault.reason}]"
        raise EsplanError(reason, "parse_exception", code="bad-date", caused_by=fault) from None


def _round(millis: int, step: Step, zone: Zone, round_up: bool) -> int:
    rounding = Rounding(step.unit, zone)
    return rounding.next(millis) - 1 if round_up else rounding.round(millis)


def _add(millis: int, amount: int, unit: str, zone: Zone) -> int:
    """Days and longer units keep the time on the clock, whatever the zone does meanwhile."""
    if UNITS[unit] < DAY:
        return millis + amount * UNITS[unit]
    offset = zone.offset(millis)
    local = millis + offset
    moved = add_months(local, amount * MONTHS[unit]) if unit in MONTHS else local + amount * UNITS[unit]
    return zone.instant(moved, offset)
