"""One search, from its compiled form to Elasticsearch's response."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter_ns
from typing import Any, NamedTuple

from esplan.engine.search import phases
from esplan.engine.search.fleet import Fleet
from esplan.engine.search.options import DEFAULT_OPTIONS, SearchOptions
from esplan.engine.search.phases import Inputs
from esplan.engine.search.shard_search import QueryResult
from esplan.executor.collapse import in_groups
from esplan.executor.explanation import Explanation
from esplan.executor.sorting import Hit
from esplan.grammar.request import TRACK_NO_HITS
from esplan.planner.request import CompiledSearch
from esplan.planner.tree import Bool
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json

Explain = Callable[[Sequence[Hit]], Sequence[Explanation | None]]


class Outcome(NamedTuple):
    response: Json
    page: list[Hit]
    inputs: Inputs
    """What the shards were told, which the next page of a scroll builds on."""


def run(fleet: Fleet, options: SearchOptions, inputs: Inputs) -> Outcome:
    compiled, explain, results = fleet.compiled, None, None
    children: Sequence[Fleet] = ()
    if compiled.retriever:
        from esplan.engine.search.retrievers import retrieve

        results, inputs, explain, children = retrieve(fleet, options, inputs)
    elif compiled.knn:
        results = phases.only_neighbours(fleet) if not inputs and options.scroll is None else None
        inputs = inputs if results else phases.dfs(fleet, inputs)
    elif options.search_type == "dfs_query_then_fetch" and len(fleet.shards) > 1:
        inputs = phases.dfs(fleet, inputs)
    elif len(fleet.shards) > 1 and options.scroll is None:
        phases.can_match(fleet, options)
    results = results or phases.query(fleet, inputs)
    started = perf_counter_ns()
    page = phases.merge(fleet, results)
    response = _reduce(fleet, compiled, results, options)
    fleet.note("reduce", started)
    if page:
        response["hits"]["hits"] = _fetch(fleet, page, options, explain, inputs)
    response["_shards"] = fleet.summary()
    if fleet.profiled:
        response["profile"] = _profile(fleet, children)
    return Outcome(response, page, inputs)


def empty_response(total: Any = None, max_score: Any = None) -> Json:
    hits = (
        {"max_score": max_score, "hits": []}
        if total is None
        else {"total": total, "max_score": max_score, "hits": []}
    )
    return {"took": 0, "timed_out": False, "_shards": None, "hits": hits}


def total_of(count: int, count_up_to: int, as_int: bool) -> Any:
    if count_up_to == TRACK_NO_HITS:
        return -1 if as_int else None
    if as_int:
        return count
    return {"value": min(count, count_up_to), "relation": "gte" if count > count_up_to else "eq"}


def _reduce(
    fleet: Fleet, compiled: CompiledSearch, results: Sequence[QueryResult], options: SearchOptions
) -> Json:
    total, max_score = 0, None
    for result in results:
        total += result.total
        if result.max_score is not None and (max_score is None or result.max_score > max_score):
            max_score = result.max_score
    response = empty_response(total_of(total, compiled.count_up_to, options.total_as_int), max_score)
    if compiled.timeout and any(result.timed_out for result in results):
        if not fleet.allows_partial:
            raise EsplanError("Time exceeded", "search_timeout_exception", 429)
        response["timed_out"] = True
    if compiled.terminate_after:
        response["terminated_early"] = any(result.terminated_early for result in results)
    if compiled.aggregations:
        from esplan.executor.aggregations import reduce

        partials = [result.aggregations for result in results]
        most = fleet.engine.settings["search.max_buckets"]
        response["aggregations"] = reduce(
            compiled.aggregations, partials, options.typed_keys, most, options.total_as_int
        )
    if compiled.suggest:
        from esplan.executor import suggest

        response["suggest"] = suggest.reduce(
            compiled.suggest, [result.suggestions for result in results], options.typed_keys
        )
    return response


def _fetch(
    fleet: Fleet, page: list[Hit], options: SearchOptions, explain: Explain | None, inputs: Inputs
) -> list[Json]:
    compiled = fleet.compiled
    shown = phases.for_hits(
        fleet, "fetch", page, lambda shard, own: shard.fetch(own, options.named_query_scores)
    )
    if compiled.explain:
        places = {hit.place for hit in page}
        where = {place: {"_shard": fleet.name_of(place), "_node": fleet.node_of(place)} for place in places}
        for at, explanation in enumerate(explain(page) if explain else phases.explain(fleet, page)):
            if explanation and (hit := shown[at]):
                shown[at] = {**where[page[at].place], **hit, "_explanation": explanation.to_json()}
    if compiled.collapse and compiled.collapse.inner_hits:
        for hit, best in zip(shown, page, strict=True):
            if hit:
                hit["inner_hits"] = hit.get("inner_hits", {}) | _expand_group(
                    fleet, best.group, options, inputs
                )
    return [hit for hit in shown if hit is not None] if fleet.failures else shown  # type: ignore[return-value]


def _expand_group(fleet: Fleet, group: Any, options: SearchOptions, inputs: Inputs) -> Json:
    """The inner hits of one collapsed hit: for each definition, a search of its group."""
    expanded, options = {}, DEFAULT_OPTIONS._replace(total_as_int=options.total_as_int)
    inputs = {place: given._replace(ranked=None, after=None) for place, given in inputs.items()}
    assert fleet.compiled.collapse
    for at, (name, _) in enumerate(fleet.compiled.collapse.inner_hits):

        def of_group(compiled: CompiledSearch, at: int = at) -> CompiledSearch:
            assert compiled.collapse
            inner, member = compiled.collapse.inner_hits[at][1], in_groups(compiled.collapse.field, [group])
            return inner._replace(
                post_filter=Bool(filter=(inner.post_filter, member)) if inner.post_filter else member
            )

        inner_fleet = fleet.running(of_group)
        expanded[name] = {"hits": run(inner_fleet, options, inputs).response["hits"]}
    return expanded


def _profile(fleet: Fleet, children: Sequence[Fleet]) -> Json:
    """`children` ran the searches of a retriever. `phases` is an addition to Elasticsearch's shape."""
    shards = []
    for place, shard in fleet.shards.items():
        view, node, own = fleet.views[place], fleet.node_of(place), shard.profile()
        for child in children:
            theirs = child.shards[place].profile()
            own["searches"] += theirs["searches"]
            if "dfs" in theirs:
                sections = own.get("dfs", {}).get("knn", []) + theirs["dfs"].get("knn", [])
                own["dfs"] = theirs["dfs"] | {"knn": sections}
        names = {
            "node_id": node,
            "shard_id": view.shard.number,
            "index": view.index.name,
            "cluster": "(local)",
        }
        shards.append({"id": f"[{node}]{fleet.name_of(place)}", **names, **own})
    origin = min(phase["start_in_nanos"] for phase in fleet.phases)
    return {
        "shards": shards,
        "phases": [phase | {"start_in_nanos": phase["start_in_nanos"] - origin} for phase in fleet.phases],
    }
