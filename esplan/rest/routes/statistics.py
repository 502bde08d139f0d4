"""What indices, shards and the node hold and have done."""

from collections.abc import Iterable

from esplan.engine.catalog import Entry
from esplan.engine.health import health, status_of
from esplan.engine.search.caches import Caches
from esplan.engine.search.contexts import SearchContexts
from esplan.engine.search.views import views_of
from esplan.engine.shard import Shard
from esplan.engine.stats import shard_stats
from esplan.engine.targets import EVERYTHING, SEARCHABLE
from esplan.rest.messages import INDICES_OPTIONS, Request
from esplan.rest.router import MASTER_TIMEOUTS, route
from esplan.rest.routes.cluster import about_nodes, node_identity
from esplan.rest.routes.maintenance import shard_routing, shards_header
from esplan.rest.search_options import search_options
from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches_any

_DETAIL = "level groups include_unloaded_segments"
_SECTION_OF_METRIC = {"merge": "merges"}
_GROUP = "queries:"


@route(
    "GET",
    *("/_stats", "/_stats/{metric}", "/{index}/_stats", "/{index}/_stats/{metric}"),
    params=f"{INDICES_OPTIONS} {_DETAIL} forbid_closed_indices",
)
def index_stats(request: Request) -> Json:
    level = request.choice("level", "indices", "cluster", "shards")
    indices = {entry.index.name: _index_stats(request, entry, level) for entry in request.entries(SEARCHABLE)}
    overall = _both(_sum(stats["total"] for stats in indices.values()))
    return (
        shards_header(request.targets())
        | {"_all": overall}
        | ({} if level == "cluster" else {"indices": indices})
    )


@route(
    "GET",
    *("/_nodes/stats", "/_nodes/stats/{metric}", "/_nodes/stats/{metric}/{index_metric}"),
    *(
        "/_nodes/{node_id}/stats",
        "/_nodes/{node_id}/stats/{metric}",
        "/_nodes/{node_id}/stats/{metric}/{index_metric}",
    ),
    params=f"{_DETAIL} timeout",
)
def node_stats(request: Request) -> Json:
    engine = request.engine
    indices = _sum(
        _shard_stats(request, shard, "index_metric") for i in engine.indices.values() for shard in i.shards
    )
    return about_nodes(request, {"timestamp": engine.clock.millis()} | request.metrics({"indices": indices}))


@route("GET", "/_cluster/stats", params="timeout")
def cluster_stats(request: Request) -> Json:
    engine, entries = request.engine, request.entries(EVERYTHING)
    totals = _sum(shard_stats(shard) for entry in entries for shard in entry.index.shards)
    report = health(entries)
    shards = {"total": report["active_shards"], "primaries": report["active_shards"]}
    held = {section: totals.get(section, {}) for section in ("docs", "store", "segments")}
    return {
        "_nodes": {"total": 1, "successful": 1, "failed": 0},
        "cluster_name": engine.cluster_name,
        "cluster_uuid": engine.node_id,
        "timestamp": engine.clock.millis(),
        "status": report["status"],
        "indices": {"count": len(entries), "shards": shards, **held},
        "nodes": {"count": {"total": 1, "data": 1, "master": 1}, "versions": [engine.version]},
    }


@route(
    "GET POST",
    *("/_search_shards", "/{index}/_search_shards"),
    params=f"{INDICES_OPTIONS} {MASTER_TIMEOUTS} routing preference local",
)
def search_shards(request: Request) -> Json:
    engine, targets = request.engine, request.targets()
    copy = shard_routing(request)["routing"] | {"relocating_node": None}
    views = views_of(targets, search_options(request))
    return {
        "nodes": {engine.node_id: node_identity(engine)},
        "indices": {
            target.index.name: {"filter": target.filter} if target.filter else {} for target in targets
        },
        "shards": [
            [
                copy | own | {"shard": view.shard.number, "index": view.index.name}
                for own in _copies(view.shard)
            ]
            for view in views
        ],
    }


def _copies(shard: Shard) -> list[Json]:
    """How each differs from a shard in this process."""
    if (locations := shard.locations()) is None:
        return [{}]
    return [{"state": at.state, "primary": at.primary, "node": at.node} for at in locations]


def _index_stats(request: Request, entry: Entry, level: str) -> Json:
    shards = [_shard_stats(request, shard, "metric") for shard in entry.index.shards]
    stats = {
        "uuid": entry.index.uuid,
        "health": status_of(entry.index),
        "status": "open",
        **_both(_sum(shards)),
    }
    if level == "shards":
        stats["shards"] = {str(number): [shard_routing(request) | own] for number, own in enumerate(shards)}
    return stats


def _shard_stats(request: Request, shard: Shard, parameter: str) -> Json:
    sections = (
        shard_stats(shard)
        | {"search": _search_stats(request, shard)}
        | request.engine.service(Caches).stats(shard)
    )
    return request.metrics(sections, parameter, _SECTION_OF_METRIC)


def _search_stats(request: Request, shard: Shard) -> Json:
    contexts = request.engine.service(SearchContexts).open_on(shard)
    stats: Json = {
        "open_contexts": len(contexts),
        "query_total": shard.counters["queries"],
        "query_time_in_millis": shard.counters.millis("queries"),
        "scroll_current": sum(context.scroll is not None for context in contexts),
    }
    if patterns := [_GROUP + ("*" if name == "_all" else name) for name in request.names("groups")]:
        groups = (name for name in shard.counters.names() if matches_any(patterns, name))
        stats["groups"] = {
            name.removeprefix(_GROUP): {"query_total": shard.counters[name]} for name in groups
        }
    return stats


def _both(stats: Json) -> Json:
    return {"primaries": stats, "total": stats}


def _sum(parts: Iterable[Json]) -> Json:
    """Add up the numbers that stand in the same place."""
    total: Json = {}
    for part in parts:
        for key, value in part.items():
            total[key] = (
                _sum([total.get(key, {}), value]) if isinstance(value, dict) else total.get(key, 0) + value
            )
    return total
