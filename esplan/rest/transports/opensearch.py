"""Connection classes for the `opensearch-py` package."""

import asyncio
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import urlencode

from opensearchpy import Connection

from esplan.engine.node import Engine
from esplan.rest.handler import handle


def connection_class(engine: Engine) -> type[Connection]:
    """For `OpenSearch(connection_class=...)`."""

    class InProcess(Connection):
        def perform_request(
            self,
            method: str,
            url: str,
            params: Mapping[str, Any] | None = None,
            body: bytes | None = None,
            timeout: float | None = None,
            ignore: Collection[int] = (),
            headers: Mapping[str, str] | None = None,
        ) -> Any:
            target = f"{url}?{urlencode(params)}" if params else url
            lowered = {name.lower(): value for name, value in {**self.headers, **(headers or {})}.items()}
            status, fields, content = handle(engine, method, target, lowered, body or b"")
            reply_headers = {name.lower(): value for name, value in fields}
            text = "" if method == "HEAD" else content.decode()
            if status >= 300 and status not in ignore:
                self._raise_error(status, text, reply_headers["content-type"])
            return status, reply_headers, text

        def close(self) -> Any:
            """There is no connection to close."""

    return InProcess


def async_connection_class(engine: Engine) -> type[Connection]:
    """For `AsyncOpenSearch(connection_class=...)`."""

    class AsyncInProcess(connection_class(engine)):  # type: ignore[misc]
        async def perform_request(self, *args: Any, **kwargs: Any) -> Any:
            return await asyncio.to_thread(super().perform_request, *args, **kwargs)

        async def close(self) -> None:
            """There is no connection to close."""

    return AsyncInProcess
