"""`_cat`: the node and its indices as tables."""

from collections.abc import Callable
from datetime import UTC, datetime

from esplan.engine.catalog import Entry
from esplan.engine.health import health, status_of
from esplan.engine.search.api import count
from esplan.engine.shard import Shard
from esplan.engine.stats import segment_listing, shard_stats
from esplan.engine.targets import ANY_STATE, EVERYTHING, SEARCHABLE
from esplan.rest.messages import Request
from esplan.rest.router import route
from esplan.rest.routes.aliases import is_named
from esplan.rest.tables import TABLE_PARAMS, Bytes, table
from esplan.runtime.json import Json

Rows = Callable[[Request], list[Json]]

_tables: list[str] = []
_TIME = "epoch|t|time timestamp|ts|hms"
_SHARD = "index|i|idx shard|s|sh prirep|p|pr"


def _cat(name: str, columns: str, *, by: str = "", params: str = "") -> Callable[[Rows], Rows]:
    """Serve the rows at `/_cat/name`, and at `/_cat/name/{by}`."""

    def register(rows: Rows) -> Rows:
        paths = [f"/_cat/{name}", *[f"/_cat/{name}/{{{by}}}"] * bool(by)]
        _tables.extend(paths)
        route("GET", *paths, params=f"{TABLE_PARAMS} {params}")(
            lambda request: table(request, columns, rows(request))
        )
        return rows

    return register


@route("GET", "/_cat")
def list_tables(request: Request) -> str:
    return "".join(f"{path}\n" for path in _tables)


@_cat(
    "indices",
    "health|h status|s index|i|idx uuid|id pri|p rep|r docs.count|dc docs.deleted|dd store.size|ss "
    "pri.store.size dataset.size ?creation.date|cd ?segments.count|sc",
    by="index",
    params="expand_wildcards health pri include_unloaded_segments",
)
def indices(request: Request) -> list[Json]:
    rows = [_index_row(entry) for entry in request.entries(ANY_STATE)]
    wanted = request.choice("health", "green", "yellow", "red")
    return [row for row in rows if row["health"] == wanted or "health" not in request.params]


def _index_row(entry: Entry) -> Json:
    index = entry.index
    row = {
        "health": status_of(index),
        "status": "close" if entry.closed else "open",
        "index": index.name,
        "uuid": index.uuid,
    }
    sizes = {"pri": len(index.shards), "rep": index.settings.number_of_replicas}
    stats = [shard_stats(shard) for shard in index.shards]
    stored = Bytes(sum(shard["store"]["size_in_bytes"] for shard in stats))
    contents = {
        "docs.count": sum(shard["docs"]["count"] for shard in stats),
        "docs.deleted": sum(shard["docs"]["deleted"] for shard in stats),
        "segments.count": sum(shard["segments"]["count"] for shard in stats),
        **dict.fromkeys(["store.size", "pri.store.size", "dataset.size"], stored),
    }
    return {
        **row,
        **sizes,
        "creation.date": index.settings["creation_date"],
        **({} if entry.closed else contents),
    }


@_cat("shards", f"{_SHARD} state|st docs|d|dc store|sto dataset ip ?id node|n", by="index")
def shards(request: Request) -> list[Json]:
    rows = []
    for entry in request.entries(EVERYTHING):
        for number, stats in enumerate(map(shard_stats, entry.index.shards)):
            size = Bytes(stats["store"]["size_in_bytes"])
            contents = {"state": "STARTED", "docs": stats["docs"]["count"], "store": size, "dataset": size}
            row = _place(request, entry, number) | contents
            rows += [row | own for own in _copies(entry.index.shards[number])]
    return rows


def _copies(shard: Shard) -> list[Json]:
    """How the row of each differs from that of a shard in this process."""
    if (locations := shard.locations()) is None:
        return [{}]
    return [
        {
            "prirep": "p" if at.primary else "r",
            "state": at.state,
            "ip": at.address,
            "id": at.node,
            "node": at.node,
        }
        for at in locations
    ] or [{"state": "UNASSIGNED", "ip": None, "id": None, "node": None}]


