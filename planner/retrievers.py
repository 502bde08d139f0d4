"""Retrievers. A leaf is an ordinary search, and the others rank what their children return."""

from __future__ import annotations

from typing import Any, NamedTuple

from esplan.grammar import retrievers as models
from esplan.grammar.queries import parse_query
from esplan.grammar.queries.compound import BoolQuery
from esplan.grammar.request import TRACK_NO_HITS, KnnSection, SearchRequest
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.planner.fetch import compile_fetch
from esplan.planner.queries.pinned import with_pins
from esplan.planner.request import CompiledSearch, compile_request, invalid_search
from esplan.planner.rescore import Rescorers, compile_rescorers, window_of
from esplan.planner.tree import Bool, MatchNone, Query
from esplan.runtime.errors import EsplanError

Filters = tuple[Any, ...]


class RetrieverPlan(NamedTuple):
    model: Any
    window: int
    """The most hits that it hands to its parent."""
    search: CompiledSearch | None = None
    """A leaf's."""
    children: tuple[RetrieverPlan, ...] = ()
    rescorers: Rescorers = ()


def compile_retriever_request(request: SearchRequest, ctx: Context) -> CompiledSearch:
    assert request.retriever
    model, at = request.retriever.chosen, ("retriever", _kind(request.retriever))
    if isinstance(model, models.StandardRetriever | models.KnnRetriever):
        with ctx.inside(*at):
            own = _leaf_parts(model, ())
        return compile_request(request.model_copy(update={"retriever": None, **own}), ctx)
    kind, window, key = at[1], _window(model), _window_key(model)
    size = request.size if "size" in request.model_fields_set else window
    if size > window:
        raise invalid_search(
            f"[{kind}] requires [{key}: {window}] be greater than or equal to [size: {size}]", "size"
        )
    if request.min_score is not None:
        raise invalid_search("cannot specify [retriever] and [min_score]", "min_score")
    plan = _compile(request.retriever, (), None, ctx, "retriever")
    rest = compile_request(request.model_copy(update={"retriever": None, "size": size}), ctx)
    fetch = (
        compile_fetch(request, ctx, Bool(should=tuple(_queries(plan)))) if request.highlight else rest.fetch
    )
    return rest._replace(query=MatchNone(), fetch=fetch, retriever=plan)


def _compile(
    retriever: models.Retriever, filters: Filters, parent: Any, ctx: Context, *at: str | int
) -> RetrieverPlan:
    model, kind = retriever.chosen, _kind(retriever)
    with ctx.inside(*at, kind):
        if isinstance(model, models.StandardRetriever | models.KnnRetriever):
            return _compile_leaf(model, filters, _window(parent), (), ctx)
        window, filters = _window(model), (*filters, *model.filter)
        if parent and _window(parent) > window:
            parent_kind = next(k for k, held in models.KINDS.items() if isinstance(parent, held))
            raise invalid_search(
                f"[{parent_kind}] requires [{_window_key(parent)}: {_window(parent)}] to be smaller than or equal "
                f"to its sub retriever's {kind} [{_window_key(model)}: {window}]"
            )
        if isinstance(model, models.FusingRetriever):
            return _compile_fusion(model, kind, filters, ctx)
        if isinstance(model, models.RescorerRetriever):
            return _compile_rescorer(model, filters, ctx)
        child = _compile(model.retriever, filters, model, ctx, "retriever")
        if isinstance(model, models.PinnedRetriever):
            return RetrieverPlan(model, window, children=(_compile_pins(model, child, filters, ctx), child))
        return RetrieverPlan(model, window, children=(child,))


def _compile_fusion(model: Any, kind: str, filters: Filters, ctx: Context) -> RetrieverPlan:
    if (model.query is None) == (not model.retrievers):
        both = f"[{kind}] cannot combine [retrievers] and [query]"
        raise invalid_search(both if model.retrievers else f"[{kind}] must provide [retrievers] or [query]")
    if model.query is not None:
        model = model.model_copy(update={"retrievers": _lexical_child(model, kind)})
    children = [
        _compile(child.retriever, filters, model, ctx, "retrievers", place)
        for place, child in enumerate(model.retrievers)
    ]
    return RetrieverPlan(model, model.rank_window_size, children=tuple(children))


