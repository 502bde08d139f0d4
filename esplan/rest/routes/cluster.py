"""The cluster, which is this one node."""

import operator
import os
import platform
import re
import time
from dataclasses import replace

from esplan.engine import cluster_settings
from esplan.engine.catalog import Catalog
from esplan.engine.health import STATUSES, health
from esplan.engine.node import Engine
from esplan.engine.targets import EVERYTHING
from esplan.grammar.administration import ClusterSettingsUpdate
from esplan.grammar.faults import invalid_request, parse
from esplan.rest.messages import ACKNOWLEDGED, INDICES_OPTIONS, Reply, Request
from esplan.rest.router import MASTER_TIMEOUTS, route
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches_any
from esplan.schema.settings import nest

_NODE_SECTIONS = ("settings", "os", "process", "jvm", "thread_pool", "transport", "http", "plugins", "ingest")
_WAITS = (
    "wait_for_status wait_for_events wait_for_nodes wait_for_active_shards "
    "wait_for_no_relocating_shards wait_for_no_initializing_shards"
)
_HEALTH_WAIT_MILLIS, _HEALTH_POLL_SECONDS = 30_000, 0.1
_LUCENE_VERSIONS = {8: "9.12.2", 9: "10.4.0"}  # Those whose scoring esplan follows.


@route("GET HEAD", "/", read_only=True)
def info(request: Request) -> Json:
    engine, major = request.engine, request.engine.options.compat
    return {
        "name": engine.name,
        "cluster_name": engine.cluster_name,
        "cluster_uuid": engine.node_id,
        "version": {
            "number": engine.version,
            "build_flavor": "default",
            "build_type": "esplan",
            "build_hash": "unknown",
            "build_date": "1970-01-01T00:00:00.000Z",
            "build_snapshot": False,
            "lucene_version": _LUCENE_VERSIONS[major],
            "minimum_wire_compatibility_version": "8.19.0" if major == 9 else "7.17.0",
            "minimum_index_compatibility_version": f"{major - 1}.0.0",
        },
        "tagline": "You Know, for Search",
    }


@route(
    "GET",
    *("/_cluster/health", "/_cluster/health/{index}"),
    params=f"{INDICES_OPTIONS} {MASTER_TIMEOUTS} {_WAITS} level local",
    read_only=True,
)
def cluster_health(request: Request) -> Reply:
    """Only the status of shards on Ray can change. Any other condition that fails times out at once."""
    level = request.choice("level", "cluster", "indices", "shards")
    wanted = request.choice("wait_for_status", *STATUSES)
    try:
        report, missing = _awaited_health(request, level, wanted), False
    except EsplanError as error:
        if error.type != "index_not_found_exception":
            raise
        report, missing = health([], level) | {"status": "red"}, True
    timed_out = not _is_one(request.params.get("wait_for_nodes", "1")) or missing or _is_worse(report, wanted)
    return Reply(
        408 if timed_out else 200,
        {"cluster_name": request.engine.cluster_name, "timed_out": timed_out} | report,
    )


@route("GET", "/_cluster/settings", params=f"{MASTER_TIMEOUTS} flat_settings include_defaults")
def get_cluster_settings(request: Request) -> Json:
    catalog = request.engine.catalog
    sections = {"persistent": catalog.persistent_settings, "transient": catalog.transient_settings}
    if request.flag("include_defaults"):
        given = {*catalog.persistent_settings, *catalog.transient_settings}
        sections["defaults"] = {
            key: known.text for key, known in cluster_settings.KNOWN.items() if key not in given
        }
    return {name: request.shown_settings(flat) for name, flat in sections.items()}


@route("PUT", "/_cluster/settings", params=f"{MASTER_TIMEOUTS} flat_settings")
def put_cluster_settings(request: Request) -> Json:
    update = parse(ClusterSettingsUpdate, request.required_json(), name="cluster_update_settings_request")
    if not (update.persistent or update.transient):
        raise invalid_request("no settings to update")

    def change(catalog: Catalog) -> Catalog:
        return replace(
            catalog,
            persistent_settings=cluster_settings.updated(catalog.persistent_settings, update.persistent),
            transient_settings=cluster_settings.updated(catalog.transient_settings, update.transient),
        )

    request.engine.change(change)
    return ACKNOWLEDGED | {
        name: request.shown_settings(cluster_settings.updated({}, given)) for name, given in update
    }


