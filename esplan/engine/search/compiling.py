"""Compiling one request for each index that it searches."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from esplan.engine import reads
from esplan.engine.index import Index
from esplan.engine.search import inference
from esplan.engine.search.frames import Framed
from esplan.grammar.queries import parse_query
from esplan.grammar.request import SearchRequest
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.planner.request import CompiledSearch, compile_request
from esplan.planner.tree import Query
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json, dumps
from esplan.schema.mapping import Mapping

if TYPE_CHECKING:
    from esplan.engine.node import Engine


class IndexSearch(NamedTuple):
    """All that a shard of one index needs to know of a request."""

    name: str
    mapping: Mapping
    now: int
    compiled: CompiledSearch
    max_buckets: int
    alias_filter: Query | None = None
    boost: float = 1.0
    looked_up: bytes | None = None
    """The documents and stored scripts that it used. None if its response is not to be cached."""


def context_for(
    engine: Engine, index: Index, now: int, body: Any = None, runtime: Json | None = None
) -> Context:
    return Context(
        index.mapping.with_runtime(runtime) if runtime else index.mapping,
        now,
        index.name,
        get_document=partial(_source_of, engine),
        get_script=engine.stored_script,
        allow_expensive_queries=engine.settings["search.allow_expensive_queries"],
        aliases=entry.aliases.keys() if (entry := engine.catalog.entries.get(index.name)) else (),
        embed=partial(inference.embed, engine),
        body=body,
        search=partial(_look_up, engine),
        allowed_metric_scripts=_allowed_metric_scripts(engine),
    )


def _allowed_metric_scripts(engine: Engine) -> tuple[Any, Any] | None:
    if not engine.settings["search.aggs.only_allowed_metric_scripts"]:
        return None
    inline, stored = (
        engine.settings[f"search.aggs.allowed_{kind}_metric_scripts"] for kind in ("inline", "stored")
    )
    return inline, stored


def compile_for(
    engine: Engine,
    index: Index,
    alias_filter: Json | None,
    request: SearchRequest,
    body: Any,
    now: int,
    parts: Framed | None = None,
) -> IndexSearch:
    ctx = context_for(engine, index, now, body, request.runtime_mappings)
    outside = _Outside(ctx) if not request.size else None
    compiled = parts.compile(ctx) if parts else compile_request(request, ctx)
    filter = compile_query(parse_query(alias_filter), ctx) if alias_filter else None
    boost = _index_boost(engine, index, request.indices_boost) if request.indices_boost else 1.0
    looked_up = None if outside is None or ctx.uses_now else dumps(outside.answers)
    most_buckets = engine.settings["search.max_buckets"]
    return IndexSearch(index.name, ctx.mapping, now, compiled, most_buckets, filter, boost, looked_up)


class _Outside:
    """Keeps the answers to a context's look-ups."""

    def __init__(self, ctx: Context) -> None:
        self.answers: list[Any] = []
        for name in ("get_document", "get_script", "embed"):
            setattr(ctx, name, partial(self._consult, getattr(ctx, name)))

    def _consult(self, look_up: Callable[..., Any], *arguments: Any) -> Any:
        self.answers.append(look_up(*arguments))
        return self.answers[-1]


def _index_boost(engine: Engine, index: Index, boosts: Sequence[dict[str, float]]) -> float:
    """The first entry that names the index wins."""
    for entry in boosts:
        for expression, boost in entry.items():
            try:
                if any(target.index is index for target in engine.resolve(expression)):
                    return boost
            except EsplanError:
                continue  # The search has checked the names, if it is to.
    return 1.0


class _Lookups(threading.local):
    under_way = False


_lookups = _Lookups()


def _look_up(engine: Engine, index: str, body: Json) -> list[Json]:
    """The hits for a runtime field of the type `lookup`."""
    from esplan.engine.search.api import search

    if _lookups.under_way:
        raise EsplanError("a lookup field cannot fetch another lookup field")
    _lookups.under_way = True
    try:
        hits: list[Json] = search(engine, engine.resolve(index), body)["hits"]["hits"]
    finally:
        _lookups.under_way = False
    return hits


def _source_of(engine: Engine, index: str, id: str, routing: str | None) -> Json | None:
    source = reads.get(engine, index, id, routing=routing, source={"exclude_vectors": False}).get("_source")
    return None if source is None else orjson.loads(dumps(source))
