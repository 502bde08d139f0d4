"""The one-file layout of a segment: a header, aligned arrays, a directory in JSON, and a footer.

Arrays are grouped into parts, such as one field's postings. Each part has a checksum, which is
verified when the part is first used. So opening a file is quick, and damage is never read as data.
"""

from __future__ import annotations

import io
import mmap
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Self

import numpy as np
import orjson
from numpy.typing import DTypeLike

from esplan.runtime.arrays import U8, Array, frozen
from esplan.runtime.json import Json
from esplan.runtime.patience import spend
from esplan.storage.disk import FORMAT_VERSION, Damaged, check_version

ALIGNMENT = 64
SMALL_FILE_BYTES = 1 << 20  # Smaller files are read whole, since each mapping holds a file descriptor.
SPOOL_BYTES = 32 << 20  # An array that grows past this waits for its turn on disk.

_MAGIC = b"esplanSG"
_HEADER = struct.Struct("<8sI")  # magic, format version
_FOOTER = struct.Struct("<QQI")  # the directory's offset, length and checksum


class Spool:
    """An array that is produced piece by piece, in bounded memory. Its rows have the shape `row`."""

    def __init__(self, dtype: DTypeLike, row: tuple[int, ...], folder: Path | None) -> None:
        self.dtype, self._row, self._folder, self._length = np.dtype(dtype), row, folder, 0
        self._pieces: list[Array] = []
        self._held_bytes = 0
        self._overflow: IO[bytes] | None = None

    def __len__(self) -> int:
        return self._length

    @property
    def shape(self) -> tuple[int, ...]:
        return self._length, *self._row

    def append(self, piece: Array) -> None:
        self._pieces.append(np.ascontiguousarray(piece, self.dtype))
        self._length += len(piece)
        self._held_bytes += self._pieces[-1].nbytes
        if self._folder and self._held_bytes > SPOOL_BYTES:
            self._overflow = self._overflow or TemporaryFile(dir=self._folder)  # noqa: SIM115
            self._overflow.writelines(held.data for held in self._pieces)
            self._pieces, self._held_bytes = [], 0

    def drain(self) -> Iterator[Any]:
        if self._overflow:
            with self._overflow as overflow:
                overflow.seek(0)
                yield from iter(lambda: overflow.read(1 << 20), b"")
        yield from self._pieces
        self._pieces = []


class FileWriter:
    """Writes a segment to `path`, or to memory. Use it in a `with`, which removes a file left unfinished."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._out: IO[bytes] = path.open("wb") if path else io.BytesIO()
        self._parts: Json = {}
        self._size = self._checksum = 0
        self._write(_HEADER.pack(_MAGIC, FORMAT_VERSION).ljust(ALIGNMENT, b"\0"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._path and failure:
            with suppress(OSError):
                self._out.close()
            self._path.unlink()

    def spool(self, dtype: DTypeLike, *row: int) -> Spool:
        return Spool(dtype, row, self._path.parent if self._path else None)

    def add(self, kind: str, name: str, contents: Mapping[str, Any]) -> None:
        """Write a part: its arrays and spools to the buffer, and the rest of it to the directory."""
        start, self._checksum = self._size, 0
        arrays, facts = {}, {}
        for key, value in contents.items():
            if isinstance(value, np.ndarray | Spool):
                arrays[key] = (value.dtype.str, self._size, value.shape)
                for piece in value.drain() if isinstance(value, Spool) else (np.ascontiguousarray(value),):
                    self._write(piece)
                self._write(bytes(-self._size % ALIGNMENT))
            else:
                facts[key] = value
        part = {"start": start, "end": self._size, "checksum": self._checksum}
        self._parts.setdefault(kind, {})[name] = part | {"arrays": arrays, "facts": facts}

    def finish(self, **facts: Any) -> SegmentFile:
        directory = orjson.dumps({"facts": facts, "parts": self._parts})
        directory += b" " * (-(len(directory) + _FOOTER.size) % ALIGNMENT)
        self._write(directory + _FOOTER.pack(self._size, len(directory), zlib.crc32(directory)))
        if isinstance(self._out, io.BytesIO):
            return SegmentFile(_aligned_copy(self._out.getbuffer()), None, trusted=True)
        assert self._path
        self._out.close()
        return SegmentFile.open(self._path, trusted=True)

    def _write(self, data: Any) -> None:
        self._size += self._out.write(data)
        self._checksum = zlib.crc32(data, self._checksum)


class SegmentFile:
    """A segment's bytes. A `trusted` one was written by this process, and needs no verifying."""

    def __init__(self, buffer: U8, path: Path | None, *, trusted: bool) -> None:
        self.buffer, self.path, self._trusted = buffer, path, trusted
        directory = self._read_directory()
        self.checksum: int = _FOOTER.unpack(buffer[-_FOOTER.size :].data)[2]  # It covers all the others.
        self.facts: Json = directory["facts"]
        self._parts: Json = directory["parts"]

    @classmethod
    def open(cls, path: Path, *, trusted: bool = False) -> SegmentFile:
        try:
            with path.open("rb") as file:
                if path.stat().st_size <= SMALL_FILE_BYTES:
                    buffer = _aligned_copy(memoryview(file.read()))
                else:
                    buffer = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
        except FileNotFoundError:
            raise Damaged(path, "it is missing") from None
        return cls(buffer, path, trusted=trusted)

    def names(self, kind: str) -> Mapping[str, object]:
        names: Json = self._parts.get(kind, {})
        return names

    def read(self, kind: str, name: str) -> Json:
        """A part's contents, as they were added."""
        part = self._parts[kind][name]
        if not self._trusted:
            self._verify(kind, name)
        arrays = {key: self._view(*place) for key, place in part["arrays"].items()}
        return {**part["facts"], **arrays}

    def verify(self) -> None:
        for kind, parts in self._parts.items():
            for name in parts:
                self._verify(kind, name)

    def _verify(self, kind: str, name: str) -> None:
        part = self._parts[kind][name]
        spend(part["end"] - part["start"])
        if zlib.crc32(self.buffer[part["start"] : part["end"]].data) != part["checksum"]:
            raise Damaged(self.path, f"the checksum of the {kind} of [{name}] does not match")

    def _view(self, dtype: str, offset: int, shape: list[int]) -> Array:
        # An empty slice would forget its offset, which kernels use to address the array.
        return np.ndarray(shape, dtype, self.buffer, offset)

    def _read_directory(self) -> Json:
        header = self.buffer[:ALIGNMENT].tobytes()
        if len(self.buffer) < 2 * ALIGNMENT or not header.startswith(_MAGIC) or any(header[_HEADER.size :]):
            raise Damaged(self.path, "it does not start as a segment does")
        check_version(self.path, _HEADER.unpack_from(header)[1])
        offset, length, checksum = _FOOTER.unpack(self.buffer[-_FOOTER.size :].data)
        directory = self.buffer[offset : -_FOOTER.size].data
        if len(directory) != length or zlib.crc32(directory) != checksum:
            raise Damaged(self.path, "it is cut short, or the checksum of its directory does not match")
        contents: Json = orjson.loads(directory)
        return contents


def _aligned_copy(data: memoryview) -> U8:
    room = np.empty(len(data) + ALIGNMENT, np.uint8)
    buffer = room[-room.ctypes.data % ALIGNMENT :][: len(data)]
    buffer[:] = np.frombuffer(data, np.uint8)
    return frozen(buffer)
