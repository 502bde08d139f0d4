"""A shard's files: segments, the log, and the commit point that says which of them count."""

import itertools
import threading
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import U64
from esplan.runtime.json import Json
from esplan.storage import disk
from esplan.storage.file import SegmentFile
from esplan.storage.log import create_log, log_path
from esplan.storage.segment import Segment
from esplan.storage.snapshot import Leaf, Snapshot


class Tombstone(NamedTuple):
    """What is remembered of a deleted document for `index.gc_deletes`, so that its versions go on."""

    version: int
    seq_no: int
    millis: int


class Commit(NamedTuple):
    """`snapshot` holds every write below `next_seq_no`. The others are in the logs from `log_generation`."""

    snapshot: Snapshot
    next_seq_no: int
    log_generation: int
    tombstones: dict[str, Tombstone]


COMMIT_FILE = "commit.json"
WRITER_PREFIX = "writer-"
EMPTY_COMMIT = Commit(Snapshot(()), 0, 0, {})


class ShardFolder:
    def __init__(self, path: Path) -> None:
        """A shard that has been on Ray keeps its files in the folder of its last writer."""
        self.path = path / f"{WRITER_PREFIX}{term}" if (term := latest_term(path)) else path
        self.committed: frozenset[str] = frozenset()  # the names of the last commit's segments
        self._lock = threading.Lock()

    def create(self) -> None:
        with disk.writing(f"[{self.path}]"):
            self.path.mkdir(parents=True)
        create_log(self.path, 0)
        self.commit(lambda: EMPTY_COMMIT)

    def segment_path(self, name: str) -> Path:
        return segment_path(self.path, name)

    def read_commit(self) -> Commit:
        stored = disk.read_json(self.path / COMMIT_FILE)
        snapshot = Snapshot.of(itertools.starmap(self._open_leaf, stored["segments"].items()))
        self.committed = frozenset(stored["segments"])
        tombstones = {id: Tombstone(*facts) for id, facts in stored["tombstones"].items()}
        return Commit(snapshot, stored["next_seq_no"], stored["log_generation"], tombstones)

    def commit(self, capture: Callable[[], Commit]) -> Commit:
        """Make the state that `capture` returns the one to start from. No file is discarded in between."""
        with self._lock:
            commit = capture()
            for leaf in commit.snapshot.leaves:
                if leaf.segment.name not in self.committed:
                    self._persist(leaf.segment)
            stored: Json = {
                "segments": describe_leaves(commit.snapshot),
                "next_seq_no": commit.next_seq_no,
                "log_generation": commit.log_generation,
                "tombstones": {id: list(tombstone) for id, tombstone in commit.tombstones.items()},
            }
            before = self.committed
            self.committed |= stored["segments"].keys()  # If the write fails, either commit may be on disk.
            disk.write_json(self.path / COMMIT_FILE, stored)
            self.committed = frozenset(stored["segments"])
            _remove(map(self.segment_path, before - self.committed))
            _remove(self._logs_before(commit.log_generation))
            return commit

    def discard(self, segments: Iterable[Segment]) -> None:
        """Remove the files of segments that the shard has dropped, unless the last commit needs them."""
        for segment in segments:
            with self._lock:
                if segment.name not in self.committed:
                    _remove([self.segment_path(segment.name)])

    def remove_strays(self, commit: Commit) -> None:
        """Remove what a crash left unfinished."""
        _remove(path for path in self.path.glob("*.segment") if path.stem not in self.committed)
        _remove([*self.path.glob("*.tmp"), *self._logs_before(commit.log_generation)])

    def _logs_before(self, generation: int) -> list[Path]:
        older = (log_path(self.path, number) for number in reversed(range(generation)))
        return [*itertools.takewhile(Path.exists, older)][::-1]

    def _persist(self, segment: Segment) -> None:
        path = self.segment_path(segment.name)
        with disk.writing(f"[{path}]"):
            if segment.file.path is None:
                disk.replace_file(path, segment.buffer.data)
            else:
                disk.sync(path)
                disk.sync(self.path)

    def _open_leaf(self, name: str, stored: Json) -> Leaf:
        return restore_leaf(open_segment(self.path, name, stored), stored)


def latest_term(shard: Path) -> int:
    """How many writers the shard's files have been handed to."""
    terms = (path.name.removeprefix(WRITER_PREFIX) for path in shard.glob(f"{WRITER_PREFIX}*"))
    return max((int(term) for term in terms if term.isdecimal()), default=0)


def segment_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.segment"


def open_segment(folder: Path, name: str, stored: Json) -> Segment:
    segment = Segment(name, SegmentFile.open(segment_path(folder, name)))
    if segment.file.checksum != stored["checksum"]:
        raise disk.Damaged(segment.file.path, "it is not the file that was committed under this name")
    return segment


def restore_leaf(segment: Segment, stored: Json) -> Leaf:
    live: U64 = bitsets.full(segment.row_count)
    if stored["live"]:
        live = np.frombuffer(zlib.decompress(b64decode(stored["live"])), np.uint64)
    return Leaf.of(segment, live)


def describe_leaves(snapshot: Snapshot) -> Json:
    return {leaf.segment.name: _describe(leaf) for leaf in snapshot.leaves}


def _describe(leaf: Leaf) -> Json:
    live = b64encode(zlib.compress(leaf.live.data, 1)).decode() if leaf.has_deletions else None
    return {"checksum": leaf.segment.file.checksum, "live": live}


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):  # Windows keeps a file that is mapped. The next opening removes it.
            path.unlink()