@_cat(
    "segments",
    f"{_SHARD} ip ?id segment|seg generation|g|gen docs.count|dc docs.deleted|dd size|si size.memory|sm "
    "committed|ic searchable|is version|v compound|ico",
    by="index",
)
def segments(request: Request) -> list[Json]:
    return [
        _place(request, entry, number)
        | segment
        | {"segment": name, "docs.count": segment["num_docs"], "docs.deleted": segment["deleted_docs"]}
        | {"size": Bytes(segment["size_in_bytes"]), "size.memory": 0, "searchable": segment["search"]}
        for entry in request.entries(SEARCHABLE)
        for number, shard in enumerate(entry.index.shards)
        for name, segment in segment_listing(shard).items()
    ]


@_cat(
    "nodes",
    "?id ip|i ?version|v node.role|r|role master|m name|n",
    params="full_id include_unloaded_segments",
)
def nodes(request: Request) -> list[Json]:
    engine = request.engine
    id = engine.node_id if request.flag("full_id") else engine.node_id[:4]
    return [
        {
            "id": id,
            "ip": "127.0.0.1",
            "version": engine.version,
            "node.role": "dm",
            "master": "*",
            "name": engine.name,
        }
    ]


@_cat("master", "id host|h ip node|n")
def master(request: Request) -> list[Json]:
    return [
        {"id": request.engine.node_id, "host": "127.0.0.1", "ip": "127.0.0.1", "node": request.engine.name}
    ]


@_cat(
    "aliases",
    "alias|a index|i|idx filter|f|fi routing.index|ri routing.search|rs is_write_index|w",
    by="name",
    params="expand_wildcards",
)
def aliases(request: Request) -> list[Json]:
    return [
        {"alias": name, "index": entry.index.name, "filter": "*" if "filter" in alias else "-"}
        | {
            "routing.index": alias.get("index_routing", "-"),
            "routing.search": alias.get("search_routing", "-"),
        }
        | {"is_write_index": str(alias.get("is_write_index", "-")).lower()}
        for entry in request.entries(EVERYTHING)
        for name, alias in entry.aliases.items()
        if is_named(request.names("name"), name)
    ]


@_cat("templates", "name|n index_patterns|t order|o|p version|v composed_of|c", by="name")
def templates(request: Request) -> list[Json]:
    catalog = request.engine.catalog
    return [
        {
            "name": name,
            "order": template.get("order", template.get("priority", 0)),
            "version": template.get("version"),
        }
        | {
            key: f"[{', '.join(template[key])}]"
            for key in ("index_patterns", "composed_of")
            if key in template
        }
        for name, template in (*catalog.templates.items(), *catalog.index_templates.items())
        if is_named(request.names("name"), name)
    ]


@_cat("count", f"{_TIME} count|dc|docs.count", by="index")
def document_count(request: Request) -> list[Json]:
    return [_now(request) | {"count": count(request.engine, request.targets(), {})["count"]}]


@_cat(
    "health",
    f"{_TIME} cluster|cl status|st node.total|nt node.data|nd shards|sh pri|p relo|r init|i unassign|u "
    "unassign.pri|up pending_tasks|pt max_task_wait_time|mtwt active_shards_percent|asp",
)
def cluster_health(request: Request) -> list[Json]:
    report = health(request.entries(EVERYTHING))
    return [
        _now(request)
        | {
            "cluster": request.engine.cluster_name,
            "status": report["status"],
            "node.total": 1,
            "node.data": 1,
        }
        | dict.fromkeys(["shards", "pri"], report["active_shards"])
        | dict.fromkeys(["relo", "init", "unassign", "unassign.pri", "pending_tasks"], 0)
        | {"max_task_wait_time": "-", "active_shards_percent": "100.0%"}
    ]


@_cat("plugins", "name|n component|c version|v")
@_cat("pending_tasks", "insertOrder|o timeInQueue|t priority|p source|s")
def nothing(request: Request) -> list[Json]:
    return []


def _place(request: Request, entry: Entry, shard: int) -> Json:
    node = {"ip": "127.0.0.1", "id": request.engine.node_id, "node": request.engine.name}
    return {"index": entry.index.name, "shard": shard, "prirep": "p", **node}


def _now(request: Request) -> Json:
    seconds = request.engine.clock.millis() // 1000
    return {"epoch": seconds, "timestamp": f"{datetime.fromtimestamp(seconds, UTC):%H:%M:%S}"}
