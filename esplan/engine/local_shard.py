"""A shard in this process. A write goes to the log and a buffer, which becomes a segment."""

import threading
from collections import deque
from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path

from esplan.engine import merge_policy
from esplan.engine.buffer import Buffer, Stored, find_stored, parse_again
from esplan.engine.options import EngineOptions
from esplan.engine.segments import Segments
from esplan.engine.shard import Activity, Shard
from esplan.runtime.arrays import I64
from esplan.runtime.patience import may_block
from esplan.schema.batch import Batch
from esplan.schema.mapping import Mapping
from esplan.storage.folder import EMPTY_COMMIT, Commit, ShardFolder, Tombstone
from esplan.storage.log import Changes, Log, LogReader
from esplan.storage.snapshot import Snapshot

BUFFER_BYTES = 16 << 20  # Shared among an index's shards. Building a segment takes some 15 times as much.
LEAST_BUFFER_BYTES = 1 << 20
WAITING_BUFFERS = 2  # With more, the writer builds them itself, which slows it to the builder's pace.
LOG_BYTES = 128 << 20  # A longer log is committed, which bounds the time that recovery takes.


class LocalShard(Shard):
    def __init__(
        self, index: str, number: int, mapping: Mapping, path: Path | None, options: EngineOptions
    ) -> None:
        super().__init__(index, number, mapping)
        self._clock = options.clock
        self.folder = ShardFolder(path) if path else None
        self._lock = threading.Lock()  # For the buffers, the tombstones and the log's order.
        self._building, self._flushing = threading.Lock(), threading.Lock()
        self._buffer, self._sealed = Buffer(), deque[Buffer]()
        self._buffer_bytes = max(BUFFER_BYTES // mapping.settings.number_of_shards, LEAST_BUFFER_BYTES)
        commit = self.folder.read_commit() if self.folder else EMPTY_COMMIT
        self._segments = Segments(self.folder, commit, mapping, self.counters, self._background)
        self._tombstones = dict(commit.tombstones)
        self._committed = commit.snapshot, commit.next_seq_no
        self._next_seq_no = commit.next_seq_no
        self.log = self._recover(self.folder, commit) if self.folder else None
        self._background.enabled = not options.deterministic

    @property
    def next_seq_no(self) -> int:
        return self._next_seq_no

    @property
    def is_merging(self) -> bool:
        """Whether a routine merge is due or under way."""
        return self._background.enabled and bool(merge_policy.routine_merge(self._segments.built.leaves))

    def snapshot(self) -> Snapshot:
        return self._segments.searched

    def find(self, ids: Sequence[str], keys: I64, *, whole: bool) -> dict[str, Stored]:
        with self._lock:
            recent = [buffer.latest() for buffer in (*self._sealed, self._buffer)]
            built = self._segments.built
        found = dict(find_stored(built, ids, keys, whole=whole))
        for latest in recent:
            found.update({id: latest[id] for id in ids if id in latest})
        found = {id: stored for id, stored in found.items() if stored.exists}
        if self._tombstones:
            oldest = self._oldest_tombstone()
            for id in ids:
                if (tombstone := self._tombstones.get(id)) and tombstone.millis >= oldest:
                    found[id] = Stored(tombstone.version, tombstone.seq_no, exists=False)
        return found

    def append(self, changes: Changes, batch: Batch | None, keys: I64 | None) -> None:
        if len(self._sealed) > (WAITING_BUFFERS if self._background.enabled else 0):
            self._build()
        with self._lock:
            if self.log:
                self.log.append(changes)
            self._take(changes, batch, keys)
        if self._sealed:
            self._background.schedule(self._build)
        if self.log and self.log.size > LOG_BYTES:
            self._background.schedule(self.flush)
        self._schedule_refresh()

    def sync(self) -> None:
        settings = self.mapping.settings
        if self.log and settings["translog.durability"] == "async" and self._background.enabled:
            self._background.schedule(self.log.sync, settings["translog.sync_interval"])
        elif self.log:
            self.log.sync()

    def refresh(self) -> None:
        may_block()
        with self.counters.timing("refreshes"):
            self.seal()
            self._segments.publish()

    def seal(self) -> None:
        """Put all that was written so far into segments, which searches do not see yet."""
        with self._lock:
            self._seal()
        self._build()

    def flush(self) -> None:
        may_block()
        with self._flushing, self.counters.timing("flushes"):
            with self._lock:
                if self._committed == (self._segments.built, self._next_seq_no):
                    return
                if self.log:
                    self.log.roll()
            self.seal()
            self._committed = (
                self.folder.commit(self._capture)[:2] if self.folder else self._segments.capture()
            )

    def force_merge(self, max_num_segments: int | None, only_expunge_deletes: bool) -> None:
        self.refresh()
        if max_num_segments is not None:
            self._segments.merge(partial(merge_policy.forced_merge, most=max_num_segments))
        else:
            choose = merge_policy.expunging_merge if only_expunge_deletes else merge_policy.routine_merge
            while self._segments.merge(choose):
                pass
        self.flush()
        self._segments.publish()

    def reopen(self) -> None:
        self._segments.reopen(self.mapping)

    def start_from(self, source: "LocalShard") -> None:
        """Share its segments. Requires that this shard is new and in memory, and `source`'s write lock."""
        source.refresh()
        snapshot, self._next_seq_no = source._segments.capture()
        commit = Commit(Snapshot(snapshot.leaves), self._next_seq_no, 0, source._tombstones)
        self._segments = Segments(None, commit, self.mapping, self.counters, self._background)
        self._tombstones, self._committed = dict(commit.tombstones), (commit.snapshot, self._next_seq_no)

    def activity(self) -> Activity:
        with self._lock:
            buffered = sum(buffer.size for buffer in (self._buffer, *self._sealed))
        if not (self.folder and self.log):
            return Activity(self.counters, buffered)
        logged = self._next_seq_no - self._committed[1]
        return Activity(self.counters, buffered, logged, self.log.record_bytes, self.folder.committed)

    def locations(self) -> None:
        return None

    def release(self) -> None:
        """It holds no file open."""

    def _take(self, changes: Changes, batch: Batch | None, keys: I64 | None) -> None:
        self._buffer.add(changes, batch, keys)
        self._next_seq_no = self._buffer.next_seq_no
        if self._tombstones or None in changes.sources:
            for offset, (id, source) in enumerate(zip(changes.ids, changes.sources, strict=True)):
                self._tombstones.pop(id, None)
                if source is None:
                    seq_no = changes.first_seq_no + offset
                    self._tombstones[id] = Tombstone(changes.versions[offset], seq_no, changes.millis)
        if self._buffer.size >= self._buffer_bytes:
            self._seal()

    def _seal(self) -> None:
        if self._buffer.size:
            self._sealed.append(self._buffer)
            self._buffer = Buffer()
        oldest = self._oldest_tombstone()  # They stand in order of age.
        for id in [*takewhile(lambda id: self._tombstones[id].millis < oldest, self._tombstones)]:
            del self._tombstones[id]

    def _build(self) -> None:
        """Turn the buffers that are sealed by now into segments. One that fails stays, for the next try."""
        end = self._next_seq_no
        with self._building:
            while self._sealed and self._sealed[0].next_seq_no <= end:
                self._segments.add(self._sealed[0], self.mapping)
                with self._lock:
                    self._sealed.popleft()
        if self.is_merging:
            self._background.schedule(self._merge)

    def _merge(self) -> None:
        if self._segments.merging.acquire(blocking=False):
            try:
                while self._background.enabled and self._segments.merge(merge_policy.routine_merge):
                    pass
            finally:
                self._segments.merging.release()

    def _oldest_tombstone(self) -> int:
        return self._clock.millis() - int(self.mapping.settings["gc_deletes"])

    def _capture(self) -> Commit:
        assert self.log
        with self._lock:
            snapshot, end = self._segments.capture()
            tombstones = {id: stone for id, stone in self._tombstones.items() if stone.seq_no < end}
            return Commit(snapshot, end, self.log.generation, tombstones)

    def _recover(self, folder: ShardFolder, commit: Commit) -> Log:
        folder.remove_strays(commit)
        reader = LogReader(folder.path, commit.log_generation)
        for changes in reader.after(commit.next_seq_no):
            self._take(changes, parse_again(self.mapping, changes), None)
            self._build()
        self.seal()
        self._segments.publish()
        return reader.resume()
