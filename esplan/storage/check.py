"""Checking a segment: every checksum, and then all that kernels rely on without looking."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import Array
from esplan.runtime.ragged import lengths_of, portions, starts_of
from esplan.storage.column import Column
from esplan.storage.disk import Damaged
from esplan.storage.ids import keys_of
from esplan.storage.postings import Postings
from esplan.storage.segment import Segment

Findings = Iterator[tuple[bool | np.bool_, str]]  # Whether something holds, and the fault if it does not.

_AT_A_TIME = 1 << 20


def check_segment(segment: Segment) -> None:
    """Raises `Damaged` for the first fault."""
    segment.file.verify()
    subjects = [("the documents", _documents(segment))]
    for name, postings in segment.postings.items():
        subjects.append((f"the postings of [{name}]", _postings(postings, segment.row_count)))
    for name, column in segment.columns.items():
        subjects.append((f"the column of [{name}]", _column(column)))
    for subject, findings in subjects:
        for holds, fault in findings:
            if not holds:
                raise Damaged(segment.file.path, f"in {subject}, {fault}")


def _ascends(values: Array) -> np.bool_:
    return (values[1:] > values[:-1]).all()


def _documents(segment: Segment) -> Findings:
    count, ids = segment.document_count, segment.stored_ids
    lengths = len(ids.keys), len(segment.stored_versions), len(segment.stored_sources.starts) - 1
    yield {*lengths, len(segment.stored_seq_nos)} == {count}, "the counts differ"
    yield _ascends(np.sort(segment.stored_seq_nos)), "a sequence number repeats"
    for first in range(0, count, _AT_A_TIME):
        documents = np.arange(first, min(first + _AT_A_TIME, count))
        keys = ids.keys[documents if ids.places is None else ids.places[documents]]
        yield np.array_equal(keys, keys_of(ids.take(documents.tolist()))), "an id does not have its key"
    for name, vectors in segment.vectors.items():
        in_order = _ascends(np.concatenate(([-1], vectors.rows, [segment.row_count])))
        yield (
            in_order and len(vectors.rows) == len(vectors.matrix),
            f"the vectors of [{name}] are out of place",
        )
        if vectors.index:
            codes, graph = vectors.index.codes, vectors.index.graph
            sound = len(codes.values) == len(codes.factors) == len(vectors.rows) and graph.fits(
                len(vectors.rows)
            )
            yield sound, f"the graph of [{name}] does not fit its vectors"


def _postings(postings: Postings, row_count: int) -> Findings:
    yield all(a < b for a, b in pairwise(postings.terms)), "terms are out of order"
    yield len(postings.doc_freq) == len(postings.terms) and postings.doc_freq.all(), "a term has no postings"
    has_terms, total_freq = np.zeros(row_count, np.bool_), 0
    for first, end in portions(postings.doc_freq, _AT_A_TIME):
        doc_freq, rows, freqs, positions = postings.read(first, end)
        yield rows.min() >= 0 and rows.max() < row_count, "a row is out of range"
        yield _ascends(np.arange(len(doc_freq)).repeat(doc_freq) << 32 | rows), "rows are out of order"
        yield len(positions) == freqs.sum() * postings.has_positions, "frequencies and positions differ"
        has_terms[rows] = True
        total_freq += int(freqs.sum())
    totals = int(has_terms.sum()), total_freq, postings.doc_freq.sum()
    yield totals == (postings.doc_count, postings.total_freq, postings.total_doc_freq), "the totals are wrong"
    tabled = postings.table_row >= 0
    for table, stored in (
        (postings.window_docs, postings.doc_start),
        (postings.window_positions, postings.position_start),
    ):
        yield np.array_equal(table[:, -1], lengths_of(stored)[tabled]), "a window table is wrong"


def _column(column: Column) -> Findings:
    yield all(a < b for a, b in pairwise(column.values)), "values are out of order"
    rows, ords = column.pairs()
    yield ords.max(initial=0) < max(len(column.values), 1), "an ordinal is out of range"
    windows = rows >> bitsets.WINDOW_SHIFT
    within = (column.window_min[windows] <= ords) & (ords <= column.window_max[windows])
    yield within.all(), "a window's bounds are wrong"
    pairs = np.unique(ords.astype(np.int64) << 32 | rows)
    counts = np.bincount(pairs >> 32, minlength=len(column.values))
    yield np.array_equal(column.before, starts_of(counts)), "the counts are wrong"
    by_value = column.rows_by_value
    yield by_value is None or np.array_equal(by_value, pairs & 0xFFFFFFFF), "the rows by value are wrong"
