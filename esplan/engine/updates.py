"""Working out the document that an update asks for."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

import orjson

from esplan.engine.buffer import Stored
from esplan.engine.index import Index
from esplan.engine.node import Engine
from esplan.engine.versions import require_unchanged
from esplan.engine.writes import Write
from esplan.grammar.documents import Update
from esplan.grammar.faults import invalid_request, parse
from esplan.grammar.hits import SourceFilter
from esplan.grammar.scripts import Script
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json

# What to do, and the document as the update leaves it, or as it was before it is deleted.
Outcome: TypeAlias = tuple[Literal["index", "delete", "noop"], bytes | None]


class Updating:
    def __init__(self, engine: Engine, index: Index, write: Write, body: bytes | None) -> None:
        self._engine, self._index, self._id = engine, index, write.id
        update = self._update = _parse(body or b"")
        conditions = write if update.if_seq_no is None else update
        self._if_seq_no, self._if_primary_term = conditions.if_seq_no, conditions.if_primary_term
        if faults := list(_faults(update, conditional=self._if_seq_no is not None)):
            raise invalid_request(*faults)
        self.returned = update.source  # The parts of the document that the response holds.
        if write.fetch_source is not None:
            self.returned = parse(SourceFilter, write.fetch_source, "_source")

    def apply(self, existing: Stored | None) -> Outcome:
        """`existing` must have its source."""
        if existing is None:
            return self._upsert()
        if self._if_seq_no is not None:
            require_unchanged(self._id, self._if_seq_no, self._if_primary_term, existing)
        if not self._index.mapping.source_enabled:
            raise EsplanError(f"[{self._id}]: document source missing", "document_source_missing_exception")
        update, document = self._update, orjson.loads(existing.source or b"")
        if update.script:
            known = {"_source": document, "_version": existing.version, "_routing": existing.routing}
            op, document = self._run(update.script, {"op": "index", **known})
        else:
            _encode(update.doc)  # What nests too deeply to be written is also too deep to merge.
            op = "index" if _merge(document, update.doc or {}) or not update.detect_noop else "noop"
        if op == "index":
            return "index", _encode(document)
        return "delete" if op == "delete" else "noop", existing.source

    def _upsert(self) -> Outcome:
        update = self._update
        document = update.doc if update.doc_as_upsert else update.upsert
        if document is None:
            raise EsplanError(f"[{self._id}]: document missing", "document_missing_exception", 404)
        if update.scripted_upsert and update.script:
            op, document = self._run(update.script, {"op": "create", "_source": document})
            if op != "create":
                return "noop", None
        return "index", _encode(document)

    def _run(self, script: Script, context: Json) -> tuple[str, Json]:
        """The `op` and the `_source` that a script leaves."""
        from esplan.planner.scripts.compiled import Purpose, load_script

        allowed = ("create", "noop") if context["op"] == "create" else ("delete", "index", "noop")
        context |= {"_index": self._index.name, "_id": self._id, "_now": self._engine.clock.millis()}
        try:
            after = load_script(script, Purpose.UPDATE, stored=self._engine.stored_script).update(context)
        except EsplanError as error:
            raise EsplanError("failed to execute script", caused_by=error, help=error.help) from None
        op, source = after.get("op"), after.get("_source")
        if op not in (*allowed, "none"):
            raise EsplanError(f"[op] must be one of [{', '.join(allowed)}], not [{op}]")
        if not isinstance(source, dict):
            raise EsplanError("[_source] must be an object")
        return str(op), source


def _parse(body: bytes) -> Update:
    try:
        return parse(Update, orjson.loads(body), name="UpdateRequest")
    except orjson.JSONDecodeError as error:
        raise EsplanError(
            f"[{error.lineno}:{error.colno}] {error.msg}", "x_content_parse_exception"
        ) from None


def _faults(update: Update, *, conditional: bool) -> Iterator[str]:
    if conditional and update.upsert is not None:
        yield "upsert requests don't support `if_seq_no` and `if_primary_term`"
    if conditional and update.doc_as_upsert:
        yield "compare and write operations can not be used with upsert"
    if update.script is None and update.doc is None:
        yield "script or doc is missing"
    if update.script is not None and update.doc is not None:
        yield "can't provide both script and doc"
    if update.doc is None and update.doc_as_upsert:
        yield "doc must be specified if doc_as_upsert is enabled"


def _merge(document: Json, changes: Json) -> bool:
    """Objects merge, and all else is replaced. Returns whether anything changed."""
    changed = False
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(document.get(key), dict):
            changed |= _merge(document[key], value)
        else:
            changed = changed or key not in document or not _same(document[key], value)
            document[key] = value
    return changed


def _same(a: object, b: object) -> bool:
    """Python holds 1, 1.0 and true to be equal. JSON does not."""
    return _encode(a, orjson.OPT_SORT_KEYS) == _encode(b, orjson.OPT_SORT_KEYS)


def _encode(value: object, option: int = 0) -> bytes:
    try:
        return orjson.dumps(value, option=option)
    except orjson.JSONEncodeError as error:
        raise EsplanError(f"the updated document cannot be written as JSON: {error}") from None
