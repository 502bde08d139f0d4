"""A shard whose copies are Ray actors, as the coordinator sees it."""

import shutil
import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from esplan.engine.buffer import Stored
from esplan.engine.cluster.copies import Copies, Copy, CopyLost
from esplan.engine.cluster.wire import encode
from esplan.engine.cluster.writer import PUBLISHED, Moment, Notice
from esplan.engine.options import EngineOptions
from esplan.engine.shard import Activity, Location, Shard
from esplan.runtime.arrays import I64
from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import may_block
from esplan.schema.batch import Batch
from esplan.schema.mapping import Mapping
from esplan.storage.handover import hand_over
from esplan.storage.log import Changes
from esplan.storage.memo import Memo
from esplan.storage.publication import PublicationReader
from esplan.storage.snapshot import Leaf, Snapshot

WRITERS_TRIED = 4  # For one call.
MERGE_POLL_MILLIS = 1_000


class Published(Snapshot):
    """Its folder stays for as long as a search, a scroll or a point in time holds this object.

    Searches only pass on the folder's name. The few calls that read `leaves` open the files from here.
    """

    def __init__(self, folder: Path, reader: PublicationReader) -> None:
        object.__setattr__(self, "derived", Memo())
        vars(self).update(folder=folder, _reader=reader)
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)

    folder: Path
    _reader: PublicationReader

    @cached_property
    def leaves(self) -> tuple[Leaf, ...]:
        may_block()
        return self._reader.read(self.folder).leaves


class RemoteShard(Shard):
    """One copy is the primary. When it is lost, another takes over its files and the call is made again."""

    _published: Published

    def __init__(self, index: str, number: int, mapping: Mapping, path: Path, options: EngineOptions) -> None:
        super().__init__(index, number, mapping)
        self._path, self._options, self._versioned = path, options, (mapping, 0)
        self._primary: Copy | None = None
        self._next_seq_no: int | None = None  # None while only the primary knows it.
        self._electing, self._publishing = threading.Lock(), threading.Lock()
        self._reader = PublicationReader()
        self._background.enabled = not options.deterministic
        shutil.rmtree(path / PUBLISHED, ignore_errors=True)
        self.copies = Copies(index, number, path, 1 + mapping.settings.number_of_replicas)

    @property
    def next_seq_no(self) -> int:
        if self._next_seq_no is None:
            self._next_seq_no = int(self._ask("next_seq_no"))
        return self._next_seq_no

    def snapshot(self) -> Published:
        return self._published

    def find(self, ids: Sequence[str], keys: I64, *, whole: bool) -> dict[str, Stored]:
        found: dict[str, Stored] = self._ask("find", ids, keys, whole)
        return found

    def append(self, changes: Changes, batch: Batch | None, keys: I64 | None) -> None:
        self._next_seq_no = None
        try:
            self._ask("append", changes, batch, keys)
            self._next_seq_no = changes.first_seq_no + len(changes.ids)
        finally:
            self._schedule_refresh()

    def sync(self) -> None:
        """The primary has synced before it answered, since the next one builds on what it acknowledged."""

    def refresh(self) -> None:
        try:
            self._publish("refresh")
        except EsplanError:
            self._schedule_refresh()
            raise

    def publish(self) -> None:
        self._publish("publish")

    def flush(self) -> None:
        self._ask("flush")

    def force_merge(self, max_num_segments: int | None, only_expunge_deletes: bool) -> None:
        self._ask("force_merge", max_num_segments, only_expunge_deletes)
        self.publish()

    def reopen(self) -> None:
        self._ask("reopen")
        self.publish()

    def activity(self) -> Activity:
        """The writer's counters start again with each primary."""
        with suppress(EsplanError):
            if self._primary:
                activity: Activity = self._call(self._primary, "activity")
                activity.counters.add(**{name: self.counters[name] for name in self.counters.names()})
                return activity
        return Activity(self.counters)

    def locations(self) -> list[Location]:
        may_block()
        self.copies.drop_on_dead_nodes()
        copies = self._candidates()
        return [Location(*copy.node, copy is copies[0], copy.started) for copy in copies]

    def adopt(self, mapping: Mapping) -> None:
        super().adopt(mapping)
        self._versioned = mapping, self._versioned[1] + 1
        self.copies.want(1 + mapping.settings.number_of_replicas, self._primary)

    def stop(self) -> None:
        super().stop()
        with suppress(EsplanError):
            if self._primary:
                self._call(self._primary, "stop")

    def release(self) -> None:
        self.copies.end()
        shutil.rmtree(self._path / PUBLISHED, ignore_errors=True)

    def _publish(self, method: str) -> None:
        may_block()
        with self._publishing:
            notice: Notice = self._ask(method)
            if not hasattr(self, "_published") or notice.folder != self._published.folder:
                self._published = Published(notice.folder, self._reader)
        if notice.merging:
            self._background.schedule(self.publish, MERGE_POLL_MILLIS)

    def _ask(self, method: str, *arguments: Any) -> Any:
        may_block()
        loss = None
        for _ in range(WRITERS_TRIED):
            try:
                if (primary := self._elected()) is None:
                    break
                answer = self._call(primary, method, *arguments)
                # Otherwise its successor may have been given the files before this call changed them.
                if not primary.lost:
                    return answer
            except CopyLost as error:
                loss = error
        reason = f"{self.name} primary shard is not active"
        help = "Ray needs a live node that has CPUs and sees the data folder"
        raise EsplanError(reason, "unavailable_shards_exception", 503, help=help, caused_by=loss)

    def _call(self, primary: Copy, method: str, *arguments: Any) -> Any:
        return primary.call("write", encode((self._moment(), method, arguments)))[0]

    def _elected(self) -> Copy | None:
        with self._electing:
            if self._primary is None or self._primary.lost:
                self._primary = None
                self.copies.replenish()
                if candidates := self._candidates():
                    opening = hand_over(self._path), self._options.deterministic, self._moment()
                    candidates[0].call("lead", encode(opening))
                    self._primary = candidates[0]
            return self._primary

    def _candidates(self) -> list[Copy]:
        """The primary, or else the best one to become it, comes first."""
        copies = self.copies
        return sorted(
            copies.live, key=lambda c: (c is not self._primary, not c.started, copies.doubts(c.node))
        )

    def _moment(self) -> Moment:
        return Moment(*self._versioned, self._options.clock.millis())


def open_shards(index: str, mapping: Mapping, folder: Path, options: EngineOptions) -> list[Shard]:
    """All at once, since each has to wait for a process."""
    with ExitStack() as on_failure:
        shards = []
        for number in range(mapping.settings.number_of_shards):
            shards.append(shard := RemoteShard(index, number, mapping, folder / str(number), options))
            on_failure.callback(shard.release)
            on_failure.callback(shard.stop)
        with ThreadPoolExecutor() as threads:
            list(threads.map(RemoteShard.publish, shards))
        on_failure.pop_all()
    return list(shards)
