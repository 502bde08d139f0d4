"""Creating, reading, changing and deleting indices."""

from dataclasses import replace
from functools import partial
from typing import Literal

from esplan.engine import administration
from esplan.engine.catalog import Entry
from esplan.engine.targets import ANY_STATE
from esplan.rest.messages import ACKNOWLEDGED, INDICES_OPTIONS, Reply, Request
from esplan.rest.router import MASTER_TIMEOUTS, route
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches_any
from esplan.schema.dates.formats import date_format

_CHANGE = f"{INDICES_OPTIONS} {MASTER_TIMEOUTS}"
_READ = f"{_CHANGE} local"
_SHOW_SETTINGS = f"{_READ} flat_settings include_defaults"
_START = f"{MASTER_TIMEOUTS} wait_for_active_shards"
_STARTED = ACKNOWLEDGED | {"shards_acknowledged": True}
_OPEN = replace(ANY_STATE, expand_wildcards=frozenset({"open"}))
_CLOSED = replace(ANY_STATE, expand_wildcards=frozenset({"closed"}))
_AT_LEAST_ONE = replace(ANY_STATE, allow_no_indices=False)
_FEATURES = ("aliases", "mappings", "settings")


@route("PUT", "/{index}", params=_START)
def create_index(request: Request) -> Json:
    return _STARTED | {"index": request.engine.create_index(request.params["index"], request.json()).name}


@route("DELETE", "/{index}", params=_CHANGE)
def delete_index(request: Request) -> Json:
    options = request.indices_options(administration.CONCRETE)
    administration.delete_indices(request.engine, request.params["index"], options)
    return ACKNOWLEDGED


@route("GET", "/{index}", params=f"{_SHOW_SETTINGS} features")
def get_index(request: Request) -> Json:
    features = request.names("features") or _FEATURES
    if unknown := set(features).difference(_FEATURES):
        raise EsplanError(f"Invalid features specified [{','.join(sorted(unknown))}]")
    left_out: Json = {feature: {} for feature in _FEATURES if feature not in features}
    return {
        entry.index.name: {"aliases": entry.aliases, "mappings": entry.index.mapping.to_json()}
        | _settings(request, entry)
        | left_out
        for entry in request.entries(_OPEN)
    }


@route("HEAD", "/{index}", params=_SHOW_SETTINGS, read_only=True)
def index_exists(request: Request) -> Reply:
    request.targets(_OPEN)
    return Reply(200, {})


@route("GET", "/_mapping", "/_mappings", "/{index}/_mapping", "/{index}/_mappings", params=_READ)
def get_mapping(request: Request) -> Json:
    return {t.index.name: {"mappings": t.index.mapping.to_json()} for t in request.targets(ANY_STATE)}


@route("GET", "/_mapping/field/{fields}", "/{index}/_mapping/field/{fields}", params=_READ)
def get_field_mapping(request: Request) -> Json:
    patterns = request.names("fields")
    return {
        target.index.name: {
            "mappings": {
                name: {"full_name": name, "mapping": {name.rpartition(".")[2]: definition}}
                for name, definition in _fields(target.index.mapping.to_json()).items()
                if matches_any(patterns, name)
            }
        }
        for target in request.targets(ANY_STATE)
    }


@route("PUT POST", "/{index}/_mapping", "/{index}/_mappings", params=f"{_CHANGE} write_index_only")
def put_mapping(request: Request) -> Json:
    engine, entries = request.engine, request.entries(_AT_LEAST_ONE)
    if request.flag("write_index_only"):
        written = {engine.write_target(name, create=False).index for name in request.names("index")}
        entries = [entry for entry in entries if entry.index in written]
    administration.put_mapping(engine, entries, request.required_json())
    return ACKNOWLEDGED


@route(
    "GET",
    "/_settings",
    "/_settings/{name}",
    "/{index}/_settings",
    "/{index}/_settings/{name}",
    params=_SHOW_SETTINGS,
)
def get_settings(request: Request) -> Json:
    shown = {entry.index.name: _settings(request, entry) for entry in request.entries(ANY_STATE)}
    return {name: sections for name, sections in shown.items() if any(sections.values())}


