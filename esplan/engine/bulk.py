"""`_bulk`, through which every write goes, alone or with others."""

import time
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from esplan.engine.blocks import require_unblocked
from esplan.engine.bulk_reader import read_bulk
from esplan.engine.index import Index
from esplan.engine.indexing import Indexing
from esplan.engine.items import Items
from esplan.engine.node import Engine
from esplan.engine.targets import DocumentTarget
from esplan.engine.writes import Refresh, Write
from esplan.grammar.faults import invalid_request
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.patience import may_block
from esplan.schema.documents.columns import Table

_FAULTS_LISTED = 100


def bulk(engine: Engine, ndjson: bytes, defaults: Write, refresh: Refresh = "false") -> Json:
    return execute(engine, *read_bulk(ndjson, defaults), refresh)


def execute(
    engine: Engine, writes: Sequence[Write], bodies: Sequence[bytes | None], refresh: Refresh = "false"
) -> Json:
    """The response of `_bulk`. A write that fails does so alone."""
    started = time.perf_counter()
    items = perform(engine, writes, bodies, refresh)
    took = int((time.perf_counter() - started) * 1000)
    return {"errors": bool(items.errors), "took": took, "items": items.responses(refresh)}


def perform(
    engine: Engine,
    writes: Sequence[Write],
    bodies: Sequence[bytes | None],
    refresh: Refresh,
    table: Table | None = None,
) -> Items:
    """`table` holds the bodies in columns, if they are all documents to store."""
    may_block()
    runs = [(write, len(list(alike))) for write, alike in groupby(writes)]
    faults = [fault for write, _ in runs for fault in write.faults()]
    if faults or not writes:
        raise invalid_request(*faults[:_FAULTS_LISTED] or ["no requests added"])
    items = Items(writes, bodies, table)
    for index, listed in _by_index(engine, items, runs).items():
        slots = np.fromiter(listed, np.int64, len(listed))
        items.index_names[slots] = index.name
        items.copies[index.name] = {
            "total": 1 + index.settings.number_of_replicas,
            "successful": 1,
            "failed": 0,
        }
        for shard in Indexing(engine, index, items).write(slots):
            if refresh != "false":  # Refreshing now meets `wait_for` too, and sooner.
                shard.refresh()
    return items


def _by_index(engine: Engine, items: Items, runs: list[tuple[Write, int]]) -> dict[Index, list[int]]:
    """The slots of the items that may be tried, which get their routings. The others get their errors."""
    by_index: dict[Index, list[int]] = {}
    targets: dict[object, DocumentTarget] = {}
    end = 0
    for write, count in runs:
        first, end = end, end + count
        try:
            _check_alone(write)
            alike = write.index, write.routing, write.creates_index, write.require_alias, write.pipeline
            target = targets.get(alike) or targets.setdefault(alike, _target(engine, write))
            target.index.require_routing(write.id, target.routing)
        except EsplanError as error:
            items.fail(range(first, end), error)
            continue
        if target.routing:
            items.routings[first:end] = target.routing
        by_index.setdefault(target.index, []).extend(range(first, end))
    return by_index


def _check_alone(write: Write) -> None:
    if write.id == "":
        raise EsplanError("if _id is specified it must not be empty")
    if write.pipeline and write.action != "delete":
        _refuse_pipeline(write.pipeline)


def _target(engine: Engine, write: Write) -> DocumentTarget:
    assert write.index is not None
    target = engine.write_target(
        write.index, write.routing, create=write.creates_index, require_alias=write.require_alias
    )
    require_unblocked(target.index, "read_only", "write", "read_only_allow_delete")
    if write.creates_index:
        _refuse_pipeline(write.pipeline or target.index.settings["default_pipeline"])
        _refuse_pipeline(target.index.settings["final_pipeline"])
    return target


def _refuse_pipeline(pipeline: str) -> None:
    if pipeline != "_none":
        raise EsplanError(
            f"pipeline with id [{pipeline}] does not exist", help="esplan runs no ingest pipelines"
        )
