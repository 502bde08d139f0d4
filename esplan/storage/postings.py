"""A field's inverted index, as kernels read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import F32, I32, I64, U8, U16, U64, Array, frozen
from esplan.runtime.bitsets import set_bits
from esplan.runtime.kernel import kernel, launch
from esplan.runtime.ragged import lengths_of, starts_of
from esplan.storage.terms import Terms

DENSE_RATIO = 16  # A term in more than 1/16 of the rows is read faster by position than by search.
DENSE_MIN_DOCS = 256  # Below this, a bitset padded to a window would be mostly empty.
INDEXED_PER_WINDOW = 8  # With fewer postings a window, a search works out the window table itself.
WIDE = 255  # The frequency byte of a posting that is kept in the `wide_*` arrays.
REFERENCE_K1, REFERENCE_B = 1.2, 0.75
WEIGHT_SHIFT = 15  # Lucene keeps a feature's weight as a frequency: its float32 bits, less the lowest 15.


class PostingLists(NamedTuple):
    """The plain postings of a run of terms: term after term, and row after row within each."""

    doc_freq: Array  # for each term
    rows: I32
    freqs: I32  # beside `rows`; all 1 for a field without frequencies
    positions: I32  # `freqs[i]` for each posting in turn; empty for a field without positions


@dataclass(frozen=True, slots=True, eq=False)
class Postings:
    """Every array is a read-only view of the segment's buffer. `t` is a term's ordinal.

    A *sparse* term's documents are `docs[doc_start[t]:doc_start[t + 1]]`, with `freqs` beside them.
    A *dense* term has an empty slice there; it has row `dense_row[table_row[t]]` of `dense_bits`,
    and of `dense_freqs`, which is 0 where the term is absent. Rows are padded to whole windows.

    A term's positions start at `position_start[t]`, posting after posting. A posting whose frequency
    is WIDE or more, or that has a position over 65,535, has the frequency byte WIDE and no entry in
    `positions`. Its key `t << 32 | doc` is in the sorted `wide_keys`; at the same index `i`, its
    frequency is `wide_start[i + 1] - wide_start[i]`, and those are its bounds in `wide_positions`.

    Dense terms, and terms with at least INDEXED_PER_WINDOW postings a window, have row `table_row[t]`
    (otherwise -1) of the window tables. `window_docs` and `window_positions` count the term's entries
    in `docs` and `positions` before each window, and have one more column for the totals.
    `window_damping` is the least `k1 * (1 - b + b * length / average) / frequency` in the window (inf
    if there is none), for REFERENCE_K1, REFERENCE_B, the length that the norm decodes to (1 without
    norms) and this segment's average `total_freq / doc_count`. Scaled, it bounds BM25 under any
    statistics.

    Without frequencies (keywords), `freqs` and `dense_freqs` are empty and `window_damping` is unused.
    Without positions, `positions` and `wide_positions` are empty. Without norms, `norms` is.
    `doc_start` and `position_start` always have an entry for each term, and one more. The window tables,
    `dense_bits` and `dense_freqs` are matrices.
    """

    terms: Terms
    doc_freq: I32
    doc_start: I64
    docs: I32
    freqs: U8
    position_start: I64
    positions: U16
    wide_keys: I64
    wide_start: I64
    wide_positions: I32
    table_row: I32
    window_docs: I32
    window_positions: I32
    window_damping: F32
    dense_row: I32  # -1 for a sparse term
    dense_bits: U64
    dense_freqs: U8
    norms: U8  # Lucene's one-byte length for each row, padded to whole windows
    present: U64  # the rows that have a value, even one with no tokens
    has_freqs: bool
    has_positions: bool
    doc_count: int  # rows with at least one term
    total_freq: int  # Lucene's sumTotalTermFreq
    total_doc_freq: int  # Lucene's sumDocFreq

    def rows(self, term: int) -> I32:
        dense = self._dense_row(term)
        if dense < 0:
            return self.docs[self.doc_start[term] : self.doc_start[term + 1]]
        bits = self.dense_bits[dense]
        return bitsets.to_flags(bits, 64 * len(bits)).nonzero()[0].astype(np.int32)

    def rows_and_freqs(self, term: int) -> tuple[I32, I32]:
        _, rows, freqs, _ = self.read(term, term + 1, positions=False)
        return rows, freqs

    def freqs_at(self, term: int, rows: I32) -> list[int]:
        """0 where the term is absent."""
        if (dense := self._dense_row(term)) >= 0 and self.has_freqs:
            freqs = self.dense_freqs[dense].take(rows)
        elif dense >= 0:
            freqs = bitsets.contains(self.dense_bits[dense], rows).view(np.uint8)
        else:
            own = slice(*self.doc_start[term : term + 2].tolist())
            places = self.docs[own].searchsorted(rows)
            held = self.docs[own].take(places, mode="clip") == rows
            freqs = (
                self.freqs[own].take(places, mode="clip") * held if self.has_freqs else held.view(np.uint8)
            )
        found: list[int] = freqs.tolist()
        if WIDE in found:
            holders, wide = self.rows_and_freqs(term)
            found = np.where(freqs, wide.take(holders.searchsorted(rows), mode="clip"), 0).tolist()
        return found

    def rows_and_weights(self, term: int) -> tuple[I32, F32]:
        """For a field of weighted features."""
        rows, freqs = self.rows_and_freqs(term)
        return rows, (freqs << WEIGHT_SHIFT).view(np.float32)

    def total_term_freq(self, term: int) -> int:
        return int(self.rows_and_freqs(term)[1].sum())

    def union(self, terms: Sequence[int] | Array) -> U64:
        """The rows that have any of `terms`."""
        ordinals, bits = frozen(np.asarray(terms, np.int32)), np.zeros(len(self.present), np.uint64)
        add_rows = launch(_add_rows, int(np.add.reduce(self.doc_freq.take(ordinals))))
        add_rows(ordinals, self.doc_start, self.docs, self.table_row, self.dense_row, self.dense_bits, bits)
        return bits

    def read(self, first: int, end: int, *, positions: bool = True) -> PostingLists:
        """The postings of the terms from `first` up to `end`."""
        doc_freq = self.doc_freq[first:end]
        starts = starts_of(doc_freq)
        rows, freqs = self._rows_and_freq_bytes(first, end, starts)
        low, high = self.wide_keys.searchsorted((first << 32, end << 32))
        narrow = self.positions[self.position_start[first] : self.position_start[end if positions else first]]
        if low == high:
            return PostingLists(doc_freq, rows, freqs, narrow.astype(np.int32))
        wide = freqs == WIDE
        freqs[wide] = lengths_of(self.wide_start[low : high + 1])
        if not (positions and self.has_positions):
            return PostingLists(doc_freq, rows, freqs, np.empty(0, np.int32))
        wide = wide.repeat(freqs)
        merged = np.empty(len(wide), np.int32)
        merged[~wide] = narrow
        merged[wide] = self.wide_positions[self.wide_start[low] : self.wide_start[high]]
        return PostingLists(doc_freq, rows, freqs, merged)

    def _dense_row(self, term: int) -> int:
        table = self.table_row[term]
        return -1 if table < 0 else int(self.dense_row[table])

    def _rows_and_freq_bytes(self, first: int, end: int, starts: I64) -> tuple[I32, I32]:
        """Each dense term's postings, between the runs of sparse terms that lie as they are wanted."""
        rows, freqs = np.empty(starts[-1], np.int32), np.ones(starts[-1], np.int32)
        dense_terms = first + (lengths_of(self.doc_start[first : end + 1]) == 0).nonzero()[0]
        run = first
        for term in [*dense_terms.tolist(), end]:
            stored = slice(self.doc_start[run], self.doc_start[term])
            wanted = slice(starts[run - first], starts[term - first])
            rows[wanted] = self.docs[stored]
            if self.has_freqs:
                freqs[wanted] = self.freqs[stored]
            if term < end:
                wanted = slice(starts[term - first], starts[term - first + 1])
                rows[wanted] = self.rows(term)
                if self.has_freqs:
                    freqs[wanted] = self.dense_freqs[self._dense_row(term)].take(rows[wanted])
            run = term + 1
        return rows, freqs


@kernel
def _add_rows(
    terms: I32, doc_start: I64, docs: I32, table_row: I32, dense_row: I32, dense_bits: U64, bits: U64
) -> None:
    for term in terms:
        if doc_start[term] < doc_start[term + 1]:
            set_bits(docs[doc_start[term] : doc_start[term + 1]], bits)
        else:
            dense = dense_bits[dense_row[table_row[term]]]
            for word in range(len(bits)):
                bits[word] |= dense[word]
