"""Retrievers. A leaf is an ordinary search, and the others rank what their children return."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

from esplan.grammar import retrievers as models
from esplan.grammar.faults import invalid_request
from esplan.grammar.queries import parse_query
from esplan.grammar.queries.compound import BoolQuery
from esplan.grammar.request import TRACK_NO_HITS, KnnSection, SearchRequest
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.planner.fetch import FetchPlan, compile_fetch
from esplan.planner.queries.pinned import with_pins
from esplan.planner.request import CompiledSearch, compile_request
from esplan.planner.rescore import Rescorers, compile_rescorers, window_of
from esplan.planner.tree import Bool, MatchNone, Query
from esplan.runtime.errors import EsplanError

Filters = tuple[Any, ...]

_LEAVES = ("standard", "knn")
_STANDARD_KEYS = ("query", "min_score", "sort", "search_after", "terminate_after", "collapse")
_NOTHING, _NO_FETCH = MatchNone(), FetchPlan(None)


class RetrieverPlan(NamedTuple):
    model: Any
    window: int
    """The most hits that it hands to its parent."""
    search: CompiledSearch | None = None
    """A leaf's."""
    children: tuple[RetrieverPlan, ...] = ()
    rescorers: Rescorers = ()


class _Parent(NamedTuple):
    kind: str
    window: int
    filters: Filters
    """Its own and its ancestors', which every leaf below it applies."""

    @property
    def window_text(self) -> str:
        return f"[{'window_size' if self.kind == 'rescorer' else 'rank_window_size'}: {self.window}]"


def compile_retriever_request(request: SearchRequest, ctx: Context) -> CompiledSearch:
    assert request.retriever
    kind, model = request.retriever.kind, request.retriever.chosen
    if kind in _LEAVES:
        with ctx.inside("retriever", kind):
            return compile_request(request.model_copy(update={"retriever": None} | _as_keys(model, ())), ctx)
    root = _as_parent(kind, model, ())
    size = request.size if "size" in request.model_fields_set else root.window
    if size > root.window:
        reason = f"[{kind}] requires {root.window_text} be greater than or equal to [size: {size}]"
        raise invalid_request(reason, at=("size",))
    if request.min_score is not None:
        raise invalid_request("cannot specify [retriever] and [min_score]", at=("min_score",))
    with ctx.inside("retriever", kind):
        plan = _compile_compound(model, root, ctx)
    rest = compile_request(request.model_copy(update={"retriever": None, "size": size}), ctx)
    fetch = compile_fetch(request, ctx, _any_leaf(plan)) if request.highlight else rest.fetch
    return rest._replace(query=_NOTHING, fetch=fetch, retriever=plan)


def leaves_of(plan: RetrieverPlan) -> list[RetrieverPlan]:
    return [plan] if plan.search else [leaf for child in plan.children for leaf in leaves_of(child)]


def _any_leaf(plan: RetrieverPlan) -> Query:
    return Bool(should=tuple([leaf.search.query for leaf in leaves_of(plan) if leaf.search]))


def _as_parent(kind: str, model: Any, filters: Filters) -> _Parent:
    window = min(map(window_of, model.rescore)) if kind == "rescorer" else model.rank_window_size
    return _Parent(kind, window, (*filters, *model.filter))


def _compile_child(child: models.Retriever, parent: _Parent, ctx: Context, *at: str | int) -> RetrieverPlan:
    kind = child.kind
    model = getattr(child, kind)
    with ctx.inside(*at, kind):
        if kind in _LEAVES:
            return _compile_leaf(model, parent, ctx)
        own = _as_parent(kind, model, parent.filters)
        if parent.window > own.window:
            raise invalid_request(
                f"[{parent.kind}] requires {parent.window_text} to be smaller than or equal to its sub "
                f"retriever's {kind} {own.window_text}"
            )
        return _compile_compound(model, own, ctx)


def _compile_compound(model: Any, own: _Parent, ctx: Context) -> RetrieverPlan:
    if own.kind in ("rrf", "linear"):
        return _compile_fusion(model, own, ctx)
    child = _compile_child(model.retriever, own, ctx, "retriever")
    if own.kind == "pinned":
        return RetrieverPlan(model, own.window, children=(_compile_pins(model, child, own, ctx), child))
    rescorers = compile_rescorers(model.rescore, ctx) if own.kind == "rescorer" else ()
    if rescorers and child.search:  # Each shard rescores its own hits.
        if child.search.sort:
            raise EsplanError("Cannot use [sort] option in conjunction with [rescore].")
        child, rescorers = child._replace(search=child.search._replace(rescorers=rescorers)), ()
    return RetrieverPlan(model, own.window, children=(child,), rescorers=rescorers)


