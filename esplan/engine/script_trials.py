"""Running a script on a document that is given with it, under an index's mapping."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from esplan.executor.scripts.rows import flags, numbers
from esplan.executor.searcher import Searcher
from esplan.grammar.queries import parse_query
from esplan.grammar.scripts import ContextSetup, Script
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.planner.scripts.compiled import Purpose, load_script
from esplan.runtime import bitsets
from esplan.runtime.errors import EsplanError
from esplan.schema import geo
from esplan.schema.documents import parse_documents
from esplan.storage.build import Documents, build_segment
from esplan.storage.ids import keys_of
from esplan.storage.snapshot import Snapshot

if TYPE_CHECKING:
    from esplan.engine.node import Engine

_FIELD_CONTEXTS = {
    f"{kind}_field": kind for kind in ("boolean", "date", "double", "geo_point", "ip", "keyword", "long")
}
_FIELD = "script_result"


def try_on_document(engine: Engine, script: Script, context: str, setup: ContextSetup) -> Any:
    if context not in ("filter", "score", *_FIELD_CONTEXTS):
        raise EsplanError(f"unsupported script context name [{context}]")
    searcher = _searcher_of_one(engine, setup)
    (leaf,) = searcher.leaves
    rows = bitsets.to_docs(leaf.visible)
    if context == "filter":
        return bool(flags(load_script(script, Purpose.FILTER), searcher, leaf, rows)[0])
    if context == "score":
        scores = None
        if setup.query is not None:
            query = compile_query(
                parse_query(setup.query), Context(searcher.mapping, searcher.now, searcher.index)
            )
            scores = searcher.scored(searcher.plan(query, scores=True), leaf).scores
            if not len(scores):
                raise EsplanError("The provided query did not match the sample document")
        return float(numbers(load_script(script, Purpose.SCORE), searcher, leaf, rows, scores)[0])
    definition = {
        "type": _FIELD_CONTEXTS[context],
        "script": {"source": script.source, "params": script.params},
    }
    field = searcher.mapping.with_runtime({_FIELD: definition}).field(_FIELD)
    column = searcher.column(leaf, field) if field else None
    assert field and column
    values = column.values_of(int(rows[0]))
    if field.kind == "geo_point":
        return [{"coordinates": geo.decode(value)[::-1], "type": "Point"} for value in values]
    return [
        bool(value) if field.kind == "boolean" else field.value_format().format(value) for value in values
    ]


def _searcher_of_one(engine: Engine, setup: ContextSetup) -> Searcher:
    index = engine.read_target(setup.index).index
    sources, ids, one = [orjson.dumps(setup.document)], ["_id"], np.ones(1, np.int64)
    batch, errors, mapping = parse_documents(index.mapping, sources, ids)
    if errors:
        raise errors[0]
    segment = build_segment(
        "trial", mapping, [Documents(batch, ids, keys_of(ids), sources, [None], one, one)]
    )
    return Searcher(Snapshot(()).changed(segment, ()), mapping, index.name, now=engine.clock.millis())
