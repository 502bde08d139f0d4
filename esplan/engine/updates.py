"""Working out the document that an update asks for."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import orjson

from esplan.engine.buffer import Stored
from esplan.engine.node import Engine
from esplan.engine.versions import require_unchanged
from esplan.engine.writes import Item
from esplan.grammar.administration import invalid_request
from esplan.grammar.documents import Update
from esplan.grammar.faults import parse
from esplan.grammar.hits import SourceFilter
from esplan.grammar.scripts import Script
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json


class Outcome(NamedTuple):
    op: Literal["index", "delete", "noop"]
    source: bytes | None  # the document as the update leaves it, or as it found it before deleting it
    returned: SourceFilter | None = None  # the parts of it that the response holds


def work_out(engine: Engine, item: Item, current: Stored | None) -> Outcome:
    """`current` must have its source."""
    update = _parse(item.source or b"")
    write = item.write
    seq_no = write.if_seq_no if update.if_seq_no is None else update.if_seq_no
    if faults := list(_faults(update, conditional=seq_no is not None)):
        raise invalid_request(*faults)
    try:
        if current and current.source is not None:
            if seq_no is not None:
                require_unchanged(item.id, seq_no, update.if_primary_term or write.if_primary_term, current)
            outcome = _change(engine, item, update, current, current.source)
        else:
            outcome = _upsert(engine, item, update)
    except orjson.JSONEncodeError as error:
        raise EsplanError(f"[{item.id}]: the updated document cannot be written as JSON: {error}") from None
    if write.fetch_source is not None:
        return outcome._replace(returned=parse(SourceFilter, write.fetch_source, "_source"))
    return outcome._replace(returned=update.source)


def _parse(body: bytes) -> Update:
    try:
        return parse(Update, orjson.loads(body), name="UpdateRequest")
    except orjson.JSONDecodeError as error:
        raise EsplanError(
            f"[{error.lineno}:{error.colno}] {error.msg}", "x_content_parse_exception"
        ) from None


def _faults(update: Update, *, conditional: bool) -> Iterator[str]:
    if conditional and (update.upsert is not None or update.doc_as_upsert):
        yield "compare and write operations can not be used with upsert"
    if update.script is None and update.doc is None:
        yield "script or doc is missing"
    if update.script is not None and update.doc is not None:
        yield "can't provide both script and doc"
    if update.doc is None and update.doc_as_upsert:
        yield "doc must be specified if doc_as_upsert is enabled"


def _upsert(engine: Engine, item: Item, update: Update) -> Outcome:
    document = update.doc if update.doc_as_upsert else update.upsert
    if document is None:
        raise EsplanError(f"[{item.id}]: document missing", "document_missing_exception", 404)
    if update.scripted_upsert and update.script:
        op, document = _run(engine, update.script, item, {"op": "create", "_source": document})
        if op != "create":
            return Outcome("noop", None)
    return Outcome("index", orjson.dumps(document))


def _change(engine: Engine, item: Item, update: Update, current: Stored, source: bytes) -> Outcome:
    assert item.index
    if not item.index.mapping.source_enabled:
        raise EsplanError(f"[{item.id}]: document source missing", "document_source_missing_exception")
    item.routing = current.routing or item.routing
    document = orjson.loads(source)
    if update.script:
        context = {"op": "index", "_source": document, "_version": current.version, "_routing": item.routing}
        op, document = _run(engine, update.script, item, context)
        if op == "index":
            return Outcome("index", orjson.dumps(document))
        return Outcome("delete" if op == "delete" else "noop", source)
    changed = _merge(document, update.doc or {})
    return (
        Outcome("index", orjson.dumps(document))
        if changed or not update.detect_noop
        else Outcome("noop", source)
    )


def _run(engine: Engine, model: Script, item: Item, context: Json) -> tuple[str, Json]:
    """The `op` and the `_source` that a script leaves."""
    from esplan.planner.scripts.compiled import Purpose, load_script

    assert item.index
    allowed = ("create", "noop", "none") if context["op"] == "create" else ("index", "noop", "none", "delete")
    context |= {"_index": item.index.name, "_id": item.id, "_now": engine.clock.millis()}
    try:
        after = load_script(model, Purpose.UPDATE, stored=engine.stored_script).update(context)
    except EsplanError as error:
        raise EsplanError("failed to execute script", caused_by=error, help=error.help) from None
    if after.get("op") not in allowed:
        raise EsplanError(f"[op] must be one of [{', '.join(sorted(allowed))}], not [{after.get('op')}]")
    if not isinstance(after.get("_source"), dict):
        raise EsplanError("[_source] must be an object")
    return after["op"], after["_source"]


def _merge(document: Json, changes: Json) -> bool:
    """Objects merge, and all else is replaced. Returns whether anything changed."""
    changed = False
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(document.get(key), dict):
            changed |= _merge(document[key], value)
        else:
            changed = changed or key not in document or _canonical(document[key]) != _canonical(value)
            document[key] = value
    return changed


def _canonical(value: object) -> bytes:
    """Python holds 1, 1.0 and true to be equal. JSON does not."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
