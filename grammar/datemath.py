"""The arithmetic of a date, as steps."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from esplan.runtime.errors import EsplanError

if TYPE_CHECKING:
    from lark import Lark

UNITS = {
    "y": "year",
    "M": "month",
    "w": "week",
    "d": "day",
    "h": "hour",
    "H": "hour",
    "m": "minute",
    "s": "second",
}


class Step(NamedTuple):
    unit: str
    amount: int | None  # None rounds to the unit.


@lru_cache(maxsize=512)
def parse_steps(math: str, offset: int = 0) -> tuple[Step, ...]:
    """`offset` is where `math` starts in the user's string."""
    from lark.exceptions import UnexpectedToken

    try:
        tree = _parser().parse(math)
    except UnexpectedToken as fault:
        if fault.token.type == "$END":
            raise _fault(f"truncated date math [{math}]", offset + len(math)) from None
        what = f"unit [{fault.token}]" if "UNIT" in fault.expected else "operator"
        raise _fault(f"{what} not supported for date math [{math}]", offset + fault.token.start_pos) from None
    return tuple(_step(node, math, offset) for node in tree.children)


def _step(node: Any, math: str, offset: int) -> Step:
    *sign, digits, unit = node.children
    if unit not in UNITS:
        help = f"the units are {', '.join(UNITS)}"
        raise _fault(f"unit [{unit}] not supported for date math [{math}]", offset + unit.start_pos, help)
    if digits and (len(digits) > 10 or int(digits) >= 2**31):
        raise _fault(f"number [{digits}] is too large for date math [{math}]", offset + digits.start_pos)
    amount = int(digits or 1)
    if node.data == "shift":
        return Step(UNITS[unit], -amount if sign == ["-"] else amount)
    if amount != 1:
        raise _fault(
            f"rounding `/` can only be used on single unit types [{math}]", offset + digits.start_pos
        )
    return Step(UNITS[unit], None)


def _fault(reason: str, offset: int, help: str | None = None) -> EsplanError:
    return EsplanError(reason, "parse_exception", code="bad-date-math", offset=offset, help=help)


@cache
def _parser() -> Lark:
    from lark import Lark

    return Lark.open("datemath.lark", rel_to=__file__, parser="lalr", lexer="basic")
