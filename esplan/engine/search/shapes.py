"""Plain knn and rrf requests come again with only another vector and text, so the rest is compiled once.

A *shape* is such a request without its vectors and queries. Any other request, and any with a fault to
explain, is left to the general way.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

import orjson

from esplan.engine.search import coordinator
from esplan.engine.search.compiling import IndexSearch, context_for
from esplan.engine.search.fleet import fleet_type, shards_summary
from esplan.engine.search.options import DEFAULT_OPTIONS
from esplan.engine.search.views import View
from esplan.executor.fetch import fetch_hits
from esplan.executor.hit_keys import docs_of, scores_of
from esplan.executor.searcher import Searcher
from esplan.executor.vectors.shard_search import nearest
from esplan.grammar.queries import parse_query
from esplan.grammar.request import parse_request
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.planner.queries.knn import Knn, KnnSection
from esplan.planner.request import CompiledSearch, compile_request
from esplan.planner.retrievers import RetrieverPlan
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.fields.vectors import DenseVectorField
from esplan.schema.mapping import Mapping

if TYPE_CHECKING:
    from esplan.engine.node import Engine

# None of these reads the clock, a script or another document.
_BODY_KEYS = {"knn", "retriever", "size", "from", "_source", "track_total_hits"}
_KNN_KEYS = {"field", "query_vector", "k", "num_candidates"}
_RRF_KEYS = {"retrievers", "rank_constant", "rank_window_size"}
_VECTOR_TO_COME = {"text_embedding": {"model_id": "", "model_text": ""}}
_QUERY_TO_COME: Json = {"standard": {"query": {"match_all": {}}}}


class _NotPlain(Exception):
    pass


def answer_by_shape(engine: Engine, views: Sequence[View], body: Json) -> Json | None:
    if (search := _search_by_shape(engine, views, body)) is None:
        return None
    sections = search.compiled.knn
    if len(views) == 1 and sections and not (sections[0].path or engine.options.ray):
        try:
            return _neighbours_in(views[0], search)
        except EsplanError:
            return None
    fleet = fleet_type(engine)(engine, views, engine.settings["search.default_allow_partial_results"], False)
    for place in range(len(views)):
        fleet.open(place, search)
    return coordinator.run(fleet, DEFAULT_OPTIONS, {}).response


def _neighbours_in(view: View, search: IndexSearch) -> Json:
    """One shard's neighbours need no coordinating, which would take half as long as finding them."""
    compiled = search.compiled
    searcher = Searcher(view.snapshot, search.mapping, search.name, view.shard.number, search.now)
    keys = nearest(cast(Knn, compiled.knn[0].query), searcher).keys
    scores, page = scores_of(keys), slice(compiled.start, compiled.start + compiled.size)
    total = coordinator.total_of(len(keys), compiled.count_up_to, as_int=False)
    response = coordinator.empty_response(total, scores[0] if len(keys) and compiled.size else None)
    response["_shards"] = shards_summary(1)
    hits = response["hits"]["hits"] = fetch_hits(compiled.fetch, searcher, docs_of(keys)[page])
    for hit, score in zip(hits, scores[page], strict=True):
        hit["_score"] = score
    return response


def _search_by_shape(engine: Engine, views: Sequence[View], body: Json) -> IndexSearch | None:
    """The search for every one of `views`, if the request is plain."""
    if not (body.keys() <= _BODY_KEYS and views and views[0].index is views[-1].index) or views[0].filter:
        return None
    index, now = views[0].index, engine.clock.millis()
    try:
        if "retriever" in body:
            ctx = context_for(engine, index, now)
            return IndexSearch(index.name, ctx.mapping, now, _fusion(body, ctx), max_buckets=0)
        mapping = index.mapping
        compiled = _compiled(mapping, body | {"knn": _knn_shape(body["knn"])})
        return IndexSearch(
            index.name, mapping, now, _with_vector(compiled, body["knn"], mapping), max_buckets=0
        )
    except (_NotPlain, EsplanError):
        return None


def _fusion(body: Json, ctx: Context) -> CompiledSearch:
    rrf = _only(_only(body["retriever"], {"rrf"})["rrf"], _RRF_KEYS)
    if type(children := rrf.get("retrievers")) is not list:
        raise _NotPlain
    shape = {"rrf": rrf | {"retrievers": list(map(_child_shape, children))}}
    compiled = _compiled(ctx.mapping, body | {"retriever": shape})
    assert compiled.retriever
    model, ctx.size, _, leaves, _ = compiled.retriever
    filled = tuple([_filled(leaf, child, ctx) for leaf, child in zip(leaves, children, strict=True)])
    if ctx.named or ctx.inner_hits:
        raise _NotPlain
    return compiled._replace(retriever=RetrieverPlan(model, ctx.size, None, filled))


def _child_shape(child: Any) -> Json:
    if len(_only(child, {"knn", "standard"})) != 1:
        raise _NotPlain
    if "knn" in child:
        return {"knn": _knn_shape(child["knn"])}
    _only(child["standard"], {"query"})
    return _QUERY_TO_COME


def _knn_shape(section: Any) -> Json:
    shape = _only(section, _KNN_KEYS) | {"query_vector_builder": _VECTOR_TO_COME}
    if type(shape.pop("query_vector", None)) is not list:
        raise _NotPlain
    return shape


def _only(value: Any, keys: set[str]) -> Json:
    """`value`, if it has some of `keys` and no others."""
    if not (type(value) is dict and value and value.keys() <= keys):
        raise _NotPlain
    return value


def _filled(leaf: RetrieverPlan, child: Json, ctx: Context) -> RetrieverPlan:
    assert leaf.search
    if "knn" in child:
        return RetrieverPlan(leaf.model, leaf.window, _with_vector(leaf.search, child["knn"], ctx.mapping))
    query = compile_query(parse_query(child["standard"]["query"]), ctx)
    return RetrieverPlan(leaf.model, leaf.window, leaf.search._replace(query=query))


def _with_vector(search: CompiledSearch, section: Json, mapping: Mapping) -> CompiledSearch:
    query, *rest = search.knn[0]
    if not (isinstance(query, Knn) and isinstance(field := mapping.field(query.field), DenseVectorField)):
        raise _NotPlain
    try:
        vector = field.query_vector(section["query_vector"]).tobytes()
    except TypeError:  # Not all are numbers.
        raise _NotPlain from None
    return search._replace(knn=(KnnSection._make((query.towards(vector), *rest)),))


def _compiled(mapping: Mapping, shape: Json) -> CompiledSearch:
    try:
        text = orjson.dumps(shape)
    except TypeError:
        raise _NotPlain from None
    return _compile(mapping, text)


@lru_cache(64)
def _compile(mapping: Mapping, shape: bytes) -> CompiledSearch:
    return compile_request(parse_request(orjson.loads(shape)), Context(mapping))
