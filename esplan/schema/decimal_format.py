"""Java's DecimalFormat patterns, such as `#,##0.00` and `0.0%`."""

import math
import re
from dataclasses import dataclass
from decimal import ROUND_HALF_EVEN, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

from esplan.runtime.errors import EsplanError

MAX_PATTERN = 300
_AFFIX = r"(?:'[^']*'|[^#0,.;'])*"
_SIDE = re.compile(rf"({_AFFIX})(?:([#,]*[0,]*)(?:(\.)(0*)(#*))?(?:E(0+))?)({_AFFIX})")
_EXACT = Context(prec=4 * MAX_PATTERN, rounding=ROUND_HALF_EVEN)


class _Layout(NamedTuple):
    positive: tuple[str, str]  # prefix and suffix
    negative: tuple[str, str]
    multiplier: int
    min_whole: int
    max_whole: int
    grouping: int
    min_fraction: int
    max_fraction: int
    always_point: bool
    exponent_digits: int


@dataclass(frozen=True, slots=True)
class DecimalFormat:
    pattern: str

    def __post_init__(self) -> None:
        _layout(self.pattern)

    def format(self, value: float) -> str:
        layout = _layout(self.pattern)
        if math.isnan(value):
            return "NaN"
        prefix, suffix = layout.negative if math.copysign(1, value) < 0 else layout.positive
        size = abs(value) * layout.multiplier
        if math.isinf(size):
            return f"{prefix}∞{suffix}"
        digits = (
            _scientific(size, layout) if layout.exponent_digits else _fixed(_decimal(size, layout), layout)
        )
        return prefix + digits + suffix

    def parse(self, text: str) -> float:
        layout = _layout(self.pattern)
        for sign, (prefix, _) in ((-1, layout.negative), (1, layout.positive)):
            found = re.match(re.escape(prefix) + r"((?:[0-9][0-9,]*\.?[0-9]*|\.[0-9]+)(?:E-?[0-9]+)?)", text)
            if found and (sign > 0 or layout.negative[0] != layout.positive[0]):
                return sign * float(found[1].replace(",", "")) / layout.multiplier
        raise EsplanError(f"Cannot parse the value [{text}] using the pattern [{self.pattern}]")


def _decimal(size: float, layout: _Layout) -> Decimal:
    """Java prints the shortest digits, but rounds by the exact value."""
    shortest = Decimal(repr(size))
    return shortest if -int(shortest.as_tuple().exponent) <= layout.max_fraction else Decimal(size)


def _fixed(size: Decimal, layout: _Layout) -> str:
    rounded = _EXACT.quantize(size, Decimal(1).scaleb(-layout.max_fraction))
    whole, _, fraction = f"{rounded:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(layout.min_fraction, "0")
    whole = whole.lstrip("0").zfill(layout.min_whole) or ("" if fraction else "0")
    if layout.grouping:
        whole = re.sub(rf"\B(?=(?:.{{{layout.grouping}}})+$)", ",", whole)
    return whole + ("." + fraction if fraction or layout.always_point else "")


def _scientific(size: float, layout: _Layout) -> str:
    precision = Context(prec=max(layout.max_whole + layout.max_fraction, 1), rounding=ROUND_HALF_EVEN)
    rounded = precision.create_decimal(Decimal(size))
    if not rounded:
        exponent = 0
    elif layout.max_whole > max(layout.min_whole, 1):  # Engineering notation.
        exponent = rounded.adjusted() // layout.max_whole * layout.max_whole
        layout = layout._replace(max_fraction=precision.prec)
    else:
        exponent = rounded.adjusted() + 1 - layout.min_whole
    mantissa = _fixed(rounded.scaleb(-exponent), layout._replace(grouping=0))
    return f"{mantissa}E{'-' * (exponent < 0)}{abs(exponent):0{layout.exponent_digits}}"


def _unquote(affix: str) -> str:
    return re.sub("'([^']*)'", lambda quoted: quoted[1] or "'", affix)


@lru_cache(maxsize=128)
def _layout(pattern: str) -> _Layout:
    first = _SIDE.match(pattern) if len(pattern) <= MAX_PATTERN else None
    rest = pattern[first.end() :] if first else ""
    second = _SIDE.fullmatch(rest[1:]) if rest[:1] == ";" and rest[1:] else None
    if first is None or (rest not in ("", ";") and second is None):
        raise EsplanError(f'Malformed pattern "{pattern}"', code="bad-number-format")
    prefix, whole, point, zeros, hashes, exponent, suffix = first.groups("")
    bare = re.sub("'[^']*'", "", prefix + suffix)
    if point and "0" not in whole + zeros:  # Java reads `#.#` as `0.#`, and `.#` as `.0`.
        whole, zeros, hashes = (whole[:-1] + "0", "", hashes) if whole else ("", "0", hashes[1:])
    positive = (_unquote(prefix), _unquote(suffix))
    return _Layout(
        positive,
        (_unquote(second[1]), _unquote(second[7])) if second else ("-" + positive[0], positive[1]),
        multiplier=100 if "%" in bare else 1000 if "‰" in bare else 1,
        min_whole=whole.count("0"),
        max_whole=len(whole.replace(",", "")),
        grouping=len(whole.rpartition(",")[2]) if "," in whole else 0,
        min_fraction=len(zeros),
        max_fraction=len(zeros + hashes),
        always_point=bool(point and not zeros + hashes),
        exponent_digits=len(exponent),
    )