@route(
    "GET",
    *("/_cluster/state", "/_cluster/state/{metric}", "/_cluster/state/{metric}/{index}"),
    params=f"{INDICES_OPTIONS} {MASTER_TIMEOUTS} local flat_settings",
)
def cluster_state(request: Request) -> Json:
    engine = request.engine
    indices = {
        entry.index.name: {
            "state": "close" if entry.closed else "open",
            "settings": request.shown_settings(entry.index.settings.to_json(flat=True)),
            "mappings": {"_doc": entry.index.mapping.to_json()},
            "aliases": sorted(entry.aliases),
        }
        for entry in request.entries(replace(EVERYTHING, ignore_unavailable=True))
    }
    templates = {name: t | {"settings": nest(t["settings"])} for name, t in engine.catalog.templates.items()}
    sections = {
        "master_node": engine.node_id,
        "nodes": {engine.node_id: node_identity(engine)},
        "metadata": {"cluster_uuid": engine.node_id, "templates": templates, "indices": indices},
    }
    return {"cluster_name": engine.cluster_name, "cluster_uuid": engine.node_id} | request.metrics(sections)


@route("GET", "/_cluster/pending_tasks", params=f"{MASTER_TIMEOUTS} local")
def pending_tasks(request: Request) -> Json:
    return {"tasks": []}


@route("GET", "/_nodes", "/_nodes/{node_id}", "/_nodes/{node_id}/{metric}", params="flat_settings timeout")
def nodes_info(request: Request) -> Json:
    engine = request.engine
    system = {"name": platform.system(), "arch": platform.machine(), "available_processors": os.cpu_count()}
    details = {
        "version": engine.version,
        "build_flavor": "default",
        "os": system,
        "process": {"id": os.getpid()},
    }
    http = {"publish_address": request.headers.get("host", "esplan:9200")}  # For clients that sniff.
    return about_nodes(request, details | {"http": http, "plugins": [], "modules": []})


def node_identity(engine: Engine) -> Json:
    place = {"transport_address": "127.0.0.1:0", "host": "127.0.0.1", "ip": "127.0.0.1"}
    return {"name": engine.name, **place, "roles": ["data", "master"], "attributes": {}}


def about_nodes(request: Request, details: Json) -> Json:
    """The part of the path that selects nodes may name sections instead."""
    engine, selectors = request.engine, request.names("node_id") or ["_all"]
    ours = (
        "_all",
        "_local",
        "_master",
        "data:true",
        "master:true",
        engine.node_id,
        engine.name,
        *_NODE_SECTIONS,
    )
    selected = any(matches_any(selectors, name) for name in ours)
    nodes = {engine.node_id: node_identity(engine) | details} if selected else {}
    return {
        "_nodes": {"total": len(nodes), "successful": len(nodes), "failed": 0},
        "cluster_name": engine.cluster_name,
        "nodes": nodes,
    }


def _awaited_health(request: Request, level: str, wanted: str) -> Json:
    timeout = request.millis("timeout")
    deadline = time.monotonic() + (_HEALTH_WAIT_MILLIS if timeout is None else timeout) / 1000
    while (
        _is_worse(report := health(request.entries(EVERYTHING), level), wanted)
        and time.monotonic() < deadline
    ):
        time.sleep(_HEALTH_POLL_SECONDS)
    return report


def _is_worse(report: Json, status: str) -> bool:
    return STATUSES.index(report["status"]) < STATUSES.index(status)


def _is_one(condition: str) -> bool:
    """Whether one node meets a condition such as `>=2` or `le(3)`."""
    found = re.fullmatch(r"(>=|<=|>|<|ge|le|gt|lt|)\(?(\d{1,9})\)?", condition)
    if not found:
        raise EsplanError(f"Failed to parse [wait_for_nodes] with value [{condition}]")
    name = {">=": "ge", "<=": "le", ">": "gt", "<": "lt", "": "eq"}.get(found[1], found[1])
    return bool(getattr(operator, name)(1, int(found[2])))
