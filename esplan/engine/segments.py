"""A shard's list of segments, as building and merging change it."""

import itertools
import threading
from collections.abc import Callable
from pathlib import Path

from esplan.engine.background import Background
from esplan.engine.buffer import Buffer
from esplan.engine.counters import Counters
from esplan.engine.merge_policy import Leaves
from esplan.runtime.memory import release_freed_memory
from esplan.schema.mapping import Mapping
from esplan.storage.build import build_segment
from esplan.storage.disk import writing
from esplan.storage.file import SMALL_FILE_BYTES
from esplan.storage.folder import Commit, ShardFolder
from esplan.storage.merge import merge_segments
from esplan.storage.order import has_timestamp, newest_first, sorted_documents
from esplan.storage.segment import Segment
from esplan.storage.snapshot import Snapshot

IDLE_MILLIS = 2_000
LARGE_MERGE_BYTES = 32 << 20


class Segments:
    """`built` holds every write below `next_seq_no`. `searched` is the one that the last refresh saw."""

    def __init__(
        self,
        folder: ShardFolder | None,
        commit: Commit,
        mapping: Mapping,
        counters: Counters,
        background: Background,
    ) -> None:
        self._settings, self._newest_first = mapping.settings, has_timestamp(mapping)
        self.built = commit.snapshot
        self._show()
        self.next_seq_no = commit.next_seq_no
        self.merging = threading.RLock()
        self._folder, self._counters, self._background = folder, counters, background
        self._lock = threading.Lock()
        numbers = [int(leaf.segment.name[1:]) for leaf in self.built.leaves]
        self._numbers = itertools.count(max(numbers, default=-1) + 1)

    def capture(self) -> tuple[Snapshot, int]:
        with self._lock:
            return self.built, self.next_seq_no

    def publish(self) -> None:
        with self._lock:
            if self._shown is not self.built:
                self._show()

    def reopen(self, mapping: Mapping) -> None:
        """As in Elasticsearch, the order of segments follows the mapping that the index was opened with."""
        with self._lock:
            self._newest_first = has_timestamp(mapping)
            self._show()

    def add(self, buffer: Buffer, mapping: Mapping) -> None:
        """Buffers must come one at a time, in order."""
        segment = None
        if buffer.groups:
            name, path = self._new_place(buffer.size)
            with writing("a segment"):
                segment = self._sorted(build_segment(name, mapping, buffer.groups, path, self._dictionary()))
        with self._lock:
            if segment or buffer.replaced:
                self.built = self.built.changed(segment, buffer.replaced)
            self.next_seq_no = buffer.next_seq_no
        self._release_memory_when_idle(buffer.size)

    def merge(self, choose: Callable[[Leaves], Leaves]) -> bool:
        """Merge the leaves that `choose` picks, if it picks any. Writes and searches go on meanwhile."""
        with self.merging:
            if not (inputs := choose(self.built.leaves)):
                return False
            size = sum(len(leaf.segment.buffer) for leaf in inputs)
            name, path = self._new_place(size)
            live = [
                (leaf.segment, leaf.segment.documents_in(leaf.live)) for leaf in inputs if leaf.visible_count
            ]
            with writing("a merged segment"), self._counters.timing("merges"):
                segment = self._sorted(merge_segments(name, live, path)) if live else None
            self._counters.add(merged_docs=segment.row_count if segment else 0, merged_bytes=size)
            with self._lock:
                refreshed = self._shown is self.built
                self.built = self.built.merged(inputs, segment)
                if refreshed:  # The merge changes nothing that searches find, so they may have it now.
                    self._show()
            if self._folder:
                self._folder.discard(leaf.segment for leaf in inputs)
            if size > LARGE_MERGE_BYTES:
                release_freed_memory()  # The next merge runs on another thread, and would not use it again.
            self._release_memory_when_idle(size)
            return True

    def _show(self) -> None:
        self._shown = self.built
        self.searched = newest_first(self.built) if self._newest_first else self.built

    def _sorted(self, segment: Segment) -> Segment:
        """The segment, or one in its place whose documents follow the index's sort."""
        if (documents := sorted_documents(segment, self._settings)) is None:
            return segment
        name, path = self._new_place(len(segment.buffer))
        try:
            return merge_segments(name, [(segment, documents)], path)
        finally:
            if self._folder:
                self._folder.discard([segment])

    def _new_place(self, size: int) -> tuple[str, Path | None]:
        """A small segment stays in memory until a commit, which most of them do not live to see."""
        name = f"_{next(self._numbers)}"
        return name, self._folder.segment_path(name) if self._folder and size > SMALL_FILE_BYTES else None

    def _dictionary(self) -> bytes:
        """The latest one for sources. Segments that share it are merged without compressing again."""
        dictionaries = (leaf.segment.stored_sources.dictionary for leaf in reversed(self.built.leaves))
        return next((dictionary.tobytes() for dictionary in dictionaries if len(dictionary)), b"")

    def _release_memory_when_idle(self, size: int) -> None:
        if size > SMALL_FILE_BYTES:
            self._background.cancel(release_freed_memory)  # While a load goes on, the memory is used again.
            self._background.schedule(release_freed_memory, IDLE_MILLIS)