def _lexical_child(model: Any, kind: str) -> tuple[Any]:
    """The short form, `query` and `fields`. With no semantic fields, it is one search of them all."""
    if kind == "linear" and model.normalizer is None:
        raise invalid_search("[linear] [normalizer] must be provided when [query] is specified")
    fields = [f"{name}^{boost}" for name, boost in model.fields]
    query = parse_query({"multi_match": {"query": model.query, "type": "most_fields", "fields": fields}})
    retriever = models.Retriever.model_construct(
        standard=models.StandardRetriever.model_construct(query=query)
    )
    wrapper = models.NormalizedRetriever if kind == "linear" else models.WeightedRetriever
    return (wrapper.model_construct(retriever=retriever),)


def _compile_rescorer(model: models.RescorerRetriever, filters: Filters, ctx: Context) -> RetrieverPlan:
    inner, window = model.retriever.chosen, _window(model)
    if isinstance(inner, models.StandardRetriever | models.KnnRetriever):  # Then each shard rescores its own.
        with ctx.inside("retriever", _kind(model.retriever)):
            return RetrieverPlan(
                model, window, children=(_compile_leaf(inner, filters, window, model.rescore, ctx),)
            )
    child = _compile(model.retriever, filters, model, ctx, "retriever")
    return RetrieverPlan(model, window, children=(child,), rescorers=compile_rescorers(model.rescore, ctx))


def _compile_pins(
    model: models.PinnedRetriever, organic: RetrieverPlan, filters: Filters, ctx: Context
) -> RetrieverPlan:
    if organic.search and organic.search.sort:
        raise EsplanError("[pinned] retriever only supports sorting by score, invalid sort criterion")
    plan = _compile_leaf(models.StandardRetriever.model_construct(), (), model.rank_window_size, (), ctx)
    assert plan.search
    query = Bool((with_pins(MatchNone(), model, ctx),), tuple([compile_query(each, ctx) for each in filters]))
    return plan._replace(search=plan.search._replace(query=query))


def _compile_leaf(model: Any, filters: Filters, window: int, rescore: Any, ctx: Context) -> RetrieverPlan:
    for key in ("search_after", "terminate_after"):
        if getattr(model, key, None):
            raise EsplanError(f"[{key}] cannot be used in children of compound retrievers", at=(*ctx.at, key))
    parts: dict[str, Any] = _leaf_parts(model, filters) | {
        "size": window,
        "rescore": rescore,
        "track_total_hits": TRACK_NO_HITS,
    }
    return RetrieverPlan(model, window, compile_request(SearchRequest.model_construct(**parts), ctx))


def _leaf_parts(model: Any, filters: Filters) -> dict[str, Any]:
    """What a leaf stands for, as keys of a request."""
    filters = (*model.filter, *filters)
    parts: dict[str, Any] = {} if model.min_score is None else {"min_score": model.min_score}
    if isinstance(model, models.KnnRetriever):
        options: dict[str, Any] = {
            name: getattr(model, name)
            for name in KnnSection.model_fields.keys() & type(model).model_fields.keys()
        }
        options.update(filter=filters, name=None)
        return parts | {"knn": (KnnSection.model_construct(**options),)}
    query = model.query
    if filters:
        query = BoolQuery.model_construct(must=(query,) if query else (), filter=filters)
    given = {
        key: value
        for key in ("sort", "search_after", "terminate_after", "collapse")
        if (value := getattr(model, key))
    }
    return parts | given | {"query": query}


def _queries(plan: RetrieverPlan) -> list[Query]:
    return [leaf.search.query for leaf in leaves_of(plan) if leaf.search]


def leaves_of(plan: RetrieverPlan) -> list[RetrieverPlan]:
    return [plan] if plan.search else [leaf for child in plan.children for leaf in leaves_of(child)]


def _kind(retriever: models.Retriever) -> str:
    return next(kind for kind in models.KINDS if getattr(retriever, kind))


def _window(model: Any) -> int:
    if isinstance(model, models.RescorerRetriever):
        return min(map(window_of, model.rescore))
    window: int = model.rank_window_size
    return window


def _window_key(model: Any) -> str:
    return "window_size" if isinstance(model, models.RescorerRetriever) else "rank_window_size"
