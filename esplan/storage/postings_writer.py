"""From plain posting lists to the arrays that `Postings` describes. Building and merging both end here."""

from typing import NamedTuple

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import F32, I64, U8, U64, Array, Bools
from esplan.runtime.json import Json
from esplan.runtime.ragged import starts_of
from esplan.schema.norms import LENGTHS
from esplan.storage.file import FileWriter
from esplan.storage.postings import (
    DENSE_MIN_DOCS,
    DENSE_RATIO,
    INDEXED_PER_WINDOW,
    REFERENCE_B,
    REFERENCE_K1,
    WIDE,
    PostingLists,
)

_LENGTHS = np.array(LENGTHS, np.float64)
_LAST_NARROW_POSITION = 0xFFFF
_ROUND_DOWN = 1 - 2**-21  # More than the error of the float32 steps that follow, so that a bound holds.


class FieldFacts(NamedTuple):
    """The fields of `Postings` that are known before its first term is written."""

    norms: U8
    present: U64
    has_freqs: bool
    has_positions: bool
    doc_count: int
    total_freq: int


class PostingsWriter:
    """Takes a field's terms in order, some at a time, so that a merge holds few of them in memory."""

    def __init__(self, file: FileWriter, row_count: int, facts: FieldFacts) -> None:
        self._row_count, self._facts = row_count, facts
        windows = self._windows = bitsets.window_count(row_count)
        self._total_doc_freq = 0
        self._wide_end = 0
        self._out = {
            **{
                name: file.spool(np.int64)
                for name in ("doc_start", "position_start", "wide_keys", "wide_start")
            },
            **{name: file.spool(np.int32) for name in ("doc_freq", "docs", "wide_positions")},
            **{name: file.spool(np.int32) for name in ("table_row", "dense_row")},
            **{name: file.spool(np.int32, windows + 1) for name in ("window_docs", "window_positions")},
            "freqs": file.spool(np.uint8),
            "positions": file.spool(np.uint16),
            "window_damping": file.spool(np.float32, windows),
            "dense_bits": file.spool(np.uint64, windows * bitsets.WINDOW_WORDS),
            "dense_freqs": file.spool(np.uint8, windows * bitsets.WINDOW),
        }
        for name in ("doc_start", "position_start", "wide_start"):
            self._out[name].append(np.zeros(1, np.int64))

    def add(self, lists: PostingLists) -> None:
        """Requires that each term has a posting."""
        doc_freq, starts = lists.doc_freq, starts_of(lists.doc_freq)
        dense = doc_freq >= max(self._row_count // DENSE_RATIO + 1, DENSE_MIN_DOCS)
        freq_bytes, position_starts = self._add_positions(lists, starts)
        self._add_tables(lists, dense, position_starts)
        self._add_documents(lists, starts, dense, freq_bytes)
        self._out["doc_freq"].append(doc_freq)
        self._total_doc_freq += len(lists.rows)

    def finish(self) -> Json:
        """The contents of the field's part."""
        return {**self._out, **self._facts._asdict(), "total_doc_freq": self._total_doc_freq}

    def _add_positions(self, lists: PostingLists, starts: I64) -> tuple[U8, I64 | None]:
        """Returns each posting's frequency byte, and where it starts among the narrow positions."""
        freqs, positions = lists.freqs, lists.positions
        freq_bytes, wide = freqs.astype(np.uint8), freqs >= WIDE
        if len(positions) and positions.max() > _LAST_NARROW_POSITION:
            wide |= positions[freqs.cumsum() - 1] > _LAST_NARROW_POSITION
        if wide.any():
            positions = self._add_wide(lists, starts, wide)
            freq_bytes[wide], freqs = WIDE, np.where(wide, 0, freqs)
        if not self._facts.has_positions:
            self._out["position_start"].append(np.zeros(len(lists.doc_freq), np.int64))
            return freq_bytes, None
        position_starts = starts_of(freqs)
        self._out["position_start"].append(position_starts[starts[1:]] + len(self._out["positions"]))
        self._out["positions"].append(positions)
        return freq_bytes, position_starts

    def _add_wide(self, lists: PostingLists, starts: I64, wide: Bools) -> Array:
        """Returns the positions of the other postings."""
        postings = wide.nonzero()[0]
        terms = starts.searchsorted(postings, side="right") - 1 + len(self._out["doc_freq"])
        ends = self._wide_end + lists.freqs[postings].cumsum(dtype=np.int64)
        self._out["wide_keys"].append(terms << 32 | lists.rows[postings])
        self._out["wide_start"].append(ends)
        self._wide_end = int(ends[-1])
        if not self._facts.has_positions:
            return lists.positions
        of_wide = wide.repeat(lists.freqs)
        self._out["wide_positions"].append(lists.positions[of_wide])
        return lists.positions[~of_wide]

    def _add_tables(self, lists: PostingLists, dense: Bools, position_starts: I64 | None) -> None:
        tabled = dense | (lists.doc_freq >= INDEXED_PER_WINDOW * self._windows)
        self._out["table_row"].append(_numbered(tabled, len(self._out["dense_row"])))
        if not tabled.any():
            return
        self._out["dense_row"].append(_numbered(dense[tabled], len(self._out["dense_bits"])))
        cells = (np.arange(len(tabled)) * self._windows).repeat(lists.doc_freq)
        cells += lists.rows >> bitsets.WINDOW_SHIFT
        bounds = cells.searchsorted(
            tabled.nonzero()[0][:, None] * self._windows + np.arange(self._windows + 1)
        )
        self._out["window_docs"].append((bounds - bounds[:, :1]) * ~dense[tabled, None])
        before = np.zeros_like(bounds) if position_starts is None else position_starts[bounds]
        self._out["window_positions"].append(before - before[:, :1])
        self._out["window_damping"].append(self._least_damping(lists, bounds))

    def _least_damping(self, lists: PostingLists, bounds: I64) -> F32:
        facts = self._facts
        by_norm = REFERENCE_K1 * (
            1 - REFERENCE_B + REFERENCE_B * _LENGTHS * facts.doc_count / facts.total_freq
        )
        by_norm = (by_norm * _ROUND_DOWN).astype(np.float32)
        damping = np.empty(len(lists.rows) + 1, np.float32)  # `reduceat` reads the element at the last bound.
        damping[:-1] = by_norm.take(facts.norms.take(lists.rows) if len(facts.norms) else 1)
        damping[-1] = np.inf
        np.divide(damping[:-1], lists.freqs, out=damping[:-1], dtype=np.float32)
        least: F32 = np.minimum.reduceat(damping, bounds.ravel()).reshape(bounds.shape)[:, :-1]
        least[bounds[:, 1:] == bounds[:, :-1]] = np.inf
        return least

    def _add_documents(self, lists: PostingLists, starts: I64, dense: Bools, freq_bytes: U8) -> None:
        out, has_freqs = self._out, self._facts.has_freqs
        out["doc_start"].append(starts_of(np.where(dense, 0, lists.doc_freq))[1:] + len(out["docs"]))
        dense_terms = dense.nonzero()[0]
        for first, end in zip(starts[dense_terms].tolist(), starts[dense_terms + 1].tolist(), strict=True):
            by_row = np.zeros((1, self._windows * bitsets.WINDOW), np.uint8)
            by_row[0][lists.rows[first:end]] = freq_bytes[first:end]
            out["dense_bits"].append(np.packbits(by_row, axis=1, bitorder="little").view(np.uint64))
            if has_freqs:
                out["dense_freqs"].append(by_row)
        sparse = (~dense).repeat(lists.doc_freq) if len(dense_terms) else slice(None)
        out["docs"].append(lists.rows[sparse])
        if has_freqs:
            out["freqs"].append(freq_bytes[sparse])


def _numbered(flags: Bools, first: int) -> Array:
    """Numbers from `first` for those that are set, and -1 for the others."""
    return np.where(flags, flags.cumsum() + (first - 1), -1)
