"""Refreshing, flushing and merging, and the segments that result."""

from collections.abc import Callable

from esplan.engine.index import Index
from esplan.engine.search.caches import Caches
from esplan.engine.stats import segment_listing
from esplan.engine.targets import Target
from esplan.rest.messages import INDICES_OPTIONS, Request
from esplan.rest.router import route
from esplan.rest.routes.tasks import as_task
from esplan.runtime.json import Json


@route("GET POST", "/_refresh", "/{index}/_refresh", params=INDICES_OPTIONS)
def refresh(request: Request) -> Json:
    return for_each_index(request, Index.refresh)


@route("GET POST", "/_flush", "/{index}/_flush", params=f"{INDICES_OPTIONS} force wait_if_ongoing")
def flush(request: Request) -> Json:
    return for_each_index(request, Index.flush)


@route(
    "POST",
    *("/_forcemerge", "/{index}/_forcemerge"),
    params=f"{INDICES_OPTIONS} max_num_segments only_expunge_deletes flush wait_for_completion",
)
def force_merge(request: Request) -> Json:
    most, only_deletes = request.integer("max_num_segments"), request.flag("only_expunge_deletes")
    response = for_each_index(request, lambda index: index.force_merge(most, only_deletes))
    return as_task(request, "indices:admin/forcemerge", response)


@route(
    "POST",
    "/_cache/clear",
    "/{index}/_cache/clear",
    params=f"{INDICES_OPTIONS} query request fielddata fields",
)
def clear_caches(request: Request) -> Json:
    """Naming no cache clears them all."""
    caches = request.engine.service(Caches)
    everything = not ("fields" in request.params or any(map(request.flag, ("query", "request", "fielddata"))))
    filters, responses = everything or request.flag("query"), everything or request.flag("request")

    def clear(index: Index) -> None:
        for shard in index.shards:
            caches.clear(shard, filters=filters, responses=responses)

    return for_each_index(request, clear)


@route("GET", "/_segments", "/{index}/_segments", params=INDICES_OPTIONS)
def segments(request: Request) -> Json:
    targets, routing = request.targets(), shard_routing(request)
    indices = {
        target.index.name: {
            "shards": {
                str(shard.number): [routing | _segments(segment_listing(shard))]
                for shard in target.index.shards
            }
        }
        for target in targets
    }
    return shards_header(targets) | {"indices": indices}


def for_each_index(request: Request, act: Callable[[Index], None]) -> Json:
    targets = request.targets()
    for target in targets:
        act(target.index)
    return shards_header(targets)


def shards_header(targets: list[Target]) -> Json:
    """As on any cluster of one node, the total counts replicas that were never assigned."""
    settings = [target.index.settings for target in targets]
    total = sum(each.number_of_shards * (1 + each.number_of_replicas) for each in settings)
    return {
        "_shards": {
            "total": total,
            "successful": sum(each.number_of_shards for each in settings),
            "failed": 0,
        }
    }


def shard_routing(request: Request) -> Json:
    return {"routing": {"state": "STARTED", "primary": True, "node": request.engine.node_id}}


def _segments(listing: dict[str, Json]) -> Json:
    committed = sum(segment["committed"] for segment in listing.values())
    return {"num_committed_segments": committed, "num_search_segments": len(listing), "segments": listing}
