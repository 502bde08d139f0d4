"""The syntax of `simple_query_string`. It has no errors: what fits nowhere is passed over."""

from __future__ import annotations

import re
from enum import IntFlag, auto
from functools import cache
from typing import NamedTuple

from esplan.grammar.faults import did_you_mean
from esplan.grammar.query_string import MAX_DEPTH, Text
from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import PYTHON_STEP, spend


class Syntax(IntFlag):
    """The operators that are switched on."""

    AND = auto()
    NOT = auto()
    OR = auto()
    PREFIX = auto()
    PHRASE = auto()
    PRECEDENCE = auto()
    ESCAPE = auto()
    WHITESPACE = auto()
    FUZZY = auto()
    NEAR = auto()
    SLOP = NEAR
    NONE = 0
    ALL = 2**10 - 1


class Item(NamedTuple):
    """`operator` is the `+` or `|` before it. A value of None is an empty phrase or group."""

    value: Text | tuple[Item, ...] | None
    operator: str | None = None
    negated: bool = False


_SEPARATORS = {
    Syntax.PHRASE: '"',
    Syntax.OR: "|",
    Syntax.AND: "+",
    Syntax.PRECEDENCE: "()",
    Syntax.WHITESPACE: " \t\n\r",
}


def parse_syntax(flags: str) -> Syntax:
    """From `OR|AND|PREFIX`, or from the flags' sum."""
    if re.fullmatch(r"-?\d{1,9}", flags):
        return Syntax(int(flags) & Syntax.ALL.value)
    syntax = Syntax.NONE if flags else Syntax.ALL
    for name in filter(None, flags.upper().split("|")):
        if name not in Syntax.__members__:
            reason = f"Unknown simple_query_string flag [{name}]"
            raise EsplanError(reason, help=did_you_mean(name, Syntax.__members__))
        if name in ("ALL", "NONE"):
            return Syntax[name]
        syntax |= Syntax[name]
    return syntax


def parse_simple_query_string(text: str, syntax: Syntax) -> tuple[Item, ...]:
    spend(len(text) * PYTHON_STEP)
    return _Reader(text, _patterns(syntax)).items(0, len(text), 0)


class _Patterns(NamedTuple):
    separators: str
    negation: str | None
    escape: re.Pattern[str]
    bracket: re.Pattern[str]
    phrase: re.Pattern[str]
    word: re.Pattern[str]
    prefixes: bool


@cache
def _patterns(syntax: Syntax) -> _Patterns:
    never = "(?!)"
    separators = "".join(characters for flag, characters in _SEPARATORS.items() if flag in syntax)
    escape = r"\\(?:.|\Z)" if Syntax.ESCAPE in syntax else never
    plain = f"[^{re.escape(separators)}]" if separators else "."
    fuzzy, near = ("~" if flag in syntax else never for flag in (Syntax.FUZZY, Syntax.NEAR))
    phrase = f'"(?P<text>(?:{escape}|[^"])*+)"(?:{near}\\Z|{near}(?P<tilde>{plain}*))?'
    word = f"(?P<text>(?:{escape}|{plain})(?:{escape}|(?!{fuzzy}){plain})*+)(?:{fuzzy}(?P<tilde>{plain}*))?"
    compiled = [re.compile(pattern, re.DOTALL) for pattern in (escape, f"{escape}|[()]", phrase, word)]
    negation = "-" if Syntax.NOT in syntax else None
    return _Patterns(
        separators, negation, compiled[0], compiled[1], compiled[2], compiled[3], Syntax.PREFIX in syntax
    )


class _Reader:
    def __init__(self, text: str, patterns: _Patterns) -> None:
        self.text, self.patterns = text, patterns
        self.closing: dict[int, int] = {}
        opened: list[int] = []
        for found in patterns.bracket.finditer(text):
            if found[0] == "(":
                opened.append(found.start())
            elif found[0] == ")" and opened:
                self.closing[opened.pop()] = found.start()

    def items(self, index: int, end: int, depth: int) -> tuple[Item, ...]:
        if depth > MAX_DEPTH:
            raise EsplanError(f"groups are nested more than {MAX_DEPTH} deep", code="too-deep", offset=index)
        items: list[Item] = []
        operator, negated = None, False
        while index < end:
            character = self.text[index]
            if character == self.patterns.negation:
                index, negated = index + 1, not negated
                continue
            if found := self._value(index, end, depth):
                value, index = found
                items.append(Item(value, operator, negated))
                operator = None
            else:
                operator = operator or (character if character in "+|" else None)
                index += 1
            negated = False
        return tuple(items)

    def _value(self, index: int, end: int, depth: int) -> tuple[Text | tuple[Item, ...] | None, int] | None:
        """The word, phrase or group that starts at `index`, and where it ends."""
        character, patterns = self.text[index], self.patterns
        if character not in patterns.separators:
            found = patterns.word.match(self.text, index, end)
            return (self._word(found), found.end()) if found else None
        if character == "(" and (closing := self.closing.get(index, end)) < end:
            return self.items(index + 1, closing, depth + 1) if closing > index + 1 else None, closing + 1
        if character == '"' and (found := patterns.phrase.match(self.text, index, end)):
            text = self._unescape(found["text"])
            return Text("phrase", text, found["tilde"]) if text else None, found.end()
        return None

    def _word(self, found: re.Match[str]) -> Text:
        raw, text = found["text"], self._unescape(found["text"])
        starred = len(text) > 1 and self.patterns.escape.sub("_", raw).endswith("*")
        if starred and self.patterns.prefixes and found["tilde"] is None:
            return Text("prefix", text[:-1])
        return Text("term", text, found["tilde"])

    def _unescape(self, text: str) -> str:
        return self.patterns.escape.sub(lambda found: found[0][1:], text)
