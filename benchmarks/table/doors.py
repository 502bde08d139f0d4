"""The ways to reach an engine. Each has the same methods, which end with the answer decoded."""

import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httptools
import orjson

from esplan.embedded import EmbeddedEngine
from esplan.runtime.json import Json

ESPLAN = (sys.executable, "-m", "esplan")
PATIENCE_SECONDS = 900  # Enough to merge ten million documents.


class _Reply:
    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self.on_body, self.complete = self.parts.append, False

    def on_message_complete(self) -> None:
        self.complete = True


class Http(AbstractContextManager["Http"]):
    """One connection. `http.client` would cost more than many of the searches that are timed."""

    def __init__(self, url: str, names: dict[str, str] | None = None) -> None:
        """`names` holds the indices that this server knows by another name."""
        self.url, self.names, address = url, {} if names is None else names, urlsplit(url)
        self._host = address.netloc
        self._socket = socket.create_connection((address.hostname, address.port or 80), PATIENCE_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def call(self, line: str, body: Json | bytes = b"", *, missing_ok: bool = False) -> Any:
        sent = body if isinstance(body, bytes) else orjson.dumps(body)
        headers = f"Host: {self._host}\r\nContent-Type: application/json\r\nContent-Length: {len(sent)}"
        self._socket.sendall(f"{line} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + sent)
        parser = httptools.HttpResponseParser(reply := _Reply())
        while not reply.complete:
            if not (received := self._socket.recv(1 << 16)):
                raise ConnectionError(f"{self.url} hung up on {line}")
            parser.feed_data(received)
        status, answer = parser.get_status_code(), orjson.loads(b"".join(reply.parts))
        if status >= 300 and not (missing_ok and status == 404):
            raise SystemExit(f"{self.url} refused {line} {sent[:300]!r}: {answer}")
        return answer

    def path(self, index: str) -> str:
        return "/" + self.names.get(index, index)

    def search(self, index: str, body: Json) -> Json:
        return self.call(f"POST {self.path(index)}/_search?request_cache=false", body)

    def scroll(self, index: str, body: Json) -> list[Json]:
        return _scrolled(
            self.call(f"POST {self.path(index)}/_search?scroll=1m", body),
            lambda id: self.call("POST /_search/scroll", {"scroll_id": id, "scroll": "1m"}),
            lambda id: self.call("DELETE /_search/scroll", {"scroll_id": id}, missing_ok=True),
        )

    def get(self, index: str, id: str) -> Json:
        return self.call(f"GET {self.path(index)}/_doc/{id}")

    def update(self, index: str, id: str, body: Json) -> Json:
        return self.call(f"POST {self.path(index)}/_update/{id}", body)

    def put(self, index: str, id: str, document: Json) -> Json:
        return self.call(f"PUT {self.path(index)}/_doc/{id}", document)


class Library:
    def __init__(self, engine: EmbeddedEngine) -> None:
        self._indices = {name: engine.index(name) for name in engine.indices}

    def search(self, index: str, body: Json) -> Json:
        return self._indices[index].search(body, request_cache=False)

    def scroll(self, index: str, body: Json) -> list[Json]:
        return list(self._indices[index].scan(body))

    def get(self, index: str, id: str) -> Json:
        return self._indices[index].get(id)

    def update(self, index: str, id: str, body: Json) -> Json:
        return self._indices[index].update(id, body)

    def put(self, index: str, id: str, document: Json) -> Json:
        return self._indices[index].put({"_id": id, **document})


class Client:
    """The official client, in process."""

    def __init__(self, engine: EmbeddedEngine) -> None:
        self._client = engine.client()

    def search(self, index: str, body: Json) -> Json:
        return self._client.search(index=index, request_cache=False, **body).body

    def scroll(self, index: str, body: Json) -> list[Json]:
        return _scrolled(
            self._client.search(index=index, scroll="1m", **body).body,
            lambda id: self._client.scroll(scroll_id=id, scroll="1m").body,
            lambda id: self._client.options(ignore_status=404).clear_scroll(scroll_id=id),
        )

    def get(self, index: str, id: str) -> Json:
        return self._client.get(index=index, id=id).body

    def update(self, index: str, id: str, body: Json) -> Json:
        return self._client.update(index=index, id=id, **body).body

    def put(self, index: str, id: str, document: Json) -> Json:
        return self._client.index(index=index, id=id, document=document).body


class CommandLine:
    """A new process for each search."""

    def __init__(self, folder: Path, environment: dict[str, str] | None = None) -> None:
        self._folder, self._environment = folder, environment

    def search(self, index: str, body: Json) -> Json:
        command = [*ESPLAN, "search", "-", "--data", self._folder, "--index", index, "--format", "json"]
        return orjson.loads(
            subprocess.check_output(
                command, input=orjson.dumps(body), env=self._environment, timeout=PATIENCE_SECONDS
            )
        )


def _scrolled(page: Json, advance: Callable[[str], Json], clear: Callable[[str], object]) -> list[Json]:
    hits, id = [], page["_scroll_id"]
    while page["hits"]["hits"]:
        hits += page["hits"]["hits"]
        page = advance(id := page["_scroll_id"])
    clear(id)
    return hits
