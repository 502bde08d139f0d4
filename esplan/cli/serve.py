"""`esplan serve`"""

import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from esplan.cli.failing import COMMAND_AT_FAULT, fail
from esplan.runtime.errors import EsplanError

if TYPE_CHECKING:
    from esplan.engine.node import Engine

_SWITCH_INTERVAL_SECONDS = 0.0002  # How long a kernel that has finished waits for a busy thread's GIL.


class Compat(Enum):
    V8 = "8"
    V9 = "9"


def command(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 9200,
    data: Annotated[
        Path | None, Option(file_okay=False, help="Where to keep indices. [default: the user's data folder]")
    ] = None,
    memory: Annotated[bool, Option("--memory", help="Keep nothing on disk.")] = False,
    host: Annotated[str, Option(help="Any but a loopback address needs --api-key.")] = "127.0.0.1",
    api_key: Annotated[str | None, Option(envvar="ESPLAN_API_KEY", help="Ask clients for this key.")] = None,
    compat: Annotated[Compat, Option(help="The version of Elasticsearch to act as.")] = Compat.V9,
    config: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="The folder of synonym and word lists.")
    ] = None,
    backend: Annotated[
        str | None,
        Option(metavar="URL", help="Search a DuckDB file, a Parquet file or a PostgreSQL table, read-only."),
    ] = None,
    mapping: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="For --backend. [default: read from its columns]"),
    ] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Keep the shards on this Ray cluster.")] = None,
    ssl_certfile: Annotated[Path | None, Option(exists=True, dir_okay=False, help="Serve HTTPS.")] = None,
    ssl_keyfile: Annotated[Path | None, Option(exists=True, dir_okay=False)] = None,
) -> None:
    """Answer Elasticsearch's REST API over HTTP."""
    from platformdirs import user_data_path

    from esplan.cli.warmup import warming_when_busy
    from esplan.engine.node import Engine
    from esplan.engine.options import EngineOptions
    from esplan.rest.server import Server
    from esplan.runtime.memory import share_freed_memory

    if memory and data:
        raise typer.BadParameter("--data and --memory exclude each other")
    if backend and (data or ray):
        raise typer.BadParameter("--backend goes with neither --data nor --ray")
    if mapping and not backend:
        raise typer.BadParameter("--mapping needs --backend")
    if config:
        os.environ["ESPLAN_CONFIG"] = str(config.resolve())
    folder = None if memory or backend else data or user_data_path("esplan")
    options = EngineOptions(folder, compat=8 if compat is Compat.V8 else 9, ray=ray)
    share_freed_memory()
    with ExitStack() as running:
        try:
            engine = running.enter_context(Engine(options))
            place = (
                running.enter_context(_from_backend(engine, backend, mapping))
                if backend
                else folder or "memory"
            )
            server = Server(
                engine, host, port, api_key=api_key, ssl_certfile=ssl_certfile, ssl_keyfile=ssl_keyfile
            )
        except EsplanError as error:
            fail(error, COMMAND_AT_FAULT)
        if not (backend or ray):
            running.enter_context(warming_when_busy(engine))
        sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
        gc.freeze()
        # uvicorn sends the signal again once it has stopped, and the engine must still get to close.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        logging.getLogger("esplan").info("serving %s, with data in %s", server.url, place)
        server.run()


@contextmanager
def _from_backend(engine: "Engine", url: str, mapping: Path | None) -> Iterator[str]:
    """Yields words for where the data is. They leave out the URL, which may hold a password."""
    from esplan.backends.serving import serving_table
    from esplan.cli.mapping_files import MappingFile

    with serving_table(engine, url, MappingFile.read(mapping).definition() if mapping else None) as index:
        yield f"the backend, as the index [{index}]"
