"""Reading the body of `_bulk`: an action on one line and, unless it deletes, a document on the next."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

import orjson

from esplan.engine.writes import Write
from esplan.grammar.base import as_text, parse_flag
from esplan.grammar.faults import token_of
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_ACTIONS = ("create", "delete", "index", "update")


def read_bulk(ndjson: bytes, defaults: Write) -> tuple[list[Write], list[bytes | None]]:
    """Each action, and its body. After a faulty action the lines cannot be paired, so that fails them all."""
    lines = ndjson.removeprefix(_BYTE_ORDER_MARK).split(b"\n")
    if lines.pop().strip():
        raise EsplanError("The bulk request must be terminated by a newline [\\n]")
    inherited = {
        name: getattr(defaults, name)
        for name in ("index", "routing", "require_alias", "pipeline", "fetch_source")
    }
    lines = list(map(bytes.strip, lines))
    actions, documents = lines[::2], lines[1::2]
    if lines and all(lines) and actions.count(lines[0]) == len(actions) == len(documents):
        write = _read_action(lines[0], 1, inherited)  # A load with generated ids repeats one action.
        if write.action != "delete":
            return [write] * len(documents), [*documents]
    return _pair(lines, inherited)


def _pair(lines: list[bytes], inherited: Json) -> tuple[list[Write], list[bytes | None]]:
    writes: list[Write] = []
    bodies: list[bytes | None] = []
    previous = None
    numbered = filter(itemgetter(1), enumerate(lines, 1))
    for number, line in numbered:
        writes.append(writes[-1] if line == previous else _read_action(line, number, inherited))
        bodies.append(None if writes[-1].action == "delete" else next(numbered, (0, b""))[1])
        previous = line
    return writes, bodies


def _read_action(line: bytes, number: int, inherited: Json) -> Write:
    try:
        parsed = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        raise EsplanError(f"[{number}:{error.colno}] {error.msg}", "x_content_parse_exception") from None
    if not isinstance(parsed, dict):
        raise _malformed(number, "START_OBJECT", token_of(parsed))
    if len(parsed) != 1:
        raise _malformed(number, *(("END_OBJECT", "FIELD_NAME") if parsed else ("FIELD_NAME", "END_OBJECT")))
    ((action, metadata),) = parsed.items()
    if action not in _ACTIONS:
        raise _malformed(number, "field [create], [delete], [index] or [update]", action)
    if not isinstance(metadata, dict):
        raise _malformed(number, "START_OBJECT or END_OBJECT", token_of(metadata))
    given = inherited.copy()
    for key, value in metadata.items():
        if value is not None:
            name, read = _parameter(key, value, number)
            given[name] = read(value)
    given.pop("", None)
    if given.pop("op_type", None) == "create" and action == "index":
        action = "create"
    if given.pop("require_data_stream", False):
        raise Unsupported("[require_data_stream]")
    if "dynamic_templates" in given and action in ("update", "delete"):
        raise EsplanError(f"{action.title()} request in line [{number}] does not accept dynamic_templates")
    return Write(action, **given)


def _parameter(key: str, value: Any, number: int) -> tuple[str, Callable[[Any], Any]]:
    if (
        isinstance(value, dict | list)
        and key != "_source"
        and (key, type(value)) != ("dynamic_templates", dict)
    ):
        raise _malformed(number, f"a simple value for field [{key}]", token_of(value))
    if key not in _PARAMETERS:
        raise EsplanError(f"Action/metadata line [{number}] contains an unknown parameter [{key}]")
    return _PARAMETERS[key]


def _integer(value: Any) -> int:
    try:
        return int(value)
    except ValueError:
        raise EsplanError(f'For input string: "{value}"', "number_format_exception") from None


def _templates(value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        raise EsplanError("[dynamic_templates] must be an object")
    return {path: as_text(name) for path, name in value.items()}


_PARAMETERS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "_index": ("index", as_text),
    "_id": ("id", as_text),
    "routing": ("routing", lambda value: as_text(value) or None),
    "version": ("version", _integer),
    "version_type": ("version_type", as_text),
    "if_seq_no": ("if_seq_no", _integer),
    "if_primary_term": ("if_primary_term", _integer),
    "require_alias": ("require_alias", parse_flag),
    "pipeline": ("pipeline", as_text),
    "_source": ("fetch_source", lambda value: value),
    "dynamic_templates": ("dynamic_templates", _templates),
    "op_type": ("op_type", as_text),
    "require_data_stream": ("require_data_stream", parse_flag),
    "retry_on_conflict": ("", _integer),  # An update holds the write lock, so it never has to retry.
    "list_executed_pipelines": ("", parse_flag),
}


def _malformed(number: int, expected: str, found: str) -> EsplanError:
    return EsplanError(f"Malformed action/metadata line [{number}], expected {expected} but found [{found}]")
