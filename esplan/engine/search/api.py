"""The engine's search calls. Bodies and responses are Elasticsearch's."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from time import perf_counter_ns
from typing import TYPE_CHECKING, Any

from esplan.engine.search import coordinator
from esplan.engine.search.caches import Caches
from esplan.engine.search.checks import check_batch_size, check_request
from esplan.engine.search.contexts import SearchContext, SearchContexts
from esplan.engine.search.fleet import Fleet, fleet_type
from esplan.engine.search.frames import Framed, framed
from esplan.engine.search.options import DEFAULT_OPTIONS, SearchOptions
from esplan.engine.search.phases import Inputs
from esplan.engine.search.shard_search import NO_INPUT, QueryInput
from esplan.engine.search.views import View, views_of
from esplan.engine.targets import Target
from esplan.executor.sorting import After
from esplan.grammar.base import INT_MAX
from esplan.grammar.request import TRACK_NO_HITS, SearchRequest, parse_request
from esplan.grammar.sort import FieldSort
from esplan.planner.context import Context
from esplan.planner.tree import MatchNone
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.patience import may_block
from esplan.runtime.units import parse_millis
from esplan.schema.mapping import Mapping

if TYPE_CHECKING:
    from esplan.engine.node import Engine

__all__ = [
    "SearchOptions",
    "clear_scroll",
    "close_point_in_time",
    "count",
    "open_point_in_time",
    "scan",
    "scroll",
    "search",
]

_COUNT_KEYS = {"query", "min_score", "terminate_after"}


@dataclass(slots=True)
class _Scroll:
    fleet: Fleet
    inputs: Inputs
    count: int
    max_score: Any


def search(
    engine: Engine, targets: Sequence[Target], body: Json, options: SearchOptions = DEFAULT_OPTIONS
) -> Json:
    """With a `pit` in the body, `targets` is not used."""
    if engine.stand_in and targets:
        return engine.stand_in(body, options)
    started = perf_counter_ns()
    views: Sequence[View] = ()
    if ("knn" in body or "retriever" in body) and options == DEFAULT_OPTIONS and "pit" not in body:
        views = views_of(targets, options)
        if response := _by_shape()(engine, views, body):
            return _timed(response, views, started)
    parts = framed(body) if options.scroll is None and not options.total_as_int else None
    request = check_request(parts.frame.request if parts else parse_request(body), options)
    views = _pinned_views(engine, request) if request.pit else views or views_of(targets, options)
    if request.pit and request.sort:
        request = _with_tiebreaker(request)
    if options.scroll is not None:
        may_block()
        check_batch_size(request, views)
        engine.service(SearchContexts).check_keep_alive(options.scroll)
    fleet, outcome = _first_page(engine, views, request, body, options, started, parts)
    response = outcome.response
    if options.scroll is not None and views:
        context = SearchContext(views, options.scroll, _scroll_after(fleet, outcome))
        response = {"_scroll_id": engine.service(SearchContexts).add(context), **response}
    elif request.pit:
        response = {"pit_id": request.pit.id, **response}
    return _timed(response, views, started, request.stats)


def count(
    engine: Engine, targets: Sequence[Target], body: Json, options: SearchOptions = DEFAULT_OPTIONS
) -> Json:
    if strangers := sorted(body.keys() - _COUNT_KEYS):
        raise EsplanError(
            f"request does not support [{strangers[0]}]", "parsing_exception", at=(strangers[0],)
        )
    response = search(
        engine, targets, body | {"size": 0, "track_total_hits": True}, options._replace(total_as_int=True)
    )
    ended = {"terminated_early": response["terminated_early"]} if "terminated_early" in response else {}
    return {**ended, "count": response["hits"]["total"], "_shards": response["_shards"]}


def scroll(
    engine: Engine, scroll_id: str, keep_alive: int | None, options: SearchOptions = DEFAULT_OPTIONS
) -> Json:
    """Without `keep_alive`, this page is the last."""
    may_block()
    started, contexts = perf_counter_ns(), engine.service(SearchContexts)
    context = contexts.get(scroll_id, keep_alive, scroll=True)
    with context.lock:
        response = _next_page(context.scroll, options)
    if keep_alive is None:
        contexts.remove([scroll_id], scroll=True)
    return _timed({"_scroll_id": scroll_id, **response}, context.views, started)


def clear_scroll(engine: Engine, ids: Sequence[str] | None) -> Json:
    return {"succeeded": True, "num_freed": engine.service(SearchContexts).remove(ids, scroll=True)}


def open_point_in_time(
    engine: Engine, targets: Sequence[Target], keep_alive: int, options: SearchOptions = DEFAULT_OPTIONS
) -> Json:
    views = views_of(targets, options)
    id = engine.service(SearchContexts).add(SearchContext(views, keep_alive))
    return {"id": id, "_shards": Fleet(engine, views, True, False).summary()}


def close_point_in_time(engine: Engine, id: str) -> Json:
    return {"succeeded": True, "num_freed": engine.service(SearchContexts).remove([id], scroll=False)}


def scan(
    engine: Engine, targets: Sequence[Target], body: Json, options: SearchOptions = DEFAULT_OPTIONS
) -> Iterator[list[Json]]:
    """Every hit, a page at a time, from one snapshot. A shard that fails ends it with an error."""
    options = options._replace(scroll=0, allow_partial_results=False)
    request = check_request(parse_request({"sort": "_doc"} | body), options)
    fleet, outcome = _first_page(
        engine, views_of(targets, options), request, body, options, perf_counter_ns()
    )
    page, state = outcome.response["hits"]["hits"], _scroll_after(fleet, outcome)
    while page:
        yield page
        page = _next_page(state, options)["hits"]["hits"]


@cache
def _by_shape() -> Callable[[Engine, Sequence[View], Json], Json | None]:
    """Imported by the first request with vectors."""
    from esplan.engine.search.shapes import answer_by_shape

    return answer_by_shape


def _first_page(
    engine: Engine,
    views: Sequence[View],
    request: SearchRequest,
    body: Json,
    options: SearchOptions,
    started: int,
    parts: Framed | None = None,
) -> tuple[Fleet, coordinator.Outcome]:
    allows_partial = options.allow_partial_results
    if allows_partial is None:
        allows_partial = engine.settings["search.default_allow_partial_results"]
    fleet = fleet_type(engine)(engine, views, bool(allows_partial), request.profile)
    if not views:
        if request.aggs:  # Some faults do not depend on any mapping.
            from esplan.planner.aggregations import compile_aggregations

            compile_aggregations(request.aggs, Context(Mapping.parse(), body=body))
        total = coordinator.total_of(0, request.track_total_hits, options.total_as_int)
        response = coordinator.empty_response(total, 0.0) | {"_shards": fleet.summary()}
        return fleet, coordinator.Outcome(response, [], {})
    fleet.note("parse", started)
    fleet.compile(request, body, engine.clock.millis(), parts)
    inputs = _slices(request, views) if request.slice else {}
    if request.size or request.profile or options.request_cache is False:
        return fleet, coordinator.run(fleet, options, inputs)
    caches = engine.service(Caches)
    response = caches.response(fleet, body, options, lambda: coordinator.run(fleet, options, inputs).response)
    return fleet, coordinator.Outcome(response, [], inputs)


def _slices(request: SearchRequest, views: Sequence[View]) -> Inputs:
    assert request.slice
    most = min(view.index.settings["max_slices_per_scroll"] for view in views)
    if request.slice.max > most:
        raise EsplanError(
            f"The number of slices [{request.slice.max}] is too large. "
            f"It must be less than [{most}]. This limit can "
            "be set by changing the [index.max_slices_per_scroll] index level setting."
        )
    # Slices are dealt out to the shards, and only a shard with several is cut further.
    field, number, count, shards = request.slice.field, request.slice.id, request.slice.max, len(views)
    inputs = dict.fromkeys(range(shards), QueryInput(query=MatchNone("not part of this slice")))
    if count <= shards:
        return inputs | dict.fromkeys(range(number, shards, count), NO_INPUT)
    part, place = divmod(number, shards)
    return inputs | {place: QueryInput(slice=(field, part, count // shards + (count % shards > place)))}


def _scroll_after(fleet: Fleet, outcome: coordinator.Outcome) -> _Scroll:
    hits = outcome.response["hits"]
    count = hits["total"]["value"] if isinstance(hits["total"], dict) else hits["total"]
    return _Scroll(fleet, _moved_on(outcome), count, hits["max_score"])


def _moved_on(outcome: coordinator.Outcome) -> Inputs:
    """Each shard goes on behind the last of its hits that were shown."""
    lasts = {hit.place: After(hit.values or (hit.score,), hit.doc) for hit in outcome.page}
    return outcome.inputs | {
        place: outcome.inputs.get(place, NO_INPUT)._replace(after=last) for place, last in lasts.items()
    }


def _next_page(state: _Scroll, options: SearchOptions) -> Json:
    fleet = state.fleet.running(
        lambda first: first._replace(aggregations=None, suggest=None, knn=(), count_up_to=TRACK_NO_HITS)
    )
    outcome = coordinator.run(fleet, options._replace(scroll=0, search_type=None), state.inputs)
    state.inputs = _moved_on(outcome)
    total = coordinator.total_of(state.count, INT_MAX, options.total_as_int)
    return outcome.response | {
        "hits": {"total": total, "max_score": state.max_score, "hits": outcome.response["hits"]["hits"]}
    }


def _pinned_views(engine: Engine, request: SearchRequest) -> Sequence[View]:
    assert request.pit
    keep_alive = (
        None if request.pit.keep_alive is None else parse_millis(request.pit.keep_alive, "keep_alive")
    )
    return engine.service(SearchContexts).get(request.pit.id, keep_alive, scroll=False).views


def _with_tiebreaker(request: SearchRequest) -> SearchRequest:
    if any(getattr(key, "field", "") == "_shard_doc" for key in request.sort):
        return request
    if request.search_after and len(request.search_after) == len(request.sort):
        return request  # The client pages by its own keys.
    return request.model_copy(update={"sort": (*request.sort, FieldSort.model_construct(field="_shard_doc"))})


def _timed(response: Json, views: Sequence[View], started: int, groups: Sequence[str] = ()) -> Json:
    spent = perf_counter_ns() - started
    response["took"] = spent // 1_000_000
    for view in views:
        view.shard.counters.add(queries=1, queries_nanos=spent)
        if groups:
            view.shard.counters.add(**{f"queries:{group}": 1 for group in groups})
    return response
