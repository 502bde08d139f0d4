"""HTTP/1.1 for uvicorn without ASGI: a cheap request is answered as it arrives, in one write."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import cache, partial
from http import HTTPStatus
from typing import Any, NamedTuple, cast

import httptools

from esplan.rest.gateway import MAX_BODY_BYTES, Gateway
from esplan.rest.handler import error_response
from esplan.rest.messages import Response
from esplan.runtime.errors import EsplanError

MAX_HEAD_BYTES = 65_536
_LINGER_SECONDS = 5  # For a refused client to finish sending, without which it cannot read the refusal.


class _Turn(NamedTuple):
    answer: Callable[[], Response | asyncio.Future[Response]]
    head_only: bool
    keep_alive: bool


class HttpProtocol(asyncio.Protocol):
    """One connection. Requests are answered in order, and no more are read while one has to wait."""

    def __init__(self, config: Any, server_state: Any, **_: Any) -> None:
        self._gateway: Gateway = config.app.gateway
        self._connections: set[HttpProtocol] = server_state.connections
        self._parser = httptools.HttpRequestParser(self)
        self._turns: deque[_Turn] = deque()
        self._answering = self._clogged = self._refused = self._closing = False
        self._start_request()

    def _start_request(self) -> None:
        self._target = b""
        self._headers: dict[str, str] = {}
        self._chunks: list[bytes] = []
        self._head_bytes: int | None = 0  # None once the head is whole.
        self._body_bytes = 0

    # Called by the event loop and by uvicorn.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._connections.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.discard(self)
        self._turns.clear()
        del self._parser  # It refers back to this object.

    def data_received(self, data: bytes) -> None:
        if self._refused:
            return
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        try:
            while data and not self._refused:
                data = self._feed(data)
        except httptools.HttpParserError as error:
            self._refuse(error_response(EsplanError(f"not an HTTP/1.1 request: {error}")))
        if (self._head_bytes or 0) > MAX_HEAD_BYTES:
            self._refuse(_head_too_long())
        self._advance()

    def eof_received(self) -> bool:
        """A client that has finished sending still gets the answer that it waits for."""
        self._closing = True
        return self._answering

    def pause_writing(self) -> None:
        self._clogged = True

    def resume_writing(self) -> None:
        self._clogged = False
        self._advance()

    def shutdown(self) -> None:
        self._closing = True
        if not self._answering:
            self._transport.close()

    # Parsing.

    def _feed(self, data: bytes) -> bytes:
        """Returns what must be fed again. At an upgrade, which Java offers, the parser skips the body."""
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            if self._headers.pop("upgrade", None) is None:
                raise httptools.HttpParserError("it asks for a tunnel") from None
            line = b"%b %b HTTP/1.1\r\n" % (self._parser.get_method(), self._target)
            fields = "".join(
                f"{name}: {value}\r\n" for name, value in self._headers.items() if name != "expect"
            )
            self._parser = httptools.HttpRequestParser(self)
            self._start_request()
            return b"%b%b\r\n%b" % (line, fields.encode("latin-1"), data[upgrade.args[0] :])
        return b""

    def on_url(self, part: bytes) -> None:
        self._target += part

    def on_header(self, name: bytes, value: bytes) -> None:
        if self._head_bytes is not None:  # What trails a chunked body is no header.
            self._headers[name.decode("latin-1").lower()] = value.decode("latin-1")

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        headers = self._headers
        if len(self._target) > MAX_HEAD_BYTES:
            self._refuse(_head_too_long())
        elif refusal := self._gateway.refusal(headers, int(headers.get("content-length", 0))):
            self._refuse(refusal)
        elif "expect" in headers and not (self._turns or self._answering):
            self._transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._body_bytes += len(chunk)
        if self._body_bytes > MAX_BODY_BYTES and (
            refusal := self._gateway.refusal(self._headers, self._body_bytes)
        ):
            self._refuse(refusal)

    def on_message_complete(self) -> None:
        if self._parser.should_upgrade():
            return
        if not self._refused:
            method, target = self._parser.get_method().decode(), self._target.decode(errors="replace")
            answer = partial(self._gateway.answer, method, target, self._headers, b"".join(self._chunks))
            keep_alive = self._parser.should_keep_alive() and self._parser.get_http_version() == "1.1"
            self._turns.append(_Turn(answer, method == "HEAD", keep_alive))
        self._start_request()

    # Answering.

    def _refuse(self, response: Response) -> None:
        if not self._refused:
            self._refused = True
            self._chunks.clear()
            self._turns.append(
                _Turn(lambda: response, self._parser.get_method() == b"HEAD", keep_alive=False)
            )

    def _advance(self) -> None:
        while self._turns and not (self._answering or self._clogged or self._transport.is_closing()):
            turn = self._turns.popleft()
            answer = turn.answer()
            if isinstance(answer, Response):
                self._send(answer, turn)
            else:
                self._answering = True
                answer.add_done_callback(partial(self._answered, turn))
        if self._closing or self._transport.is_closing():
            return
        if self._turns:
            self._transport.pause_reading()
        elif not self._transport.is_reading():
            self._transport.resume_reading()

    def _answered(self, turn: _Turn, answer: asyncio.Future[Response]) -> None:
        self._answering = False
        if not (answer.cancelled() or self._transport.is_closing()):
            self._send(answer.result(), turn)
            self._advance()

    def _send(self, response: Response, turn: _Turn) -> None:
        stays_open = turn.keep_alive and not self._closing
        head = _head(response.status, response.headers, stays_open)
        head += b"%d\r\n\r\n" % len(response.body)
        self._transport.write(head if turn.head_only else head + response.body)
        if not stays_open:
            self._turns.clear()
            asyncio.get_running_loop().call_later(_LINGER_SECONDS * self._refused, self._transport.close)


def _head_too_long() -> Response:
    message = f"the request line and headers are longer than [{MAX_HEAD_BYTES}] bytes"
    return error_response(EsplanError(message, "too_long_http_header_exception", 431))


@cache
def _head(status: int, headers: tuple[tuple[str, str], ...], stays_open: bool) -> bytes:
    """A response's head, up to the value of its length."""
    lines = [
        f"HTTP/1.1 {status} {HTTPStatus(status).phrase}",
        *(f"{name}: {value}" for name, value in headers),
    ]
    if status == HTTPStatus.UNAUTHORIZED:
        lines.append('WWW-Authenticate: ApiKey, Basic realm="esplan"')
    if not stays_open:
        lines.append("Connection: close")
    return "\r\n".join([*lines, "Content-Length: "]).encode()
