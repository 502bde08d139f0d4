"""JSON as people write it, with comments and Kibana's triple quotes, and where each part stands."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from esplan.runtime.errors import EsplanError, JsonPath

MAX_DEPTH = 200

_BLANK = re.compile(r"(?:\s+|(?://|#|```)[^\r\n]*|/\*(?s:.*?)\*/)*+")
_STRING = re.compile(r'"""(?s:.*?)"""|"(?:[^"\\\n]++|\\.)*+"')
_LITERAL = re.compile(
    r"(?:true|false|null|-?(?:0|[1-9][0-9]{0,400})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)(?![\w.])"
)
_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u....|\\u....|\\.|.")
_ADVICE = {
    "'": "JSON strings take double quotes",
    "“": "JSON strings take straight double quotes",
    '"': 'a string ends on the line where it starts; a longer one takes """',
    "T": "JSON writes `true` in lower case",
    "F": "JSON writes `false` in lower case",
    "N": "JSON has `null`",
}


class Span(NamedTuple):
    """Offsets into a file's text."""

    start: int
    end: int


@dataclass(slots=True)
class Located:
    """A JSON value, and the spans of its values and keys by path."""

    value: Any = None
    values: dict[JsonPath, Span] = field(default_factory=dict)
    keys: dict[JsonPath, Span] = field(default_factory=dict)

    @property
    def end(self) -> int:
        return self.values[()].end


def skip_blank(text: str, index: int) -> int:
    """Past white space, comments and Markdown's fences."""
    found = _BLANK.match(text, index)
    return found.end() if found else index


def read_value(text: str, index: int = 0) -> Located:
    """The first value from `index` on. A fault's `offset` is its place in `text`."""
    reader = _Reader(text, index)
    reader.located.value = reader.value(())
    return reader.located


def offset_in_string(text: str, string: Span, offset: int) -> int:
    """Where the character at `offset` of a decoded string stands in `text`."""
    if text.startswith('"""', string.start):
        return min(string.start + 3 + offset, string.end - 3)
    starts = [found.start() for found in _CHARACTER.finditer(text, string.start + 1, string.end)]
    return starts[min(offset, len(starts) - 1)]


def syntax_fault(reason: str, offset: int, help: str | None = None) -> EsplanError:
    return EsplanError(reason, "x_content_parse_exception", code="json-syntax", offset=offset, help=help)


class _Reader:
    def __init__(self, text: str, index: int) -> None:
        self.text, self.index, self.located = text, index, Located()

    def value(self, at: JsonPath) -> Any:
        opening, start = self._peek(), self.index
        if len(at) > MAX_DEPTH:
            raise syntax_fault(f"JSON is nested more than {MAX_DEPTH} deep", start)
        if opening in ("{", "["):
            self.index += 1
            value: Any = self._object(at) if opening == "{" else self._array(at)
        else:
            value = self._scalar(_STRING if opening == '"' else _LITERAL, "a value")
        self.located.values[at] = Span(start, self.index)
        return value

    def _object(self, at: JsonPath) -> dict[str, Any]:
        members: dict[str, Any] = {}
        while self._continues("}", bool(members)):
            start = self.index
            key = self._scalar(_STRING, "a key in double quotes")
            if key in members:
                help = "an object holds each key once; several clauses go in an array"
                raise syntax_fault(f"Duplicate field '{key}'", start, help)
            self.located.keys[*at, key] = Span(start, self.index)
            if self._peek() != ":":
                self._expected("`:`")
            self.index += 1
            members[key] = self.value((*at, key))
        return members

    def _array(self, at: JsonPath) -> list[Any]:
        items: list[Any] = []
        while self._continues("]", bool(items)):
            items.append(self.value((*at, len(items))))
        return items

    def _continues(self, closing: str, needs_comma: bool) -> bool:
        """Step over the closing bracket, or up to the next member."""
        if self._peek() == closing:
            self.index += 1
            return False
        if needs_comma:
            if self._peek() != ",":
                self._expected(f"`,` or `{closing}`", advise=False)
            comma, self.index = self.index, self.index + 1
            if self._peek() == closing:
                raise syntax_fault(
                    f"a comma before `{closing}`", comma, "Elasticsearch refuses it: remove it"
                )
        return True

    def _scalar(self, pattern: re.Pattern[str], what: str) -> Any:
        found = pattern.match(self.text, self.index) or self._expected(what)
        self.index = found.end()
        if found[0].startswith('"""'):
            return found[0][3:-3]
        try:
            return json.loads(found[0])
        except json.JSONDecodeError as error:
            raise syntax_fault(error.msg.removesuffix(" at"), found.start() + error.pos) from None

    def _peek(self) -> str:
        if self.text[self.index : self.index + 1] not in ('"', ",", ":"):
            self.index = skip_blank(self.text, self.index)
        return self.text[self.index : self.index + 1]

    def _expected(self, what: str, *, advise: bool = True) -> NoReturn:
        if not (found := self._peek()):
            raise syntax_fault(f"expected {what}, but the file ends", len(self.text.rstrip()))
        raise syntax_fault(
            f"expected {what}, found `{found}`", self.index, _ADVICE.get(found) if advise else None
        )
