"""From a field's values, row by row, to its posting lists, term by term."""

from typing import NamedTuple, cast

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import I32, U8, Array
from esplan.runtime.ragged import changes, lengths_of, narrowed, run_starts, stable_order, starts_of
from esplan.schema import norms
from esplan.schema.analysis.batch import analyze_batch
from esplan.schema.batch import FieldValues
from esplan.schema.fields import FieldType
from esplan.storage.postings import WEIGHT_SHIFT, PostingLists
from esplan.storage.postings_writer import FieldFacts
from esplan.storage.terms import Terms

_NONE = np.empty(0, np.int32)


class Tokens(NamedTuple):
    """A field's terms as they occur: row after row, and in order of position within each."""

    terms: Terms
    ordinals: I32
    rows: I32
    positions: I32 = _NONE
    lengths: Array | None = None  # for each row of the segment, if tokens at one position count once


def tokenize(field: FieldType, given: FieldValues, row_count: int) -> Tokens:
    values = given.values
    if isinstance(values, np.ndarray):
        return Tokens(*Terms.of([b"T" if value else b"F" for value in values.tolist()]), given.rows)
    if field.index_analyzer is None:
        return Tokens(*Terms.of(values), given.rows)
    texts = cast(list[str], values)
    batch = analyze_batch(field.index_analyzer, texts, given.rows, field.position_increment_gap)
    terms, ordinals = Terms.of_packed(batch.vocabulary.blob, batch.vocabulary.starts)
    lengths = np.zeros(row_count, np.int32)
    lengths[batch.rows] = batch.lengths if field.similarity.discount_overlaps else lengths_of(batch.starts)
    rows = batch.rows.astype(np.int32).repeat(lengths_of(batch.starts))
    return Tokens(terms, ordinals.take(batch.term_ids), rows, batch.positions, lengths)


def invert(
    field: FieldType, given: FieldValues, tokens: Tokens, row_count: int
) -> tuple[FieldFacts, PostingLists]:
    has_freqs = field.has_freqs or field.has_weights
    has_positions = field.has_positions and field.index_analyzer is not None
    order = stable_order(narrowed(tokens.ordinals))
    term_starts = starts_of(np.bincount(tokens.ordinals, minlength=len(tokens.terms)))
    rows = tokens.rows.take(order)
    first = changes(rows)
    first[term_starts[:-1]] = True
    starts = run_starts(first)
    rows = rows[first]
    if given.weights is not None:
        bits = given.weights.astype(np.float32).view(np.int32).take(order)
        freqs = np.maximum.reduceat(bits >> WEIGHT_SHIFT, starts[:-1]).clip(min=1)
    else:
        freqs = lengths_of(starts).astype(np.int32) if has_freqs else np.ones(len(rows), np.int32)
    positions = tokens.positions.take(order) if has_positions else _NONE
    facts = FieldFacts(
        norms=_norms(tokens, rows, has_freqs, row_count) if field.has_norms else np.empty(0, np.uint8),
        present=bitsets.from_flags(np.bincount(given.rows, minlength=row_count) > 0),
        has_freqs=has_freqs,
        has_positions=has_positions,
        doc_count=int(np.count_nonzero(changes(tokens.rows))),
        total_freq=int(freqs.sum(dtype=np.int64)),
    )
    return facts, PostingLists(lengths_of(starts.searchsorted(term_starts)), rows, freqs, positions)


def _norms(tokens: Tokens, posting_rows: I32, has_freqs: bool, row_count: int) -> U8:
    """Without frequencies, Lucene takes the number of distinct terms for the length."""
    lengths = tokens.lengths if has_freqs else np.bincount(posting_rows, minlength=row_count)
    if lengths is None:
        lengths = np.bincount(tokens.rows, minlength=row_count)
    padded = np.zeros(bitsets.window_count(row_count) * bitsets.WINDOW, np.uint8)
    padded[:row_count] = norms.encode(lengths)
    return padded
