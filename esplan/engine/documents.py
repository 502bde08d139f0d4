"""Index, create, update and delete for a single document."""

from esplan.engine.bulk import perform
from esplan.engine.node import Engine
from esplan.engine.writes import Refresh, Write
from esplan.runtime.json import Json


def write(engine: Engine, asked: Write, body: bytes | None, refresh: Refresh = "false") -> tuple[int, Json]:
    """The status and the body of the response."""
    items = perform(engine, [asked], [body], refresh)
    if items.errors:
        raise items.errors[0]
    response = items.responses(refresh)[0][asked.action]
    if response["result"] == "noop":
        response["_shards"] = {"total": 0, "successful": 0, "failed": 0}
        response.pop("forced_refresh", None)
    return response.pop("status"), response
