"""`_bulk`, through which every write goes, alone or with others."""

import time
from collections.abc import Sequence
from functools import cache, partial
from itertools import groupby
from operator import attrgetter

from esplan.engine.blocks import require_unblocked
from esplan.engine.bulk_reader import read_bulk
from esplan.engine.index import Index
from esplan.engine.indexing import fail, write_items
from esplan.engine.node import Engine
from esplan.engine.targets import DocumentTarget
from esplan.engine.writes import STATUS, Item, Refresh, Write
from esplan.grammar.administration import invalid_request
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.patience import may_block
from esplan.storage.segment import PRIMARY_TERM

_FAULTS_LISTED = 100


def bulk(engine: Engine, ndjson: bytes, defaults: Write, refresh: Refresh = "false") -> Json:
    return execute(engine, *read_bulk(ndjson, defaults), refresh)


def execute(
    engine: Engine, writes: Sequence[Write], bodies: Sequence[bytes | None], refresh: Refresh = "false"
) -> Json:
    """The response of `_bulk`. A write that fails does so alone."""
    started = time.perf_counter()
    items = perform(engine, writes, bodies, refresh)
    shown: list[Json] = []
    for index, run in groupby(items, attrgetter("index")):
        copies = copies_written(index) if index else {}
        shown += [
            {item.write.action: _failure(item) if item.error else success(item, copies, refresh)}
            for item in run
        ]
    took = int((time.perf_counter() - started) * 1000)
    return {"errors": any(map(attrgetter("error"), items)), "took": took, "items": shown}


def perform(
    engine: Engine, writes: Sequence[Write], bodies: Sequence[bytes | None], refresh: Refresh
) -> list[Item]:
    may_block()
    faults = [fault for write in dict.fromkeys(writes) for fault in write.faults()]
    if faults or not writes:
        raise invalid_request(*faults[:_FAULTS_LISTED] or ["no requests added"])
    items = list(map(Item, writes, bodies))
    for index, own in _by_index(engine, items).items():
        shards = write_items(engine, index, own)
        if refresh != "false":  # Refreshing now meets `wait_for` too, and sooner.
            for shard in shards:
                shard.refresh()
    return items


def copies_written(index: Index) -> Json:
    return {"total": 1 + index.settings.number_of_replicas, "successful": 1, "failed": 0}


def success(item: Item, copies: Json, refresh: Refresh) -> Json:
    assert item.index
    shown = {
        "_index": item.index.name,
        "_id": item.id,
        "_version": item.version,
        "result": item.result,
        "_shards": copies,
        "_seq_no": item.seq_no,
        "_primary_term": PRIMARY_TERM,
        "status": STATUS[item.result],
    }
    if refresh == "true" and item.result != "noop":
        shown["forced_refresh"] = True
    if item.get:
        shown["get"] = {"_seq_no": item.seq_no, "_primary_term": PRIMARY_TERM, **item.get}
    if item.seq_no < 0:  # An upsert whose script chose to do nothing.
        del shown["_seq_no"], shown["_primary_term"]
    return shown


def _failure(item: Item) -> Json:
    assert item.error
    name = item.index.name if item.index else item.write.index
    return {
        "_index": name,
        "_id": item.id or item.write.id,
        "status": item.error.status,
        "error": item.error.describe(),
    }


def _by_index(engine: Engine, items: list[Item]) -> dict[Index, list[Item]]:
    """The items that may be tried. The others get their errors."""
    by_index: dict[Index, list[Item]] = {}
    resolve = cache(partial(_target, engine))
    for write, alike in groupby(items, attrgetter("write")):
        run = list(alike)
        try:
            _check_alone(write)
            creates = write.action != "delete" or write.version is not None
            target = resolve(write.index, write.routing, creates, write.require_alias, write.pipeline)
            target.index.require_routing(write.id, target.routing)
        except EsplanError as error:
            fail(run, error)
            continue
        for item in run:
            item.index, item.routing = target.index, target.routing
        by_index.setdefault(target.index, []).extend(run)
    return by_index


def _check_alone(write: Write) -> None:
    if write.id == "":
        raise EsplanError("if _id is specified it must not be empty")
    _refuse_pipeline(write.pipeline)


def _target(
    engine: Engine, name: str, routing: str | None, creates: bool, require_alias: bool, pipeline: str | None
) -> DocumentTarget:
    target = engine.write_target(name, routing, create=creates, require_alias=require_alias)
    require_unblocked(target.index, "read_only", "write", "read_only_allow_delete")
    if creates:
        _refuse_pipeline(pipeline or target.index.settings["default_pipeline"])
        _refuse_pipeline(target.index.settings["final_pipeline"])
    return target


def _refuse_pipeline(pipeline: str | None) -> None:
    if pipeline and pipeline != "_none":
        raise EsplanError(
            f"pipeline with id [{pipeline}] does not exist", help="esplan runs no ingest pipelines"
        )
