"""Carrying out writes on one index, as if one after the other, but in whole batches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from esplan.engine.buffer import Stored
from esplan.engine.index import Index
from esplan.engine.items import Items, Slots, objects
from esplan.engine.node import Engine
from esplan.engine.shard import Shard
from esplan.engine.updates import Updating
from esplan.engine.versions import next_version
from esplan.executor.fetch.document import document_parts
from esplan.runtime.errors import EsplanError
from esplan.schema.batch import Batch
from esplan.schema.documents import parse_documents
from esplan.schema.mapping import Mapping
from esplan.storage.ids import keys_of, spell_all
from esplan.storage.log import Changes

ITEMS_AT_A_TIME = 10_000  # It bounds what parsing holds in memory, and how long other writers wait.


@dataclass(frozen=True, slots=True)
class Indexing:
    engine: Engine
    index: Index
    items: Items

    def write(self, slots: Slots) -> list[Shard]:
        """Each item ends with its result, durable, or with its error. Returns the shards addressed."""
        self._identify(slots)
        by_shard = self._route(slots)
        for shard, own in by_shard.items():
            for run in self._runs(own):
                try:
                    with self.index.write_lock, shard.counters.timing("write_runs"):
                        self._write_run(shard, run)
                except EsplanError as error:
                    self.items.fail(run, error)
            try:
                shard.sync()
            except EsplanError as error:
                self.items.fail(own, error)
        return list(by_shard)

    def _identify(self, slots: Slots) -> None:
        items, named = self.items, self.items.named[slots]
        with self.index.write_lock:
            if len(given := slots[named]):
                items.keys[given] = keys = keys_of(items.ids[given].tolist())
                self.index.reserve_keys(keys)
            if len(new := slots[~named]):
                items.keys[new] = keys = self.index.generate_keys(len(new))
                items.ids[new] = objects(spell_all(keys))

    def _route(self, slots: Slots) -> dict[Shard, Slots]:
        items, shards = self.items, self.index.shards
        if len(shards) == 1:
            return {shards[0]: slots}
        numbers = list(map(self.index.router.shard_of, items.ids[slots], items.routings[slots]))
        by_slot = np.array(numbers)
        return {shards[number]: slots[by_slot == number] for number in dict.fromkeys(numbers)}

    def _runs(self, slots: Slots) -> Iterator[Slots]:
        """Runs in which no id repeats, so that no write depends on another of its run."""
        for first in range(0, len(slots), ITEMS_AT_A_TIME):
            some, start = slots[first : first + ITEMS_AT_A_TIME], 0
            if self.items.named[some].any():
                seen: set[int] = set()
                for place, key in enumerate(self.items.keys[some].tolist()):
                    if key in seen:
                        yield some[start:place]
                        start, seen = place, set()
                    seen.add(key)
            yield some[start:]

    def _write_run(self, shard: Shard, run: Slots) -> None:
        self.index.require_open()
        items, errors_before = self.items, len(self.items.errors)
        if len(named := run[items.named[run]]):  # A generated id is new, and is not looked up.
            self._follow_stored(shard, named)
        batch = self._parse(run[items.to_write[run] & np.not_equal(items.sources[run], objects([None]))])
        if len(accepted := run[items.to_write[run]]):
            self._append(shard, accepted, batch)
        indexed, failed = len(batch.roots) if batch else 0, len(items.errors) - errors_before
        noops = len(run) - len(accepted) - failed
        shard.counters.add(indexed=indexed, deleted=len(accepted) - indexed, noops=noops, failed=failed)

    def _follow_stored(self, shard: Shard, slots: Slots) -> None:
        items = self.items
        ids, writes = items.ids[slots].tolist(), [items.writes[slot] for slot in slots.tolist()]
        found = shard.find(ids, items.keys[slots], whole=any(write.action == "update" for write in writes))
        for slot, id, write in zip(slots.tolist(), ids, writes, strict=True):
            if id in found or not write.only_stores:
                try:
                    self._follow(slot, found.get(id))
                except EsplanError as error:
                    items.fail([slot], self.index.blame(shard, error))

    def _follow(self, slot: int, current: Stored | None) -> None:
        """Settle what a write does to the document that it finds."""
        items = self.items
        existing = current if current and current.exists else None
        if items.writes[slot].action == "update" and not self._update(slot, existing):
            items.results[slot], items.to_write[slot] = "noop", False
            items.versions[slot], items.seq_nos[slot] = existing[:2] if existing else (-1, -1)
            return
        items.versions[slot] = next_version(items.writes[slot], current)
        if existing:
            items.replaced[slot] = existing.seq_no
            items.results[slot] = "deleted" if items.sources[slot] is None else "updated"
        elif items.sources[slot] is None:
            items.results[slot] = "not_found"

    def _update(self, slot: int, existing: Stored | None) -> bool:
        """Put the updated document in the place of the body. Returns whether there is anything to write."""
        items = self.items
        items.routings[slot] = (existing and existing.routing) or items.routings[slot]
        updating = Updating(self.engine, self.index, items.writes[slot], items.sources[slot])
        op, source = updating.apply(existing)
        if source and updating.returned and updating.returned.enabled:
            items.returned[slot] = document_parts(self.index.mapping, source, updating.returned)
        items.sources[slot] = source if op == "index" else None
        return op != "noop"

    def _parse(self, slots: Slots) -> Batch | None:
        """The documents that the mapping accepts. Its new fields are on disk before they are."""
        if not len(slots):
            return None
        items = self.items
        sources, ids, routings = (
            column[slots].tolist() for column in (items.sources, items.ids, items.routings)
        )
        templates = [items.writes[slot].dynamic_templates for slot in slots.tolist()]
        table = items.table_of(slots)
        batch, errors, mapping = parse_documents(self.index.mapping, sources, ids, routings, templates, table)
        for position, error in errors.items():
            items.fail([slots[position]], error)
        if mapping.percolator_fields and self._refuse_faulty_queries(mapping, slots[items.to_write[slots]]):
            return self._parse(slots[items.to_write[slots]])
        self.index.adopt(mapping)
        return batch

    def _refuse_faulty_queries(self, mapping: Mapping, slots: Slots) -> bool:
        """Returns whether any of the documents holds a percolator query that does not compile."""
        from esplan.planner.queries.percolate import stored_query_errors

        sources = {slot: self.items.sources[slot] for slot in slots.tolist()}
        errors = stored_query_errors(mapping, sources, self.engine.clock.millis())
        for slot, error in errors.items():
            self.items.fail([slot], error)
        return bool(errors)

    def _append(self, shard: Shard, slots: Slots, batch: Batch | None) -> None:
        items, replaced = self.items, self.items.replaced[slots]
        changes = Changes(
            first_seq_no=shard.next_seq_no,
            millis=self.engine.clock.millis(),
            ids=items.ids[slots].tolist(),
            versions=items.versions[slots].tolist(),
            routings=items.routings[slots].tolist(),
            replaced=replaced[replaced >= 0].tolist(),
            sources=items.sources[slots].tolist(),
        )
        shard.append(changes, batch, items.keys[slots])
        items.seq_nos[slots] = np.arange(changes.first_seq_no, shard.next_seq_no)
