"""Changing the documents that a query finds."""

from esplan.engine import by_query
from esplan.rest.folding import QUERY_PARAMS, search_body
from esplan.rest.messages import INDICES_OPTIONS, Reply, Request
from esplan.rest.router import route
from esplan.rest.routes.tasks import as_task
from esplan.rest.search_options import search_options
from esplan.runtime.json import Json

_PACING = "timeout wait_for_active_shards requests_per_second slices scroll"  # They change no result.
_JOB = f"{_PACING} refresh wait_for_completion max_docs"
_SEARCH = (
    f"{INDICES_OPTIONS} {QUERY_PARAMS} conflicts routing preference search_type search_timeout request_cache "
    "scroll_size sort stats terminate_after version"
)


@route("POST", "/{index}/_delete_by_query", params=f"{_JOB} {_SEARCH}")
def delete_by_query(request: Request) -> Reply:
    response = by_query.delete_by_query(request.engine, request.targets(), _body(request), _options(request))
    return _reply(request, "delete/byquery", response)


@route("POST", "/{index}/_update_by_query", params=f"{_JOB} {_SEARCH} pipeline")
def update_by_query(request: Request) -> Reply:
    response = by_query.update_by_query(request.engine, request.targets(), _body(request), _options(request))
    return _reply(request, "update/byquery", response)


@route("POST", "/_reindex", params=f"{_JOB} require_alias")
def reindex(request: Request) -> Reply:
    return _reply(request, "reindex", by_query.reindex(request.engine, _body(request), _options(request)))


def _body(request: Request) -> Json:
    limits = {name: request.params[name] for name in ("conflicts", "max_docs") if name in request.params}
    body = search_body(request) | limits
    return {key: value for key, value in body.items() if key not in ("timeout", "stats", "version")}


def _options(request: Request) -> by_query.JobOptions:
    given = request.integer("scroll_size")
    return by_query.JobOptions(
        batch_size=by_query.JobOptions().batch_size if given is None else given,
        refresh=request.flag("refresh"),
        pipeline=request.params.get("pipeline"),
        require_alias=request.flag("require_alias"),
        search=search_options(request)._replace(request_cache=None),
    )


def _reply(request: Request, action: str, response: Json) -> Reply:
    shown = as_task(request, f"indices:data/write/{action}", response)
    return Reply(max((failure["status"] for failure in shown.get("failures", ())), default=200), shown)
