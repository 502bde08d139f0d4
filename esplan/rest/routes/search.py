"""Searching, counting and explaining."""

import time
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import replace

from esplan.engine import reads
from esplan.engine.field_caps import FieldCapsOptions, field_caps
from esplan.engine.scripts import render_template
from esplan.engine.search import api, inspection
from esplan.engine.targets import ANY_STATE
from esplan.grammar.base import as_text
from esplan.grammar.faults import invalid_request
from esplan.grammar.request import parse_request
from esplan.rest.bodies import parse_object
from esplan.rest.folding import (
    BODY_PARAMS,
    QUERY_PARAMS,
    SOURCE_PARAMS,
    query_string,
    search_body,
    source_filter,
)
from esplan.rest.messages import INDICES_OPTIONS, Reply, Request
from esplan.rest.router import route
from esplan.rest.search_options import SEARCH_OPTIONS, search_options
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.patience import may_block

MAX_SEARCHES = 10_000
_BRIEF_SEARCHES = 16  # More than these take too long for the event loop, however cheap each is.
_MULTI_SEARCH = f"{SEARCH_OPTIONS} max_concurrent_searches"
_HEADER_KEYS = {"index", "indices", *SEARCH_OPTIONS.split()}


@route(
    "GET POST",
    "/_search",
    "/{index}/_search",
    params=f"{SEARCH_OPTIONS} {BODY_PARAMS} scroll",
    read_only=True,
)
def search(request: Request) -> Json:
    return _search(request, search_body(request))


@route(
    "GET POST",
    "/_search/template",
    "/{index}/_search/template",
    params=f"{SEARCH_OPTIONS} scroll explain profile",
)
def search_template(request: Request) -> Json:
    flags = {name: request.flag(name) for name in ("explain", "profile") if name in request.params}
    return _search(request, render_template(request.engine, request.required_json() | flags))


@route("GET POST", "/_msearch", "/{index}/_msearch", params=_MULTI_SEARCH, read_only=True)
def multi_search(request: Request) -> Json:
    return _each_search(request, lambda body: body)


@route("GET POST", "/_msearch/template", "/{index}/_msearch/template", params=_MULTI_SEARCH)
def multi_search_template(request: Request) -> Json:
    return _each_search(request, lambda body: render_template(request.engine, body))


@route(
    "GET POST",
    *("/_count", "/{index}/_count"),
    params=f"{INDICES_OPTIONS} {QUERY_PARAMS} routing preference min_score terminate_after",
    read_only=True,
)
def count(request: Request) -> Json:
    limits = {
        name: request.params[name] for name in ("min_score", "terminate_after") if name in request.params
    }
    body = request.json() | query_string(request) | limits
    return api.count(request.engine, request.targets(), body, search_options(request))


@route(
    "GET POST",
    "/{index}/_explain/{id}",
    params=f"{QUERY_PARAMS} {SOURCE_PARAMS} routing preference stored_fields",
)
def explain(request: Request) -> Reply:
    engine, name, id = request.engine, request.params["index"], request.params["id"]
    routing = engine.read_target(name, request.params.get("routing")).routing
    answer = inspection.explain(
        engine, request.targets()[0], id, request.json() | query_string(request), routing
    )
    if "explanation" not in answer:
        return Reply(404, answer)
    source, fields = source_filter(request), request.names("stored_fields") or None
    if source or fields:
        document = reads.get(
            engine, name, id, routing=routing, realtime=False, source=source, stored_fields=fields
        )
        answer["get"] = {
            key: value for key, value in document.items() if key not in ("_index", "_id", "_version")
        }
    return Reply(200, answer)


@route(
    "GET POST",
    *("/_validate/query", "/{index}/_validate/query"),
    params=f"{INDICES_OPTIONS} {QUERY_PARAMS} explain rewrite all_shards",
)
def validate_query(request: Request) -> Json:
    targets = request.targets()
    flags = {name: request.flag(name) for name in ("explain", "rewrite", "all_shards")}
    try:
        body = request.json() or query_string(request)
    except EsplanError as error:
        return {"valid": False} | ({"error": error.reason} if flags["explain"] else {})
    return inspection.validate_query(request.engine, targets, body, **flags)


@route(
    "GET POST",
    *("/_field_caps", "/{index}/_field_caps"),
    params=f"{INDICES_OPTIONS} fields types filters include_unmapped include_empty_fields",
)
def field_capabilities(request: Request) -> Json:
    fields, types, filters = map(request.names, ("fields", "types", "filters"))
    options = FieldCapsOptions(
        fields, types, filters, request.flag("include_unmapped"), request.flag("include_empty_fields", True)
    )
    return field_caps(request.engine, request.targets(), request.json(), options)


def _search(request: Request, body: Json) -> Json:
    _check_point_in_time(request, body)
    if "indices_boost" in body:
        _check_boosted_indices(request, body)
    targets = [] if body.get("pit") else request.targets()
    return api.search(request.engine, targets, body, search_options(request))


def _check_point_in_time(request: Request, body: Json) -> None:
    if body.get("pit") and "index" in request.params:
        advice = "Do not specify any index with point in time."
        raise invalid_request(f"[indices] cannot be used with point in time. {advice}")


def _check_boosted_indices(request: Request, body: Json) -> None:
    names = [name for boost in parse_request(body).indices_boost for name in boost]
    if remote := ", ".join(name for name in names if ":" in name):
        refusal = "Cross-cluster calls are not supported in this context"
        raise EsplanError(f"{refusal} but remote indices were requested: [{remote}]")
    for name in names:
        request.engine.resolve(name, request.indices_options(ANY_STATE))


def _each_search(request: Request, to_body: Callable[[Json], Json]) -> Json:
    """A search that fails does so alone."""
    started, searches, responses = time.perf_counter(), list(_read_searches(request)), []
    if not searches:
        raise invalid_request("no requests added")
    for own, body in searches:
        _check_point_in_time(own, body)
    for own, body in searches:
        try:
            responses.append(_search(own, to_body(body)) | {"status": 200})
        except EsplanError as error:
            responses.append(error.body())
    return {"took": int((time.perf_counter() - started) * 1000), "responses": responses}


def _read_searches(request: Request) -> Iterator[tuple[Request, Json]]:
    """Each body, with a request whose parameters are the URL's and its header's. A blank header is empty."""
    text = request.required_body().removeprefix(BOM_UTF8)
    if not text.endswith(b"\n"):
        raise EsplanError("The msearch request must be terminated by a newline [\\n]")
    lines = text.rstrip().split(b"\n", 2 * MAX_SEARCHES)
    if len(lines) > 2 * MAX_SEARCHES:
        raise EsplanError(f"an msearch request may hold at most [{MAX_SEARCHES}] searches")
    if len(lines) % 2 and lines[0].strip():
        raise EsplanError("the last header of the msearch request has no body after it")
    lines = lines[len(lines) % 2 :]
    if len(lines) > 2 * _BRIEF_SEARCHES:
        may_block()
    for header, body in zip(lines[::2], lines[1::2], strict=True):
        params = {**request.params, **_header_params(parse_object(header))}
        yield replace(request, params=params), parse_object(body)


def _header_params(header: Json) -> dict[str, str]:
    if unknown := sorted(header.keys() - _HEADER_KEYS):
        raise EsplanError(f"key [{unknown[0]}] is not supported in the metadata section")
    return {
        "index" if key == "indices" else key: ",".join(
            map(as_text, value if isinstance(value, list) else [value])
        )
        for key, value in header.items()
        if value is not None
    }
