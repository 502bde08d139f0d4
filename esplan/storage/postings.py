"""A field's inverted index, as kernels read it."""

from dataclasses import dataclass

from esplan.runtime.arrays import F32, I32, I64, U8, U16, U64
from esplan.storage.terms import Terms

DENSE_RATIO = 16  # A term in more than 1/16 of the rows is read faster by position than by search.
DENSE_MIN_DOCS = 256  # Below this, a bitset padded to a window would be mostly empty.
INDEXED_PER_WINDOW = 8  # With fewer postings a window, a search works out the window table itself.
WIDE = 255  # The frequency byte of a posting that is kept in the `wide_*` arrays.
REFERENCE_K1, REFERENCE_B = 1.2, 0.75


@dataclass(frozen=True, slots=True)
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
