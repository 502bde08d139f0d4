"""The side of an actor that writes, once its copy is the shard's primary."""

import itertools
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from esplan.engine.buffer import Stored
from esplan.engine.local_shard import LocalShard
from esplan.engine.options import EngineOptions
from esplan.engine.shard import Activity
from esplan.runtime.arrays import I64
from esplan.runtime.clock import Clock
from esplan.runtime.errors import EsplanError
from esplan.schema.batch import Batch
from esplan.schema.mapping import Mapping
from esplan.storage.log import Changes
from esplan.storage.publication import publish
from esplan.storage.snapshot import Snapshot

PUBLISHED = "published"  # In a shard's folder, that of its publications.


class Moment(NamedTuple):
    """The coordinator's state, which comes with each call. Calls may overtake each other."""

    mapping: Mapping
    mapping_version: int
    millis: int


class Notice(NamedTuple):
    """Of a publication."""

    folder: Path
    merging: bool  # A merge is due or under way, so there will be more to publish.


class _Primary(LocalShard):
    def _schedule_refresh(self) -> None:
        """The coordinator times refreshes, since it has to learn of them."""


class Writer:
    def __init__(self, index: str, number: int, folder: Path, deterministic: bool, moment: Moment) -> None:
        self._clock, self._mapping_version = Clock(moment.millis), moment.mapping_version
        options = EngineOptions(clock=self._clock, deterministic=deterministic)
        self.shard = _Primary(index, number, moment.mapping, folder, options)
        self._recovered = self.shard.next_seq_no
        self._folders = (folder.parent / PUBLISHED / f"{folder.name}-{n}" for n in itertools.count())
        self._published: tuple[Snapshot, Path] | tuple[None, None] = None, None
        self._lock = threading.Lock()

    def catch_up(self, moment: Moment) -> None:
        with self._lock:
            self._clock.fixed_millis = moment.millis
            if moment.mapping_version > self._mapping_version:
                self._mapping_version = moment.mapping_version
                self.shard.adopt(moment.mapping)

    def next_seq_no(self) -> int:
        with self._lock:
            return self.shard.next_seq_no

    def find(self, ids: Sequence[str], keys: I64, whole: bool) -> dict[str, Stored]:
        return self.shard.find(ids, keys, whole=whole)

    def append(self, changes: Changes, batch: Batch | None, keys: I64 | None) -> None:
        """Durably. Changes come again if the last writer was lost before it answered."""
        with self._lock:
            if changes.first_seq_no == self.shard.next_seq_no:
                self.shard.append(changes, batch, keys)
            elif changes.first_seq_no + len(changes.ids) != self._recovered:
                reason = f"{self.shard.name} took other writes meanwhile, so these were not made"
                raise EsplanError(reason, "retry_on_primary_exception", 503)
        assert self.shard.log
        self.shard.log.sync()

    def refresh(self) -> Notice:
        self.shard.refresh()
        return self.publish()

    def publish(self) -> Notice:
        """What the last refresh showed, with the merges since. Requires that no other call publishes."""
        merging = self.shard.is_merging
        (shown, folder), snapshot = self._published, self.shard.snapshot()
        if folder is None or snapshot is not shown:
            earlier, folder = folder, next(self._folders)
            publish(snapshot, folder, earlier)
            self._published = snapshot, folder
        return Notice(folder, merging)

    def flush(self) -> None:
        self.shard.flush()

    def force_merge(self, max_num_segments: int | None, only_expunge_deletes: bool) -> None:
        self.shard.force_merge(max_num_segments, only_expunge_deletes)

    def reopen(self) -> None:
        self.shard.reopen()

    def activity(self) -> Activity:
        return self.shard.activity()

    def stop(self) -> None:
        self.shard.stop()
