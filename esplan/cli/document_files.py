"""The file behind `--docs`: NDJSON, a JSON array, a `_bulk` body, an elasticdump file or a response."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from esplan.cli.located_json import read_value, skip_blank, syntax_fault
from esplan.cli.sources import Source
from esplan.engine.bulk_reader import read_bulk
from esplan.engine.writes import Write
from esplan.grammar.base import as_text
from esplan.runtime.errors import EsplanError

_BULK_LINE = re.compile(r"(?i)(?:POST|PUT)[ \t]+\S*_bulk\S*")
_ACTIONS = {"index", "create", "update", "delete"}
_DECODER = json.JSONDecoder(parse_constant=int)  # `int` refuses NaN and Infinity.


class Value(NamedTuple):
    json: Any
    start: int
    end: int
    is_plain: bool = True
    """False if it is written with comments or triple quotes."""


class Document(NamedTuple):
    """`start` is its place in the file's text. What the file does not say of `write` is None."""

    write: Write
    body: bytes | None
    start: int


def read_documents(source: Source) -> Iterator[Document]:
    """Raises `FileFault` at the first fault."""
    try:
        values = _values(source.text)
        first = next(values, None)
        if first is None:
            raise _fault("the file holds no documents", 0)
        read = _bulk if _is_action(first.json) else _plain
        yield from read(chain([first], values), source.text)
    except EsplanError as error:
        raise source.fault(error) from None


def _values(text: str) -> Iterator[Value]:
    """The objects at the top, or in arrays there, one at a time."""
    index = skip_blank(text, 0)
    if line := _BULK_LINE.match(text, index):
        index = skip_blank(text, line.end())
    opening = None
    while index < len(text):
        if text[index] == "[" and opening is None:
            opening, index = index, index + 1
        elif text[index] == "]" and opening is not None:
            opening, index = None, index + 1
        else:
            yield (value := _object(text, index))
            index = skip_blank(text, value.end)
            index += text.startswith(",", index)
        index = skip_blank(text, index)
    if opening is not None:
        raise syntax_fault("this `[` is never closed", opening, "the file may have been cut short")


def _object(text: str, index: int) -> Value:
    if text[index] != "{":
        help = "give NDJSON, a JSON array, a `_bulk` body, an elasticdump file or a search response"
        raise syntax_fault(f"expected a document's `{{`, found `{text[index]}`", index, help)
    try:
        value, end = _DECODER.raw_decode(text, index)
        return Value(value, index, end)
    except (ValueError, RecursionError):
        located = read_value(text, index)  # It takes comments, and words a fault better.
        return Value(located.value, index, located.end, is_plain=False)


def _is_action(value: Any) -> bool:
    """A document may well have a field called `index`, but hardly one that holds only metadata."""
    if len(value) != 1 or not value.keys() <= _ACTIONS:
        return False
    (metadata,) = value.values()
    return isinstance(metadata, dict) and (
        not metadata or not metadata.keys().isdisjoint({"_id", "_index", "routing"})
    )


def _bulk(values: Iterator[Value], text: str) -> Iterator[Document]:
    for action in values:
        try:
            (write,), _ = read_bulk(_encoded(action.json) + b"\n", Write("index", None))
        except EsplanError as error:
            reason = re.sub(r" line \[1\]", " line", error.reason)
            raise _fault(
                reason, action.start, "in a `_bulk` file, actions and documents take turns"
            ) from None
        if write.action == "delete":
            yield Document(write, None, action.start)
        elif (document := next(values, None)) is None or _is_action(document.json):
            raise _fault("no document follows this action", action.start)
        else:
            yield Document(write, _written(document, text), document.start)


def _plain(values: Iterator[Value], text: str) -> Iterator[Document]:
    for value in values:
        found = value.json
        if isinstance(found.get("hits"), dict) and isinstance(hits := found["hits"].get("hits"), list):
            yield from (_hit(hit, value.start) for hit in hits)
        elif "_source" in found:
            yield _hit(found, value.start)
        elif found.keys().isdisjoint(("_id", "_index", "_routing")):
            yield Document(Write("index", None), _written(value, text), value.start)
        else:
            fields = {key: held for key, held in found.items() if key not in ("_id", "_index", "_routing")}
            yield _hit(found | {"_source": fields}, value.start)


def _hit(hit: Any, start: int) -> Document:
    if not isinstance(hit, dict) or not isinstance(hit.get("_source"), dict):
        raise _fault("a hit here has no `_source`", start, "save the documents with their `_source`")
    metadata = [hit.get(key) for key in ("_index", "_id", "_routing")]
    if any(isinstance(value, dict | list) for value in metadata):
        raise _fault("`_index`, `_id` and `_routing` must be strings", start)
    index, id, routing = (None if value is None else as_text(value) for value in metadata)
    return Document(Write("index", index, id, routing), _encoded(hit["_source"]), start)


def _written(value: Value, text: str) -> bytes:
    """The user's own spelling, where that is plain JSON."""
    return text[value.start : value.end].encode() if value.is_plain else _encoded(value.json)


def _encoded(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _fault(reason: str, offset: int, help: str | None = None) -> EsplanError:
    return EsplanError(reason, code="bad-document", offset=offset, help=help)
