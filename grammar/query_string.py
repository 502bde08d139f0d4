"""The syntax of `query_string`, parsed into clauses that keep their offsets."""

from __future__ import annotations

import re
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import PYTHON_STEP, spend

if TYPE_CHECKING:
    from lark import Lark, Token, UnexpectedInput

MAX_DEPTH = 50
MAX_LENGTH = 1_000_000

_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_RESERVED = re.compile(r'[\\+\-!():^\[\]"{}~*?|&/]')
_WORD = re.compile(r"\w{1,20}")
_IN_RANGE = {"_TO", "BOUND", "RANGE_CLOSE"}
_UNCLOSED = {'"': "this quote is never closed", "/": "this starts a regular expression that is never closed"}

TextKind: TypeAlias = Literal["term", "sign", "prefix", "wildcard", "regexp", "phrase"]


class Text(NamedTuple):
    """Escapes are resolved, but for a wildcard or a regexp. `tilde` is what follows a `~`."""

    kind: TextKind
    text: str
    tilde: str | None = None


class Between(NamedTuple):
    low: str | None
    high: str | None
    include_low: bool = True
    include_high: bool = True


class Group(NamedTuple):
    clauses: tuple[Clause, ...]
    depth: int


class Clause(NamedTuple):
    value: Text | Between | Group
    offset: int
    boost: float | None = None
    field: str | None = None
    modifier: Literal["+", "-"] | None = None
    conjunction: Literal["AND", "OR"] | None = None
    """What stands between it and the clause before."""


def parse_query_string(text: str) -> Group:
    """Raises EsplanError with the `offset` of the fault."""
    from lark import UnexpectedInput

    if len(text) > MAX_LENGTH:
        raise _fault(f"it is longer than {MAX_LENGTH} characters", MAX_LENGTH)
    spend(len(text) * 5 * PYTHON_STEP)
    try:
        parsed: Any = _parser().parse(text)
    except UnexpectedInput as error:
        raise _unexpected(error, text) from None
    group: Group = parsed
    return group


def escape(text: str) -> str:
    return _RESERVED.sub(r"\\\g<0>", text)


def _unescape(text: str) -> str:
    plain = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else found[2], text)
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Joins escaped pairs.


def _fault(reason: str, offset: int | None, help: str | None = None) -> EsplanError:
    return EsplanError(reason, "parse_exception", code="query-syntax", offset=offset, help=help)


def _unexpected(error: UnexpectedInput, text: str) -> EsplanError:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        help = "finish the last clause, and close every bracket"
        return _fault('Encountered "<EOF>"', len(text.rstrip()), help)
    offset = error.pos_in_stream or 0
    found = word[0] if (word := _WORD.match(text, offset)) else text[offset]
    if (getattr(error, "allowed", None) or getattr(error, "expected", set())) & _IN_RANGE:
        return _fault(
            f'Encountered "{found}"', offset, "a range is written `[1 TO 5]`, with `*` for an open end"
        )
    help = _UNCLOSED.get(found, "it cannot stand here")
    return _fault(f'Encountered "{found}"', offset, f"{help}; a backslash makes a special character plain")


class _Builder:
    """A method for each rule of the grammar."""

    def start(self, parts: list[Group]) -> Group:
        return parts[0]

    def clauses(self, clauses: list[Clause]) -> Group:
        depth = 1 + max((c.value.depth for c in clauses if isinstance(c.value, Group)), default=0)
        if depth > MAX_DEPTH:
            raise _fault(f"groups are nested more than {MAX_DEPTH} deep", clauses[0].offset)
        return Group(tuple(clauses), depth)

    def joined(self, parts: tuple[Token, Clause]) -> Clause:
        conjunction, clause = parts
        return clause._replace(conjunction="AND" if conjunction in ("AND", "&&") else "OR")

    def clause(self, parts: tuple[Token | None, Clause]) -> Clause:
        modifier, clause = parts
        return clause._replace(modifier="+" if modifier == "+" else "-") if modifier else clause

    def fielded(self, parts: tuple[Token, Clause]) -> Clause:
        field, clause = parts
        if field != "*" and _kind_of_word(field) != "term":
            help = "escape the wildcard in a field's name, as in `book.\\*:word`"
            raise _fault('Encountered ":"', field.end_pos, help)
        return clause._replace(field=_unescape(field), offset=field.start_pos or 0)

    def text(self, parts: tuple[Token, dict[str, str]]) -> Clause:
        token, suffix = parts
        kind: TextKind
        if token.type == "QUOTED":
            kind, text = "phrase", _unescape(token[1:-1])
        elif token.type == "BARE_OPERATOR":
            kind, text = "sign", str(token)
        elif token.type == "REGEXP":
            kind, text = "regexp", token[1:-1]
        elif (kind := _kind_of_word(token)) == "wildcard":
            text = str(token)
        else:
            text = _unescape(token[:-1] if kind == "prefix" else token)
        boost = suffix.get("BOOST")
        return Clause(
            Text(kind, text, suffix.get("SLOP")), token.start_pos or 0, float(boost) if boost else None
        )

    def suffix(self, tokens: list[Token]) -> dict[str, str]:
        return {token.type: token[1:] for token in tokens}

    def range(self, parts: tuple[Token, Token, Token, Token, Token | None]) -> Clause:
        opening, low, high, closing, boost = parts
        between = Between(_bound(low), _bound(high), opening == "[", closing == "]")
        return Clause(between, opening.start_pos or 0, float(boost[1:]) if boost else None)

    def group(self, parts: tuple[Group, Token | None]) -> Clause:
        group, boost = parts
        return Clause(group, group.clauses[0].offset, float(boost[1:]) if boost else None)


def _kind_of_word(word: str) -> TextKind:
    bare = _ESCAPE.sub("_", word)
    wildcards = bare.count("*") + bare.count("?")
    if not wildcards:
        return "term"
    return "prefix" if wildcards == 1 and len(bare) > 1 and bare.endswith("*") else "wildcard"


def _bound(token: str) -> str | None:
    quoted = len(token) > 2 and token[0] == token[-1] == '"'
    text = _unescape(token[1:-1] if quoted else token)
    return None if text == "*" else text


@cache
def _parser() -> Lark:
    from lark import Lark

    grammar = files("esplan.grammar").joinpath("query_string.lark").read_text(encoding="utf-8")
    builder: Any = _Builder()
    return Lark(grammar, parser="lalr", transformer=builder)
