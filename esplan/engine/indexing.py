"""Carrying out writes on one index, as if one after the other, but in whole batches."""

from collections.abc import Iterator

import numpy as np

from esplan.engine import updates
from esplan.engine.buffer import Stored
from esplan.engine.index import Index
from esplan.engine.node import Engine
from esplan.engine.reads import document_parts
from esplan.engine.shard import Shard
from esplan.engine.versions import next_version
from esplan.engine.writes import Item
from esplan.runtime.errors import EsplanError
from esplan.schema.batch import Batch
from esplan.schema.documents import parse_documents
from esplan.storage.ids import keys_of, spell_all
from esplan.storage.log import Changes

ITEMS_AT_A_TIME = 10_000  # It bounds what parsing holds in memory, and how long other writers wait.


def write_items(engine: Engine, index: Index, items: list[Item]) -> list[Shard]:
    """Each item ends with its result, durable, or with its error. Returns the shards that were addressed."""
    with index.write_lock:
        _identify(index, items)
    by_shard = _route(index, items)
    for shard, own in by_shard.items():
        for run in _runs(own):
            try:
                with index.write_lock, shard.counters.timing("write_runs"):
                    _write_run(engine, index, shard, run)
            except EsplanError as error:
                fail(run, error)
        try:
            shard.sync()
        except EsplanError as error:
            fail(own, error)
    return list(by_shard)


def fail(items: list[Item], error: EsplanError) -> None:
    for item in items:
        item.error = item.error or error


def _identify(index: Index, items: list[Item]) -> None:
    if named := [item for item in items if item.id]:
        keys = keys_of([item.id for item in named])
        index.reserve_keys(keys)
        for item, key in zip(named, keys.tolist(), strict=True):
            item.key = key
    if len(named) < len(items):
        nameless = [item for item in items if not item.id]
        keys = index.generate_keys(len(nameless))
        for item, key, id in zip(nameless, keys.tolist(), spell_all(keys), strict=True):
            item.key, item.id = key, id


def _route(index: Index, items: list[Item]) -> dict[Shard, list[Item]]:
    if len(index.shards) == 1:
        return {index.shards[0]: items}
    by_shard: dict[Shard, list[Item]] = {}
    for item in items:
        by_shard.setdefault(index.shards[index.router.shard_of(item.id, item.routing)], []).append(item)
    return by_shard


def _runs(items: list[Item]) -> Iterator[list[Item]]:
    """Runs in which no id repeats, so that no write depends on another of its run."""
    for first in range(0, len(items), ITEMS_AT_A_TIME):
        some = items[first : first + ITEMS_AT_A_TIME]
        if len({item.key for item in some}) == len(some):
            yield some
            continue
        run: dict[int, Item] = {}
        for item in some:
            if item.key in run:
                yield list(run.values())
                run = {}
            run[item.key] = item
        yield list(run.values())


def _write_run(engine: Engine, index: Index, shard: Shard, run: list[Item]) -> None:
    index.require_open()
    if named := [item for item in run if item.write.id]:  # A generated id is new, and is not looked up.
        _follow_stored(engine, index, shard, named)
    accepted = [item for item in run if not item.error and item.result != "noop"]
    batch, failed = _parse(index, [item for item in accepted if item.source is not None])
    if failed:
        accepted = [item for item in accepted if not item.error]
    if accepted:
        _append(engine, shard, accepted, batch)
    indexed = len(batch.roots) if batch else 0
    noops = sum(item.result == "noop" for item in named)
    failures = len(run) - len(accepted) - noops
    shard.counters.add(indexed=indexed, deleted=len(accepted) - indexed, noops=noops, failed=failures)


def _follow_stored(engine: Engine, index: Index, shard: Shard, items: list[Item]) -> None:
    whole = any(item.write.action == "update" for item in items)
    found = shard.find([item.id for item in items], np.array([item.key for item in items]), whole=whole)
    for item in items:
        try:
            _follow(engine, index, item, found.get(item.id))
        except EsplanError as error:
            item.error = index.blame(shard, error)


def _follow(engine: Engine, index: Index, item: Item, current: Stored | None) -> None:
    """Settle what a write does to the document that it finds."""
    exists = current is not None and current.exists
    if item.write.action == "update":
        outcome = updates.work_out(engine, item, current)
        if outcome.returned and outcome.returned.enabled and outcome.source:
            parts = document_parts(engine, index, outcome.source, item.routing, outcome.returned)
            item.get = {"found": True, **parts}
        if outcome.op == "noop":
            item.result = "noop"
            item.version, item.seq_no = (current.version, current.seq_no) if current and exists else (-1, -2)
            return
        item.source = outcome.source if outcome.op == "index" else None
    item.version = next_version(item.write, current)
    if current and exists:
        item.replaces, item.result = current.seq_no, "deleted" if item.source is None else "updated"
    elif item.source is None:
        item.result = "not_found"


def _parse(index: Index, items: list[Item]) -> tuple[Batch | None, bool]:
    """The documents that the mapping accepts, and whether it refused any."""
    if not items:
        return None, False
    batch, errors, mapping = parse_documents(
        index.mapping,
        [item.source or b"" for item in items],
        [item.id for item in items],
        [item.routing for item in items],
        [item.write.dynamic_templates for item in items],
    )
    for position, error in errors.items():
        items[position].error = error
    index.adopt(mapping)
    return batch, bool(errors)


def _append(engine: Engine, shard: Shard, items: list[Item], batch: Batch | None) -> None:
    changes = Changes(
        first_seq_no=shard.next_seq_no,
        millis=engine.clock.millis(),
        ids=[item.id for item in items],
        versions=[item.version for item in items],
        routings=[item.routing for item in items],
        replaced=[item.replaces for item in items if item.replaces is not None],
        sources=[item.source for item in items],
    )
    shard.append(changes, batch, np.array([item.key for item in items], np.int64))
    for seq_no, item in enumerate(items, changes.first_seq_no):
        item.seq_no = seq_no
