"""Running a script on a document that is given with it, under an index's mapping."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import orjson

from esplan.executor.loose_documents import searcher_over
from esplan.executor.scripts.rows import flags, numbers
from esplan.grammar.queries import parse_query
from esplan.grammar.scripts import ContextSetup, Script
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.planner.scripts.compiled import Purpose, load_script
from esplan.runtime import bitsets
from esplan.runtime.errors import EsplanError
from esplan.schema import geo

if TYPE_CHECKING:
    from esplan.engine.node import Engine

_FIELD_CONTEXTS = {
    f"{kind}_field": kind for kind in ("boolean", "date", "double", "geo_point", "ip", "keyword", "long")
}
_FIELD = "script_result"


def try_on_document(engine: Engine, script: Script, context: str, setup: ContextSetup) -> Any:
    if context not in ("filter", "score", *_FIELD_CONTEXTS):
        raise EsplanError(f"unsupported script context name [{context}]")
    index = engine.read_target(setup.index).index
    searcher = searcher_over([orjson.dumps(setup.document)], index.mapping, index.name, engine.clock.millis())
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
