"""Scrolls and points in time."""

from esplan.engine.search import api
from esplan.grammar.faults import invalid_request, parse
from esplan.grammar.paging import ClearScroll, ClosePointInTime, NextPage, OpenPointInTime
from esplan.rest.messages import INDICES_OPTIONS, Reply, Request
from esplan.rest.router import route
from esplan.rest.search_options import search_options
from esplan.runtime.json import Json
from esplan.runtime.units import parse_millis

_SCROLL = ("/_search/scroll", "/_search/scroll/{scroll_id}")


@route("GET POST", *_SCROLL, params="scroll scroll_id rest_total_hits_as_int")
def scroll(request: Request) -> Json:
    page = parse(NextPage, request.json(), name="scroll")
    id = page.scroll_id or request.params.get("scroll_id")
    if not id:
        raise invalid_request("scrollId is missing")
    options = search_options(request)
    keep_alive = options.scroll if page.scroll is None else parse_millis(page.scroll, "scroll")
    return api.scroll(request.engine, id, keep_alive, options)


@route("DELETE", *_SCROLL, params="scroll_id")
def clear_scroll(request: Request) -> Reply:
    ids = list(parse(ClearScroll, request.json(), name="clear_scroll").scroll_id) or request.names(
        "scroll_id"
    )
    if not ids:
        raise invalid_request("no scroll ids specified")
    response = api.clear_scroll(request.engine, None if ids == ["_all"] else ids)
    return Reply(200 if response["num_freed"] or ids == ["_all"] else 404, response)


@route(
    "POST",
    "/{index}/_pit",
    params=f"{INDICES_OPTIONS} keep_alive routing preference allow_partial_search_results "
    "max_concurrent_shard_requests",
)
def open_point_in_time(request: Request) -> Json:
    parse(OpenPointInTime, request.json(), name="open_point_in_time")
    keep_alive = request.millis("keep_alive")
    if keep_alive is None:
        raise invalid_request("[keep_alive] is not specified")
    return api.open_point_in_time(request.engine, request.targets(), keep_alive, search_options(request))


@route("DELETE", "/_pit")
def close_point_in_time(request: Request) -> Reply:
    id = parse(ClosePointInTime, request.required_json(), name="close_point_in_time").id
    response = api.close_point_in_time(request.engine, id)
    return Reply(200 if response["num_freed"] else 404, response)
