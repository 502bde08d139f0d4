"""A file of JSON values, each of which may follow a line such as `GET /books/_search`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import parse_qsl

from esplan.cli.located_json import Located, Span, offset_in_string, read_value, skip_blank, syntax_fault
from esplan.cli.sources import Report, Source
from esplan.grammar.diagnostics import Diagnostic
from esplan.runtime.errors import EsplanError

_REQUEST_LINE = re.compile(
    r"(?i)(?P<method>GET|POST|PUT|DELETE|HEAD|PATCH)[ \t]+(?:https?://[^/\s]+)?"
    r"(?P<path>[^\s?{]*)(?:\?(?P<parameters>[^\r\n{]*?))?(?:[ \t]+HTTP/[0-9.]+)?[ \t]*(?=[\r\n{#]|//|\Z)"
    r"(?:\r?\n[A-Za-z-]+: .*)*"  # Headers, as in an .http file.
)
_ABOUT_KEYS = ("unknown-key", "unknown-query", "several-fields", "several-queries", "not-checked")
_ABOUT_FIELDS = ("unknown-field", "outside-nested")


@dataclass(frozen=True)
class Entry:
    """A body, a request line, or both."""

    source: Source
    json: Located | None
    line: re.Match[str] | None

    @property
    def method(self) -> str | None:
        return self.line["method"].upper() if self.line else None

    @property
    def path(self) -> list[str]:
        return [part for part in self.line["path"].split("/") if part] if self.line else []

    @property
    def parameters(self) -> dict[str, str]:
        return dict(parse_qsl(self.line["parameters"] or "", keep_blank_values=True)) if self.line else {}

    def report(self, diagnostic: Diagnostic) -> Report:
        """`diagnostic.at` is a path in the body. One that is not there gives its nearest ancestor."""
        if self.json is None:
            assert self.line
            return Report(self.source, Span(*self.line.span("path")), diagnostic)
        at = diagnostic.at
        while at not in self.json.values:
            at = at[:-1]
        return Report(self.source, self._span(self.json, diagnostic._replace(at=at)), diagnostic)

    def _span(self, json: Located, diagnostic: Diagnostic) -> Span:
        """A string's character, a scalar, or else the key."""
        value, text = json.values[diagnostic.at], self.source.text
        if diagnostic.offset is not None and text[value.start] == '"':
            start = offset_in_string(text, value, diagnostic.offset)
            return Span(start, start + 1)
        names_field = diagnostic.code in _ABOUT_FIELDS and diagnostic.at[-1:] not in [("field",), ("path",)]
        on_key = text[value.start] in "{[" or diagnostic.code in _ABOUT_KEYS or names_field
        return json.keys.get(diagnostic.at, value) if on_key else value


def read_entries(source: Source) -> Iterator[Entry]:
    """Each body with the last request line before it. Raises `FileFault` at the first fault of syntax."""
    text, line = source.text, None
    index = skip_blank(text, 0)
    try:
        while index < len(text):
            if found := _REQUEST_LINE.match(text, index):
                line, index = found, skip_blank(text, found.end())
                if not text.startswith(("{", "["), index):
                    yield Entry(source, None, line)
            elif text[index] in "{[":
                json = read_value(text, index)
                yield Entry(source, json, line)
                index = skip_blank(text, json.end)
            else:
                reason = f"expected `{{` or a line such as `GET /books/_search`, found `{text[index]}`"
                raise syntax_fault(reason, index)
    except EsplanError as error:
        raise source.fault(error) from None
