"""Sorted, distinct byte strings: a term dictionary."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from esplan.runtime.arrays import I32, I64, U8, U64, Array, frozen
from esplan.runtime.ragged import changes, gather, lengths_of, pack, starts_of
from esplan.storage.memo import Memo

_LEADING_BYTES = np.array([(1 << 64) - (1 << (64 - 8 * count)) for count in range(9)], np.uint64)


@dataclass(frozen=True, slots=True, eq=False)
class Terms:
    """Term t is `blob[starts[t]:starts[t + 1]]`. `prefixes[t]` is its first 8 bytes as a number."""

    blob: U8
    starts: I64
    prefixes: U64
    derived: Memo = field(default_factory=Memo, init=False, repr=False)  # What searches keep.
    _views: tuple[memoryview, memoryview, memoryview] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        # A memoryview gives Python's own ints, several times quicker than an array gives NumPy's.
        object.__setattr__(self, "_views", (self.blob.data, self.starts.data, self.prefixes.data))

    @classmethod
    def from_arrays(cls, blob: U8, starts: I64) -> Terms:
        prefixes = _leading(_words(blob), starts[:-1], np.minimum(lengths_of(starts), 8))
        return cls(frozen(blob), frozen(starts), frozen(prefixes))

    @classmethod
    def from_sorted(cls, terms: Sequence[bytes]) -> Terms:
        return cls.from_arrays(*pack(terms))

    @classmethod
    def of(cls, values: Sequence[str] | Sequence[bytes]) -> tuple[Terms, I32]:
        """The distinct ones among `values`, and each value's ordinal."""
        distinct = sorted(set[Any](values))  # Code points order as their UTF-8 does.
        ordinal = {value: number for number, value in enumerate(distinct)}
        terms = cls.from_sorted([value.encode() if isinstance(value, str) else value for value in distinct])
        return terms, np.fromiter(map(ordinal.__getitem__, values), np.int32, len(values))

    @classmethod
    def of_packed(cls, blob: U8, starts: I64) -> tuple[Terms, I32]:
        """As `of`, for strings that lie end to end."""
        order, first = _sort(blob, starts)
        ordinals = np.empty(len(order), np.int32)
        ordinals[order] = first.cumsum() - 1
        return cls.from_arrays(*gather(blob, starts, order[first])), ordinals

    @classmethod
    def union(cls, parts: Sequence[Terms]) -> tuple[Terms, list[I32]]:
        """The terms of all `parts`, and for each part the new ordinals of its terms."""
        starts = starts_of(np.concatenate([lengths_of(part.starts) for part in parts]))
        terms, ordinals = cls.of_packed(np.concatenate([part.blob for part in parts]), starts)
        return terms, np.split(ordinals, np.cumsum([len(part) for part in parts[:-1]], dtype=np.int64))

    def __len__(self) -> int:
        return len(self.prefixes)

    def __getitem__(self, ordinal: int) -> bytes:
        blob, starts, _ = self._views
        return blob[starts[ordinal] : starts[ordinal + 1]].tobytes()

    def __iter__(self) -> Iterator[bytes]:
        blob = self.blob.tobytes()
        return (blob[start:end] for start, end in pairwise(self.starts.tolist()))

    def find(self, term: bytes) -> int:
        """The ordinal of `term`, or -1."""
        ordinal = self.seek(term)
        blob, starts, prefixes = self._views
        found = ordinal < len(prefixes) and blob[starts[ordinal] : starts[ordinal + 1]] == term
        return ordinal if found else -1

    def seek(self, term: bytes) -> int:
        """The ordinal of the first term that is not below `term`, or `len(self)`."""
        prefixes, prefix = self._views[2], int.from_bytes(term[:8].ljust(8, b"\0"))
        low = bisect_left(prefixes, prefix)
        if low == len(prefixes) or self[low] >= term:
            return low
        return bisect_left(self, term, low + 1, bisect_right(prefixes, prefix, low))

    def prefixed(self, prefix: bytes) -> tuple[int, int]:
        """The terms that start with `prefix`, as a first ordinal and an end."""
        stem = prefix.rstrip(b"\xff")
        return self.seek(prefix), self.seek(stem[:-1] + bytes([stem[-1] + 1])) if stem else len(self)

    def between(
        self, low: bytes | None, high: bytes | None, include_low: bool, include_high: bool
    ) -> tuple[int, int]:
        """The terms within the bounds, as a first ordinal and an end. None is open."""
        # A term's successor is the same term with a zero byte behind it.
        first = 0 if low is None else self.seek(low + b"\0" * (not include_low))
        return first, len(self) if high is None else self.seek(high + b"\0" * include_high)

    def take(self, ordinals: Sequence[int] | Array) -> list[bytes]:
        blob, starts, _ = self._views
        return [blob[starts[t] : starts[t + 1]].tobytes() for t in np.asarray(ordinals).tolist()]

    def decode(self, ordinals: Sequence[int] | Array) -> list[str]:
        return [term.decode() for term in self.take(ordinals)]

    def subset(self, ordinals: Array) -> Terms:
        """The terms at `ordinals`, which ascend."""
        if len(ordinals) == len(self):
            return self
        return self.from_arrays(*gather(self.blob, self.starts, ordinals))


def _words(blob: U8) -> Array:
    """The big-endian word that starts at each byte."""
    return np.ndarray(len(blob) + 1, ">u8", np.concatenate((blob, np.zeros(8, np.uint8))), strides=(1,))


def _leading(words: Array, firsts: Array, byte_counts: Array) -> U64:
    leading: U64 = words[firsts].astype(np.uint64) & _LEADING_BYTES[byte_counts]
    return leading


def _sort(blob: U8, starts: I64) -> tuple[I64, Array]:
    """The order of the strings, and a mark on the first of each run of equal ones.

    Each round sorts the strings that are still tied by their next 7 bytes, and by how many they have left.
    """
    words, lengths = _words(blob), lengths_of(starts)
    order, first = np.arange(len(lengths)), np.zeros(len(lengths), np.bool_)
    tied, depth = order.copy(), 0
    while len(tied):
        strings = order[tied]
        left = np.minimum(lengths[strings] - depth, 8)
        keys = _leading(words, starts[strings] + depth, np.minimum(left, 7)) | left.astype(np.uint64)
        within = np.lexsort((keys, first[tied].cumsum())) if depth else keys.argsort(kind="stable")
        order[tied] = strings[within]
        first[tied] = starts_run = first[tied] | changes(keys[within])
        alone = starts_run & np.append(starts_run[1:], True)
        tied, depth = tied[(left[within] == 8) & ~alone], depth + 7
    return order, first
