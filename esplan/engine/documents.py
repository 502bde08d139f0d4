"""Index, create, update and delete for a single document."""

from esplan.engine.bulk import copies_written, perform, success
from esplan.engine.node import Engine
from esplan.engine.writes import Refresh, Write
from esplan.runtime.json import Json

_NO_COPIES = {"total": 0, "successful": 0, "failed": 0}


def write(engine: Engine, asked: Write, body: bytes | None, refresh: Refresh = "false") -> tuple[int, Json]:
    """The status and the body of the response."""
    (item,) = perform(engine, [asked], [body], refresh)
    if item.error:
        raise item.error
    assert item.index
    response = success(
        item, dict(_NO_COPIES) if item.result == "noop" else copies_written(item.index), refresh
    )
    return response.pop("status"), response
