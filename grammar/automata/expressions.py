"""Regular languages, as the syntaxes of patterns describe them."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

CODE_POINTS = sys.maxunicode + 1
Ranges: TypeAlias = tuple[tuple[int, int], ...]  # of code points, with the end excluded


@dataclass(frozen=True, slots=True)
class OneOf:
    """One character."""

    ranges: Ranges


@dataclass(frozen=True, slots=True)
class Chain:
    parts: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Choice:
    options: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Repeat:
    inner: Expression
    least: int
    most: int | None


@dataclass(frozen=True, slots=True)
class Complement:
    inner: Expression


Expression: TypeAlias = OneOf | Chain | Choice | Repeat | Complement

NOTHING = Choice(())
ANY_CHARACTER = OneOf(((0, CODE_POINTS),))
ANY_STRING = Repeat(ANY_CHARACTER, 0, None)


def between(first: str, last: str) -> OneOf:
    return OneOf(((ord(first), ord(last) + 1),))


def any_of(sets: Iterable[OneOf]) -> OneOf:
    return OneOf(tuple(span for one in sets for span in one.ranges))


def none_of(excluded: OneOf) -> OneOf:
    gaps, start = [], 0
    for low, high in (*sorted(excluded.ranges), (CODE_POINTS, CODE_POINTS)):
        if start < low:
            gaps.append((start, low))
        start = max(start, high)
    return OneOf(tuple(gaps))


def character(letter: str, case_insensitive: bool = False) -> OneOf:
    """As in Elasticsearch, only ASCII letters have another case."""
    if case_insensitive and letter.isascii():
        return any_of(between(form, form) for form in {letter.lower(), letter.upper()})
    return between(letter, letter)


def literal(text: str, case_insensitive: bool = False) -> Chain:
    return Chain(tuple(character(letter, case_insensitive) for letter in text))


def intersection(parts: Iterable[Expression]) -> Expression:
    return Complement(Choice(tuple(Complement(part) for part in parts)))


def decimal_interval(low: int, high: int, width: int) -> Expression:
    """The numbers from `low` to `high`, padded to `width` digits, or with any padding if that is 0."""
    if width:
        return _digits_between(f"{low:0{width}}", f"{high:0{width}}")
    by_length = (
        _digits_between(
            str(max(low, 10 ** (length - 1) if length > 1 else 0)), str(min(high, 10**length - 1))
        )
        for length in range(len(str(low)), len(str(high)) + 1)
    )
    return Chain((Repeat(character("0"), 0, None), Choice(tuple(by_length))))


def _digits_between(low: str, high: str) -> Expression:
    """Requires strings of one length, with low <= high."""
    rest = len(low) - 1
    if low == "0" * len(low) and high == "9" * len(low):
        return Repeat(between("0", "9"), len(low), len(low))
    if low[0] == high[0]:
        return Chain((character(low[0]), _digits_between(low[1:], high[1:])))
    inner_digits = OneOf(((ord(low[0]) + 1, ord(high[0])),))
    return Choice(
        (
            _digits_between(low, low[0] + "9" * rest),
            Chain((inner_digits, Repeat(between("0", "9"), rest, rest))),
            _digits_between(high[0] + "0" * rest, high),
        )
    )
