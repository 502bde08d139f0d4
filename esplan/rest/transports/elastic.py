"""Node classes for the `elasticsearch` package, versions 8 and 9."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from elastic_transport import ApiResponseMeta, BaseAsyncNode, BaseNode, HttpHeaders

from esplan.engine.node import Engine
from esplan.rest.handler import handle

URL = "http://esplan:9200"  # The client needs one, and never dials it.


class _NodeResponse(NamedTuple):
    meta: ApiResponseMeta
    body: bytes


def node_class(engine: Engine) -> type[BaseNode]:
    """For `Elasticsearch(URL, node_class=...)`, and for libraries that pass that option on."""

    class Node(BaseNode):
        def perform_request(
            self, method: str, target: str, body: Any = None, headers: Any = None, request_timeout: Any = None
        ) -> Any:
            return _perform(engine, self, method, target, body, headers)

    return Node


def async_node_class(engine: Engine) -> type[BaseAsyncNode]:
    class AsyncNode(BaseAsyncNode):
        async def perform_request(  # type: ignore[override]
            self, method: str, target: str, body: Any = None, headers: Any = None, request_timeout: Any = None
        ) -> Any:
            return await asyncio.to_thread(_perform, engine, self, method, target, body, headers)

        async def close(self) -> None:  # type: ignore[override]
            """There is no connection to close."""

    return AsyncNode


def _perform(
    engine: Engine,
    node: BaseNode,
    method: str,
    target: str,
    body: bytes | None,
    headers: Mapping[str, str] | None,
) -> _NodeResponse:
    started = time.perf_counter()
    lowered = {name.lower(): value for name, value in (headers or {}).items()}
    response = handle(engine, method, target, lowered, body or b"")
    meta = ApiResponseMeta(
        response.status, "1.1", HttpHeaders(response.headers), time.perf_counter() - started, node.config
    )
    return _NodeResponse(meta, b"" if method == "HEAD" else response.body)
