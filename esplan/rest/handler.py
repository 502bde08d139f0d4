"""The REST API as one function on bytes, which HTTP and the in-process transports share."""

import logging
from collections.abc import Mapping

from esplan.engine.node import Engine
from esplan.rest.filter_path import filter_response
from esplan.rest.media import check_media_types
from esplan.rest.messages import JSON, TEXT, Reply, Request, Response
from esplan.rest.router import find
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import dumps
from esplan.runtime.patience import may_block

_log = logging.getLogger("esplan")
_PRODUCT = ("X-Elastic-Product", "Elasticsearch")  # The official clients refuse a server without it.
_HEADERS = {kind: (_PRODUCT, ("Content-Type", kind)) for kind in (JSON, TEXT)}


def handle(engine: Engine, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Response:
    """Answer a request. `target` is the encoded path and query, and the headers' names are in lower case."""
    params: Mapping[str, str] = {}
    try:
        route, params = find(method, target)
        if not route.read_only:
            may_block()
        accept = headers.get("accept", "")
        check_media_types(headers.get("content-type"), accept, bool(body))
        request = Request(engine, method, params, body or params.get("source", "").encode(), accept)
        if params.get("format", "json") not in ("json", "txt", "text"):
            raise Unsupported(f"[format={params['format']}]")
        return _render(route.handler(request), request)
    except Exception as error:
        return error_response(_explained(error, method, target), pretty=params.get("pretty") in ("", "true"))


def error_response(error: EsplanError, *, pretty: bool = False) -> Response:
    return Response(error.status, _HEADERS[JSON], dumps(error.body(), pretty=pretty))


def _render(result: object, request: Request) -> Response:
    status, content = result if type(result) is Reply else (200, result)
    if isinstance(content, str):
        return Response(status, _HEADERS[TEXT], content.encode())
    if "filter_path" in request.params:
        content = filter_response(content, request.params["filter_path"])
    if request.flag("pretty"):
        return Response(status, _HEADERS[JSON], dumps(content, pretty=True) + b"\n")
    return Response(status, _HEADERS[JSON], dumps(content))


def _explained(error: Exception, method: str, target: str) -> EsplanError:
    if isinstance(error, EsplanError):
        return error
    if isinstance(error, RecursionError):
        return EsplanError("the request is nested too deeply")
    if isinstance(error, MemoryError):
        return EsplanError("the request needs more memory than is free", "circuit_breaking_exception", 429)
    _log.exception("%s %r failed", method, target)
    return EsplanError(f"{type(error).__name__}: {error}", "exception", 500)
