"""Writing and reading documents by id."""

from typing import Any, cast

from esplan.engine import bulk, documents, reads
from esplan.engine.writes import NO_INTERNAL_VERSIONS, Action, Refresh, Write
from esplan.grammar.faults import invalid_request
from esplan.rest.folding import SOURCE_PARAMS, source_filter
from esplan.rest.messages import Reply, Request
from esplan.rest.router import route
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json
from esplan.runtime.patience import may_block

_WRITE = "routing refresh timeout wait_for_active_shards"
_CONDITIONS = "if_seq_no if_primary_term"
_VERSIONS = "version version_type"
_NEW_SOURCE = "pipeline require_alias require_data_stream include_source_on_error"
_READ = f"{SOURCE_PARAMS} routing preference realtime refresh stored_fields"


@route("PUT POST", "/{index}/_doc/{id}", params=f"{_WRITE} {_CONDITIONS} {_VERSIONS} {_NEW_SOURCE} op_type")
@route("POST", "/{index}/_doc", params=f"{_WRITE} {_CONDITIONS} {_VERSIONS} {_NEW_SOURCE} op_type")
def index_document(request: Request) -> Reply:
    op_type = request.params.get("op_type", "index").lower()
    if op_type not in ("index", "create"):
        raise EsplanError(f"opType must be 'create' or 'index', found: [{op_type}]")
    return _write(request, "index" if op_type == "index" else "create", request.required_body())


@route("PUT POST", "/{index}/_create/{id}", params=f"{_WRITE} {_VERSIONS} {_NEW_SOURCE} op_type")
def create_document(request: Request) -> Reply:
    request.choice("op_type", "create")
    return _write(request, "create", request.required_body())


@route(
    "POST",
    "/{index}/_update/{id}",
    params=f"{_WRITE} {_CONDITIONS} {_VERSIONS} {SOURCE_PARAMS} "
    "retry_on_conflict require_alias include_source_on_error",
)
def update_document(request: Request) -> Reply:
    # An update holds its shard's lock, so it never has to retry.
    if request.integer("retry_on_conflict") and "if_seq_no" in request.params:
        raise invalid_request("compare and write operations can not be retried")
    if request.params.keys() & _VERSIONS.split():
        raise invalid_request(NO_INTERNAL_VERSIONS)
    return _write(request, "update", request.required_body())


@route("DELETE", "/{index}/_doc/{id}", params=f"{_WRITE} {_CONDITIONS} {_VERSIONS}")
def delete_document(request: Request) -> Reply:
    return _write(request, "delete", None)


@route(
    "PUT POST",
    "/_bulk",
    "/{index}/_bulk",
    params=f"{_WRITE} {_NEW_SOURCE} {SOURCE_PARAMS} list_executed_pipelines",
)
def bulk_documents(request: Request) -> Json:
    return bulk.bulk(request.engine, request.required_body(), _described(request, "index"), _refresh(request))


@route("GET HEAD", "/{index}/_doc/{id}", params=f"{_READ} {_VERSIONS}", read_only=True)
def get_document(request: Request) -> Reply:
    document = _get(request)
    return Reply(200 if document["found"] else 404, document)


@route("GET HEAD", "/{index}/_source/{id}", params=f"{_READ} {_VERSIONS}", read_only=True)
def get_source(request: Request) -> Any:
    if request.params.get("_source") == "false":
        raise invalid_request("fetching source can not be disabled")
    document = _get(request)
    if "_source" not in document:
        missing = "Source" if document["found"] else "Document"
        reason = f"{missing} not found [{document['_index']}]/[{document['_id']}]"
        raise EsplanError(reason, "resource_not_found_exception", 404)
    return document["_source"]


@route("GET POST", "/_mget", "/{index}/_mget", params=_READ)
def get_documents(request: Request) -> Json:
    return reads.mget(
        request.engine, request.required_json(), request.params.get("index"), **_read_options(request)
    )


def _write(request: Request, action: Action, body: bytes | None) -> Reply:
    return Reply(*documents.write(request.engine, _described(request, action), body, _refresh(request)))


def _described(request: Request, action: Action) -> Write:
    if request.flag("require_data_stream"):
        raise Unsupported("[require_data_stream]")
    params = request.params
    return Write(
        action,
        params.get("index"),
        id=params.get("id"),
        routing=params.get("routing") or None,
        version=request.integer("version"),
        version_type=params.get("version_type", "internal"),
        if_seq_no=request.integer("if_seq_no"),
        if_primary_term=request.integer("if_primary_term"),
        require_alias=request.flag("require_alias"),
        pipeline=params.get("pipeline"),
        fetch_source=source_filter(request),
    )


def _refresh(request: Request) -> Refresh:
    value = request.params.get("refresh", "false") or "true"
    if value not in ("false", "true", "wait_for"):
        raise EsplanError(f"Unknown value for refresh: [{value}].")
    return cast(Refresh, value)


def _get(request: Request) -> Json:
    index, id = request.params["index"], request.params["id"]
    return reads.get(request.engine, index, id, version=request.integer("version"), **_read_options(request))


def _read_options(request: Request) -> dict[str, Any]:
    if request.flag("refresh"):
        may_block()
    return {
        "routing": request.params.get("routing") or None,
        "realtime": request.flag("realtime", True),
        "refresh": request.flag("refresh"),
        "source": source_filter(request),
        "stored_fields": request.names("stored_fields") or None,
    }