def _compile_fusion(model: Any, own: _Parent, ctx: Context) -> RetrieverPlan:
    if (model.query is None) == (not model.retrievers):
        rule = (
            "cannot combine [retrievers] and [query]"
            if model.retrievers
            else "must provide [retrievers] or [query]"
        )
        raise invalid_request(f"[{own.kind}] {rule}")
    if model.query is not None:
        model = model.model_copy(update={"retrievers": (_lexical_child(model, own.kind),)})
    elif model.fields:
        raise invalid_request(f"[{own.kind}] [query] must be provided when [fields] is specified")
    children = [
        _compile_child(child.retriever, own, ctx, "retrievers", place)
        for place, child in enumerate(model.retrievers)
    ]
    return RetrieverPlan(model, own.window, children=tuple(children))


def _lexical_child(model: Any, kind: str) -> Any:
    """The short form, `query` and `fields`. With no semantic fields, it is one search of them all."""
    if kind == "linear" and model.normalizer is None:
        raise invalid_request("[linear] [normalizer] must be provided when [query] is specified")
    fields = [f"{name}^{boost}" for name, boost in model.fields]
    query = parse_query({"multi_match": {"query": model.query, "type": "most_fields", "fields": fields}})
    standard = models.StandardRetriever.model_construct(query=query)
    wrapper = models.NormalizedRetriever if kind == "linear" else models.WeightedRetriever
    return wrapper.model_construct(retriever=models.Retriever.model_construct(standard=standard))


def _compile_pins(model: Any, organic: RetrieverPlan, own: _Parent, ctx: Context) -> RetrieverPlan:
    if organic.search and organic.search.sort:
        raise EsplanError("[pinned] retriever only supports sorting by score, invalid sort criterion")
    filters = tuple([compile_query(each, ctx) for each in own.filters])
    search = _bare_search(Bool((with_pins(_NOTHING, model, ctx),), filters), own.window)
    return RetrieverPlan(_blank(models.StandardRetriever), own.window, search)


def _compile_leaf(model: Any, parent: _Parent, ctx: Context) -> RetrieverPlan:
    keys, window = _as_keys(model, parent.filters), parent.window
    if keys.keys() == {"query"}:  # The commonest leaves need none of a request's other parts.
        ctx.size = window
        return RetrieverPlan(model, window, _bare_search(compile_query(keys["query"], ctx), window))
    if keys.keys() == {"knn"}:
        from esplan.planner.queries.knn import compile_sections

        return RetrieverPlan(
            model, window, _bare_search(_NOTHING, window, knn=compile_sections(keys["knn"], ctx))
        )
    for key in sorted(keys.keys() & {"search_after", "terminate_after"}):
        raise EsplanError(f"[{key}] cannot be used in children of compound retrievers", at=(*ctx.at, key))
    request = _blank(SearchRequest).model_copy(
        update=keys | {"size": window, "track_total_hits": TRACK_NO_HITS}
    )
    return RetrieverPlan(model, window, compile_request(request, ctx))


def _bare_search(query: Query, size: int, **parts: Any) -> CompiledSearch:
    return CompiledSearch(query, (), 0, size, TRACK_NO_HITS, _NO_FETCH, {}, **parts)


def _as_keys(model: Any, filters: Filters) -> dict[str, Any]:
    """What a leaf stands for, as keys of a request."""
    filters, given = (*model.filter, *filters), model.__dict__
    keys = {key: value for key in _STANDARD_KEYS if (value := given.get(key))}
    if isinstance(model, models.KnnRetriever):
        options = given | {"filter": filters, "name": None}
        del options["min_score"]
        keys["knn"] = (_blank(KnnSection).model_copy(update=options),)
    elif filters:
        keys["query"] = BoolQuery.model_construct(must=(model.query,) if model.query else (), filter=filters)
    return keys


@cache
def _blank(model: Any) -> Any:
    """One with every default. Copying it is far quicker than making another."""
    return model.model_construct()
