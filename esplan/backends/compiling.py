"""From a request to its compiled form, and from a refused node back to its place in the request."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from esplan.grammar.queries import QueryModel
from esplan.grammar.request import SearchRequest, parse_request
from esplan.planner.aggregations.tree import Aggregation, AggregationsPlan, Node
from esplan.planner.context import Context
from esplan.planner.form import CompiledForm, Refusal, form_of
from esplan.planner.request import compile_request
from esplan.planner.sort import SortKey
from esplan.planner.tree import Query
from esplan.runtime.clock import Clock
from esplan.runtime.errors import EsplanError, JsonPath
from esplan.runtime.json import Json
from esplan.schema.mapping import Mapping


def context_without_data(body: Json, mapping: Mapping, index: str, clock: Clock | None = None) -> Context:
    return Context(mapping, (clock or Clock()).millis(), index, _refuse_look_up, body=body)


def _refuse_look_up(index: str, id: str, routing: str | None) -> Json | None:
    raise Refusal(f"{index}/{id}", "a backend cannot look up the documents of an index")


@contextmanager
def compiled(ctx: Context, request: SearchRequest | None = None) -> Iterator[CompiledForm]:
    """The form of `ctx.body`, of which `request` is the model. A refusal in the block gets its JSON path."""
    request = request or parse_request(ctx.body)
    if request.runtime_mappings:
        raise Refusal("runtime_mappings", "the compiled form has no place for it", at=("runtime_mappings",))
    form = form_of(request, compile_request(request, ctx), ctx.mapping)
    try:
        yield form
    except Refusal as refusal:
        refusal.at = refusal.at or _place(refusal.node, form, request, ctx)
        refusal.reason += f", at [{'.'.join(map(str, refusal.at))}]"
        refusal.args = (refusal.reason,)
        raise


def _place(node: object, form: CompiledForm, request: SearchRequest, ctx: Context) -> JsonPath:
    if isinstance(node, Query):
        return _place_of_query(node, request, ctx)
    if isinstance(node, SortKey):
        return ("sort", form.sort.index(node)) if isinstance(ctx.body["sort"], list) else ("sort",)
    if isinstance(node, Node) and form.aggregations:
        return next(_places_of_aggregation(node, form.aggregations, ctx.body), ())
    return (node,) if isinstance(node, str) else ()


def _place_of_query(node: Query, request: SearchRequest, ctx: Context) -> JsonPath:
    """Nodes carry no places, so the request is compiled again. The innermost query is heard of first."""
    heard: list[tuple[JsonPath, Query]] = []

    def observe(model: QueryModel, tree: Query | EsplanError) -> None:
        if isinstance(tree, Query):
            heard.extend((again.at, each) for each in tree.walk())

    again = replace(ctx, named={}, inner_hits={}, observer=observe)
    compile_request(request, again)
    rewritten_from = (at for at, each in heard if type(each) is type(node))
    return next((at for at, each in heard if each == node), None) or next(rewritten_from, ("query",))


def _places_of_aggregation(
    node: Node, parent: Aggregation | AggregationsPlan, body: Any
) -> Iterator[JsonPath]:
    key = "aggs" if "aggs" in body else "aggregations"
    for sub in (*parent.subs, *parent.pipelines):
        if sub is node:
            yield key, sub.name
        elif isinstance(sub, Aggregation):
            for rest in _places_of_aggregation(node, sub, body[key][sub.name]):
                yield key, sub.name, *rest
