"""Lucene's regular expressions."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from esplan.grammar.automata import expressions as ex
from esplan.grammar.automata.automaton import Automaton
from esplan.grammar.automata.determinize import DEFAULT_MAX_STATES, determinize
from esplan.grammar.automata.expressions import Expression, OneOf
from esplan.grammar.base import INT_MAX
from esplan.runtime.errors import EsplanError

if TYPE_CHECKING:
    from lark import Lark, Token, Tree
    from lark.exceptions import UnexpectedToken
    from lark.lexer import TerminalDef

# The bits of Lucene's RegExp, which `flags_value` gives as a number.
FLAGS = {"INTERSECTION": 0x1, "COMPLEMENT": 0x10002, "EMPTY": 0x4, "ANYSTRING": 0x8, "INTERVAL": 0x20}
ALL_FLAGS = 0x100FF

_DIGIT = ex.between("0", "9")
_NAMED_CLASSES = {
    "d": _DIGIT,
    "s": ex.any_of(map(ex.character, " \t\n\r")),
    "w": ex.any_of((_DIGIT, ex.between("a", "z"), ex.between("A", "Z"), ex.character("_"))),
}
_QUANTIFIERS = {"?": (0, 1), "*": (0, None), "+": (1, None)}


def parse_flags(names: str | None) -> int:
    """The bits for a text such as `COMPLEMENT|INTERVAL`. No text means all."""
    if not names:
        return ALL_FLAGS
    known, flags = {**FLAGS, "ALL": ALL_FLAGS, "NONE": 0, "": 0}, 0
    for name in names.split("|"):
        if name.upper() not in known:
            raise EsplanError(f"Unknown regexp flag [{name}]", help=f"use ALL, NONE or {', '.join(FLAGS)}")
        flags |= known[name.upper()]
    return flags


@lru_cache(maxsize=64)
def regexp_automaton(
    pattern: str, flags: int = ALL_FLAGS, case_insensitive: bool = False, max_states: int = DEFAULT_MAX_STATES
) -> Automaton:
    """The automaton that accepts the whole strings which `pattern` matches."""
    from lark.exceptions import UnexpectedToken

    disabled = frozenset(name for name, bits in FLAGS.items() if not flags & bits)
    try:
        tree = _parser(disabled).parse(pattern)
    except UnexpectedToken as fault:
        raise _syntax_error(pattern, fault) from None
    return determinize(_Meaning(case_insensitive).of(tree), max_states)


@cache
def _parser(disabled: frozenset[str]) -> Lark:
    from lark import Lark
    from lark.lexer import PatternRE

    def disable(terminal: TerminalDef) -> None:
        if terminal.name.lstrip("_") in disabled:
            terminal.pattern = PatternRE(r"[^\s\S]")

    return Lark.open("regexp.lark", rel_to=__file__, parser="lalr", edit_terminals=disable)


def _fault(reason: str, offset: int) -> EsplanError:
    return EsplanError(reason, code="bad-regexp", offset=offset)


def _expected(what: str, offset: int) -> EsplanError:
    return _fault(f"{what} at position {offset}", offset)


def _syntax_error(pattern: str, fault: UnexpectedToken) -> EsplanError:
    if fault.token.type != "$END":
        return _expected("end-of-string expected", fault.token.start_pos or 0)
    if "RSQB" in fault.expected:
        return _expected("expected ']'", len(pattern))
    if "RPAR" in fault.expected:
        return _expected("expected ')'", len(pattern))
    return _fault("unexpected end-of-string", len(pattern))


def _start(token: Token) -> int:
    return token.start_pos or 0


def _inside(token: Token, closing: str) -> str:
    if len(token) < 2 or not token.endswith(closing):
        raise _expected(f"expected '{closing}'", _start(token) + len(token))
    return token[1:-1]


def _number(digits: str, token: Token) -> int:
    if len(digits.lstrip("0")) > 10 or int(digits[-10:]) > INT_MAX:
        raise _fault(f'For input string: "{digits}"', _start(token))
    return int(digits[-10:])


class _Meaning:
    """One method for each rule of the grammar."""

    def __init__(self, case_insensitive: bool) -> None:
        self.case_insensitive = case_insensitive

    def of(self, tree: Tree[Token]) -> Expression:
        meanings: dict[int, Expression] = {}
        for node in tree.iter_subtrees():
            parts = (meanings.get(id(child), child) for child in node.children)
            meanings[id(node)] = getattr(self, node.data)(*parts)
        return meanings[id(tree)]

    def chain(self, *parts: Expression) -> Expression:
        return ex.Chain(parts)

    start = chain

    def choice(self, *options: Expression) -> Expression:
        return ex.Choice(options)

    def intersection(self, *parts: Expression) -> Expression:
        return ex.intersection(parts)

    def complement(self, inner: Expression) -> Expression:
        return ex.Complement(inner)

    def repeat(self, inner: Expression, quantifier: Token) -> Expression:
        return ex.Repeat(inner, *_QUANTIFIERS[str(quantifier)])

    def counted(self, inner: Expression, bounds: Token) -> Expression:
        if not bounds[1:2].isdigit():
            raise _expected("integer expected", _start(bounds) + 1)
        first, comma, last = _inside(bounds, "}").partition(",")
        least = _number(first, bounds)
        most = _number(last, bounds) if last else None if comma else least
        if most is not None and least > most:
            raise _fault(f"invalid repetition range(out of order): {least}..{most}", _start(bounds))
        return ex.Repeat(inner, least, most)

    def members(self, *members: OneOf) -> OneOf:
        return ex.any_of(members)

    def other_than(self, *members: OneOf) -> OneOf:
        return ex.none_of(ex.any_of(members))

    def span(self, first: Token, last: Token) -> OneOf:
        if first[-1] > last[-1]:
            reason = f"invalid range: from ({ord(first[-1])}) cannot be > to ({ord(last[-1])})"
            raise _fault(reason, _start(first))
        return self.character(first) if first == last else ex.between(first[-1], last[-1])

    def any_character(self) -> Expression:
        return ex.ANY_CHARACTER

    def any_string(self) -> Expression:
        return ex.ANY_STRING

    def quoted(self, token: Token) -> Expression:
        return ex.literal(_inside(token, '"'), self.case_insensitive)

    def interval(self, token: Token) -> Expression:
        text = _inside(token, ">")
        if "-" not in text:
            raise _fault(f"'{text}' not found", _start(token))
        if not (found := re.fullmatch(r"([0-9]+)-([0-9]+)", text)):
            raise _expected("interval syntax error", _start(token) + len(token) - 1)
        first, last = found.groups()
        low, high = sorted((_number(first, token), _number(last, token)))
        return ex.decimal_interval(low, high, len(first) if len(first) == len(last) else 0)

    def character(self, token: Token) -> OneOf:
        letter = token[-1]
        if token == "\\":
            raise _fault("unexpected end-of-string", _start(token) + 1)
        if len(token) == 1 or not (letter.isascii() and letter.isalpha()):
            return ex.character(letter, self.case_insensitive)
        if (named := _NAMED_CLASSES.get(letter.lower())) is None:
            raise _fault(f"invalid character class \\{ord(letter)}", _start(token))
        return ex.none_of(named) if letter.isupper() else named
