"""The REST API as one function on bytes, which HTTP and the in-process transports share."""

import logging
import re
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
_PRETTY = re.compile(r"[?&]pretty(=true|=)?(&|$)")
_PRODUCT = ("X-Elastic-Product", "Elasticsearch")  # The official clients refuse a server without it.
_HEADERS = {kind: (_PRODUCT, ("Content-Type", kind)) for kind in (JSON, TEXT)}


def handle(engine: Engine, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Response:
    """Answer a request. `target` is the encoded path and query, and the headers' names are in lower case."""
    try:
        return respond(engine, method, target, headers, body)
    except Exception as error:
        pretty = _PRETTY.search(target) is not None
        return error_response(_explained(error, method, target), pretty=pretty)


def respond(engine: Engine, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Response:
    """Like `handle`, but a refusal is raised."""
    route, params = find(method, target)
    if engine.stand_in or not route.read_only:
        may_block()
    if engine.stand_in:
        from esplan.rest.stand_in import require_served

        require_served(route.handler, method, target)
    check_media_types(headers.get("content-type"), headers.get("accept", ""), bool(body))
    if params.get("format", "json") not in ("json", "txt", "text"):
        raise Unsupported(f"[format={params['format']}]")
    request = Request(engine, method, params, headers, body or params.get("source", "").encode())
    pretty = request.flag("pretty")
    return _render(route.handler(request), params.get("filter_path"), pretty)


def error_response(error: EsplanError, *, pretty: bool = False) -> Response:
    return Response(error.status, _HEADERS[JSON], dumps(error.body(), pretty=pretty))


def _render(result: object, filter_path: str | None, pretty: bool) -> Response:
    status, content = result if type(result) is Reply else (200, result)
    if isinstance(content, str):
        return Response(status, _HEADERS[TEXT], content.encode())
    if filter_path:
        content = filter_response(content, filter_path)
    if pretty:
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
