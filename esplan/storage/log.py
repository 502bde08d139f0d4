"""The write-ahead log: numbered files of checksummed records, which hold what no commit has yet."""

import os
import struct
import threading
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import orjson

from esplan.storage import disk

_MAGIC = b"esplanLG"
_HEADER = struct.Struct("<8sI")  # magic, format version
_FRAME = struct.Struct("<QQI")  # the lengths of a record's JSON and of its sources, and their checksum
_FRAME_BYTES = _FRAME.size + 4  # The frame has its own checksum, so that a wrong length is never trusted.
_SECTOR = 512


class Changes(NamedTuple):
    """Writes to distinct ids of one shard, numbered from `first_seq_no`. A deletion has no source."""

    first_seq_no: int
    millis: int
    ids: list[str]
    versions: list[int]
    routings: list[str | None]
    replaced: list[int]  # the sequence numbers of the documents that these overwrite or delete
    sources: list[bytes | None]


class Log:
    """One thread at a time may append or roll. Any may sync."""

    def __init__(self, folder: Path, generation: int, size: int) -> None:
        self._folder, self.generation, self.size = folder, generation, size
        self._synced = 0
        self._sync_lock = threading.Lock()

    def append(self, changes: Changes) -> None:
        """Either the whole record is in the file, or none of it."""
        lengths = [-1 if source is None else len(source) for source in changes.sources]
        facts, sources = orjson.dumps([*changes[:-1], lengths]), b"".join(filter(None, changes.sources))
        frame = _FRAME.pack(len(facts), len(sources), zlib.crc32(sources, zlib.crc32(facts)))
        path = log_path(self._folder, self.generation)
        with disk.writing("the write-ahead log"):
            try:
                with path.open("r+b") as file:
                    file.seek(self.size)
                    file.writelines((frame + zlib.crc32(frame).to_bytes(4) + facts, sources))
            except OSError:
                with suppress(OSError):
                    os.truncate(path, self.size)
                raise
        self.size += _FRAME_BYTES + len(facts) + len(sources)

    def sync(self) -> None:
        """Threads that wait here together are mostly served by one flush of the disk."""
        with self._sync_lock:
            self._sync()

    def roll(self) -> None:
        """Go on in a new file."""
        with self._sync_lock:
            self._sync()
            create_log(self._folder, self.generation + 1)
            self.generation, self.size, self._synced = self.generation + 1, _HEADER.size, _HEADER.size

    @property
    def record_bytes(self) -> int:
        return self.size - _HEADER.size

    def _sync(self) -> None:
        if self._synced < (size := self.size):
            with disk.writing("the write-ahead log"):
                disk.sync(log_path(self._folder, self.generation))
            self._synced = size


def log_path(folder: Path, generation: int) -> Path:
    return folder / f"{generation}.log"


def create_log(folder: Path, generation: int) -> None:
    with disk.writing("the write-ahead log"):
        disk.replace_file(log_path(folder, generation), _HEADER.pack(_MAGIC, disk.FORMAT_VERSION))


class LogReader:
    """The records of the files from `generation` on. `generation` and `size` say how far it has read."""

    def __init__(self, folder: Path, generation: int) -> None:
        self._folder, self.generation, self.size = folder, generation, 0

    def _all(self) -> Iterator[Changes]:
        numbers = [int(path.stem) for path in self._folder.glob("*.log") if path.stem.isdecimal()]
        last = max([self.generation, *numbers])
        for generation in range(self.generation, last + 1):
            self.generation, path = generation, log_path(self._folder, generation)
            if not path.exists():
                raise disk.Damaged(path, "it is missing")
            with path.open("rb") as file:
                yield from self._records(path, file)
            if generation < last and self.size < path.stat().st_size:
                raise disk.Damaged(path, "it is cut short")

    def after(self, seq_no: int) -> Iterator[Changes]:
        """The records that follow on a commit of the writes below `seq_no`, with none missing."""
        for changes in self._all():
            if changes.first_seq_no > seq_no:
                path = log_path(self._folder, self.generation)
                raise disk.Damaged(path, f"the writes from sequence number {seq_no} are missing before it")
            if changes.first_seq_no == seq_no:
                seq_no += len(changes.ids)
                yield changes

    def resume(self) -> Log:
        """The log, without its torn tail. Requires that all was read."""
        with disk.writing("the write-ahead log"):
            os.truncate(log_path(self._folder, self.generation), self.size)
        return Log(self._folder, self.generation, self.size)

    def _records(self, path: Path, file: BinaryIO) -> Iterator[Changes]:
        header = file.read(_HEADER.size)
        if len(header) < _HEADER.size or not header.startswith(_MAGIC):
            raise disk.Damaged(path, "it does not start as a log does")
        disk.check_version(path, _HEADER.unpack(header)[1])
        self.size = file.tell()
        while len(frame := file.read(_FRAME_BYTES)) == _FRAME_BYTES:
            if zlib.crc32(frame[: _FRAME.size]) != int.from_bytes(frame[_FRAME.size :]):
                return self._require_unwritten(path, frame, file)
            facts_length, sources_length, checksum = _FRAME.unpack_from(frame)
            record = file.read(facts_length + sources_length)
            if len(record) < facts_length + sources_length:
                break
            if zlib.crc32(record) != checksum:
                return self._require_unwritten(path, record, file)
            self.size = file.tell()
            yield _decode(record, facts_length)
        return None

    def _require_unwritten(self, path: Path, failed: bytes, file: BinaryIO) -> None:
        """A power cut may leave a file whose last sectors are zeros. Any other mismatch is damage."""
        last_sector = (file.tell() - 1) % _SECTOR + 1
        if any(failed[-last_sector:]) or file.read().strip(b"\0"):
            raise disk.Damaged(path, f"the checksum of the record at byte {self.size} does not match")


def _decode(record: bytes, start: int) -> Changes:
    first_seq_no, millis, ids, versions, routings, replaced, lengths = orjson.loads(record[:start])
    sources: list[bytes | None] = []
    for length in lengths:
        sources.append(None if length < 0 else record[start : start + length])
        start += max(length, 0)
    return Changes(first_seq_no, millis, ids, versions, routings, replaced, sources)