@route("PUT", "/_settings", "/{index}/_settings", params=f"{_CHANGE} flat_settings preserve_existing reopen")
def put_settings(request: Request) -> Json:
    body = request.required_json()
    administration.put_settings(
        request.engine,
        request.entries(_AT_LEAST_ONE),
        body["settings"] if [*body] == ["settings"] and isinstance(body["settings"], dict) else body,
        preserve_existing=request.flag("preserve_existing"),
        reopen=request.flag("reopen"),
    )
    return ACKNOWLEDGED


@route("PUT DELETE", "/{index}/_block/{block}", params=_CHANGE)
def set_block(request: Request) -> Json:
    block = request.choice("block", "write", "read", "read_only", "metadata")
    blocked = request.method == "PUT"
    entries = request.entries(_OPEN)
    administration.put_settings(request.engine, entries, {f"blocks.{block}": blocked or None})
    indices = [{"name": entry.index.name, "blocked" if blocked else "unblocked": True} for entry in entries]
    return (_STARTED if blocked else ACKNOWLEDGED) | {"indices": indices}


@route("POST", "/{index}/_close", params=f"{_CHANGE} {_START}")
def close_index(request: Request) -> Json:
    names = administration.set_closed(
        request.engine, request.params["index"], request.indices_options(_OPEN), closed=True
    )
    return _STARTED | {"indices": {name: {"closed": True} for name in names}}


@route("POST", "/{index}/_open", params=f"{_CHANGE} {_START}")
def open_index(request: Request) -> Json:
    administration.set_closed(
        request.engine, request.params["index"], request.indices_options(_CLOSED), closed=False
    )
    return _STARTED


def _resize(kind: Literal["split", "shrink", "clone"], request: Request) -> Json:
    source, target = request.params["index"], request.params["target"]
    return _STARTED | {"index": administration.resize(request.engine, kind, source, target, request.json())}


for _kind in ("split", "shrink", "clone"):
    route("PUT POST", f"/{{index}}/_{_kind}/{{target}}", params=_START)(partial(_resize, _kind))


@route("GET", "/_resolve/index/{index}", params=INDICES_OPTIONS)
def resolve_index(request: Request) -> Json:
    indices = [
        {"name": entry.index.name}
        | ({"aliases": sorted(entry.aliases)} if entry.aliases else {})
        | {"attributes": ["closed" if entry.closed else "open", *["hidden"] * entry.hidden]}
        for entry in request.entries(_OPEN)
        if matches_any(request.names("index"), entry.index.name)
    ]
    aliases = [
        {"name": name, "indices": sorted(members)}
        for name, members in sorted(request.engine.catalog.aliases.items())
        if matches_any(request.names("index"), name)
    ]
    return {"indices": indices, "aliases": aliases, "data_streams": []}


def _settings(request: Request, entry: Entry) -> Json:
    settings = entry.index.settings
    sections = {"settings": settings.to_json(flat=True)}
    if request.flag("human"):
        sections["settings"] |= {
            "index.creation_date_string": date_format().format(int(settings["creation_date"]) * 1_000_000),
            "index.version.created_string": request.engine.version,
        }
    if request.flag("include_defaults"):
        sections["defaults"] = settings.defaults()
    patterns = ["*" if name == "_all" else name for name in request.names("name")] or ["*"]
    return {
        section: request.shown_settings(
            {key: text for key, text in flat.items() if matches_any(patterns, key)}
        )
        for section, flat in sections.items()
    }


def _fields(definition: Json, prefix: str = "") -> dict[str, Json]:
    """The definitions of fields and multi-fields by their full names."""
    found = {}
    for name, child in (definition.get("properties") or definition.get("fields") or {}).items():
        if child.get("type", "object") not in ("object", "nested"):
            found[prefix + name] = child
        found |= _fields(child, f"{prefix}{name}.")
    return found
