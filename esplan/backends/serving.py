"""An engine whose one index is another engine's data."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from esplan.backends.base import Backend, search
from esplan.engine.node import Engine
from esplan.runtime.errors import EsplanError
from esplan.schema.mapping import Mapping
from esplan.schema.saved_index import IndexDefinition


def stand_in(engine: Engine, backend: Backend, definition: IndexDefinition | None = None) -> None:
    """An empty index answers for the name and the mapping, and the backend for its searches."""
    engine.create_index(
        backend.name, definition.body() if definition else {"mappings": backend.mapping.to_json()}
    )
    engine.stand_in = partial(search, backend, clock=engine.clock)


@contextmanager
def serving_table(engine: Engine, url: str, definition: IndexDefinition | None = None) -> Iterator[str]:
    """Gives the name of the index."""
    mapping: Mapping | None = definition.mapping() if definition else None
    try:
        from esplan.backends.sql import connect

        backend = connect(url, mapping)
    except ModuleNotFoundError as error:
        extra = "postgres" if url.startswith("postgres") else "sql"
        raise EsplanError(f"[{error.name}] is not installed", help=f"pip install 'esplan[{extra}]'") from None
    with backend:
        stand_in(engine, backend, definition)
        yield backend.name
