"""Requests from the network: who is let in, how much they may send, and on which thread it runs."""

import asyncio
import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from esplan.engine.node import Engine
from esplan.rest.guard import admit
from esplan.rest.handler import error_response, handle
from esplan.rest.messages import Response
from esplan.rest.router import find
from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import TooSlow, briefly, may_block, spend

MAX_BODY_BYTES = 100 * 2**20  # Elasticsearch's `http.max_content_length`.
MAX_QUEUED_REQUESTS = 1_000  # The length of its search queue.
MAX_QUEUED_BYTES = 4 * MAX_BODY_BYTES
_SMALL_BODY_BYTES = 32_768  # Parsing a longer one is already too slow for the event loop.
_MOST_INFLATION = 1_032  # The best ratio that deflate can reach.
_THREADS = 8


class Gateway:
    """Used from one event loop."""

    def __init__(self, engine: Engine, api_key: str | None = None) -> None:
        self.engine, self._api_key = engine, api_key
        # Two pools, so that a flood of writes leaves threads for searches, and the other way round.
        self._readers = ThreadPoolExecutor(_THREADS, "esplan-read")
        self._writers = ThreadPoolExecutor(_THREADS, "esplan-write")
        self._queued_requests = self._queued_bytes = 0

    def refusal(self, headers: Mapping[str, str], body_bytes: int) -> Response | None:
        """The response to a request that is not worth reading further."""
        try:
            admit(headers, self._api_key)
            _check_size(body_bytes)
        except EsplanError as error:
            return error_response(error)
        return None

    def answer(
        self, method: str, target: str, headers: Mapping[str, str], body: bytes
    ) -> Response | asyncio.Future[Response]:
        """Answer at once if that is cheap, and otherwise from a thread."""
        job = partial(self._handle, method, target, headers, body)
        try:
            return briefly(job)
        except TooSlow:
            pass
        try:
            pool = self._readers if find(method, target)[0].read_only else self._writers
            return self._queue(pool, job, len(body))
        except EsplanError as error:
            return error_response(error)

    def close(self) -> None:
        for pool in (self._readers, self._writers):
            pool.shutdown(cancel_futures=True)

    def _handle(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Response:
        if body and "content-encoding" in headers:
            spend(len(body) * _MOST_INFLATION)
            try:
                body = _decompress(body, headers["content-encoding"])
            except EsplanError as error:
                return error_response(error)
        if len(body) > _SMALL_BODY_BYTES:
            may_block()
        return handle(self.engine, method, target, headers, body)

    def _queue(self, pool: ThreadPoolExecutor, job: partial[Response], size: int) -> asyncio.Future[Response]:
        if self._queued_requests >= MAX_QUEUED_REQUESTS or self._queued_bytes + size > MAX_QUEUED_BYTES:
            message = (
                f"rejected execution: [{self._queued_requests}] requests of [{self._queued_bytes}] bytes wait"
            )
            raise EsplanError(message, "es_rejected_execution_exception", 429)
        self._count(1, size)
        future = asyncio.get_running_loop().run_in_executor(pool, job)
        future.add_done_callback(lambda _: self._count(-1, -size))
        return future

    def _count(self, requests: int, size: int) -> None:
        self._queued_requests += requests
        self._queued_bytes += size


def _check_size(body_bytes: int) -> None:
    if body_bytes > MAX_BODY_BYTES:
        message = f"the request body is larger than the limit of [{MAX_BODY_BYTES}] bytes"
        raise EsplanError(message, "content_too_long_exception", 413)


def _decompress(body: bytes, encoding: str) -> bytes:
    if encoding.lower() == "identity":
        return body
    if encoding.lower() not in ("gzip", "x-gzip", "deflate"):
        raise EsplanError(f"Content-Encoding [{encoding}] is not supported", status=415)
    inflater = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)  # 32 admits both gzip's header and zlib's.
    try:
        inflated = inflater.decompress(body, MAX_BODY_BYTES + 1)
    except zlib.error as error:
        raise EsplanError(f"the body is not valid {encoding}: {error}", "parse_exception") from None
    _check_size(len(inflated))
    if not inflater.eof or inflater.unused_data:
        raise EsplanError(f"the body is not one whole {encoding} stream", "parse_exception")
    return inflated
