"""The HTTP server."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from esplan.engine.node import Engine
from esplan.rest.asgi import AsgiApp
from esplan.rest.gateway import Gateway
from esplan.rest.guard import is_loopback
from esplan.rest.protocol import HttpProtocol
from esplan.rest.router import load_routes
from esplan.runtime.errors import EsplanError

_BACKLOG = 2048


class Server:
    """It listens from the moment it is made. Port 0 takes any free port, which `url` then shows."""

    def __init__(
        self,
        engine: Engine,
        host: str = "127.0.0.1",
        port: int = 9200,
        *,
        api_key: str | None = None,
        ssl_certfile: Path | None = None,
        ssl_keyfile: Path | None = None,
    ) -> None:
        if not api_key and not is_loopback(host):
            help = "pass --api-key, or set ESPLAN_API_KEY"
            raise EsplanError(f"listening on [{host}], which is not loopback, needs an API key", help=help)
        self._gateway = Gateway(engine, api_key or None)
        config = uvicorn.Config(
            AsgiApp(self._gateway),
            http=HttpProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            backlog=_BACKLOG,
            ssl_certfile=ssl_certfile,
            ssl_keyfile=ssl_keyfile,
        )
        try:
            config.load()
        except OSError as error:
            raise EsplanError(f"cannot load the certificate [{ssl_certfile}] or its key: {error}") from None
        load_routes()
        self._uvicorn = uvicorn.Server(config)
        self._socket = _listen(host, port)
        address = f"{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"
        self.url = f"{'https' if config.is_ssl else 'http'}://{address}"

    def run(self) -> None:
        """Serve until SIGINT or SIGTERM, and then finish the requests in hand."""
        try:
            self._uvicorn.run([self._socket])
        finally:
            self._gateway.close()

    @contextmanager
    def in_background(self) -> Iterator[str]:
        """Serve from a thread for the length of a `with` block, which gets the URL."""
        thread = threading.Thread(target=self.run, name="esplan-server", daemon=True)
        thread.start()
        try:
            yield self.url
        finally:
            self._uvicorn.should_exit = True
            thread.join()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise EsplanError(
            f"cannot listen on {host}:{port}: {error.strerror}", help="choose another --port"
        ) from None
