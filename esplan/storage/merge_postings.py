"""Merging one field's postings, a run of terms at a time."""

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import I32, Array
from esplan.runtime.ragged import (
    changes,
    gather,
    lengths_of,
    portions,
    run_starts,
    spans,
    stable_order,
    starts_of,
)
from esplan.storage.merge_input import Input
from esplan.storage.postings import PostingLists, Postings
from esplan.storage.postings_writer import FieldFacts, PostingsWriter
from esplan.storage.writer import SegmentWriter

POSTINGS_AT_A_TIME = 1 << 19  # Postings and positions together. It bounds memory, and suits the caches.


def merge_postings(writer: SegmentWriter, name: str, inputs: list[Input], ordinals: list[I32]) -> Array:
    """`ordinals` place each input's terms among all. Returns those of the terms that kept rows have."""
    fields = [each.segment.postings[name] for each in inputs]
    sizes = np.zeros(1 + max(int(new.max(initial=-1)) for new in ordinals), np.int64)
    for postings, new in zip(fields, ordinals, strict=True):
        sizes[new] += postings.doc_freq + lengths_of(postings.position_start)
    out = PostingsWriter(writer, writer.row_count, _facts(inputs, fields, writer.row_count))
    is_used = np.zeros(len(sizes), np.bool_)
    for bounds in portions(sizes, POSTINGS_AT_A_TIME):
        terms, pieces = [], []
        for each, postings, new in zip(inputs, fields, ordinals, strict=True):
            first, end = new.searchsorted(np.array(bounds, np.int32)).tolist()
            terms.append(new[first:end])
            pieces.append(_renumbered(each, postings.read(first, end)))
        joined = PostingLists(*map(np.concatenate, zip(*pieces, strict=True)))
        used, lists = _interleave(np.concatenate(terms), joined)
        is_used[used] = True
        out.add(lists)
    writer.add("postings", name, out.finish())
    return is_used.nonzero()[0]


def _renumbered(each: Input, lists: PostingLists) -> PostingLists:
    doc_freq, rows, freqs, positions = lists
    rows = each.moved(rows)
    if not each.whole:
        kept = rows >= 0
        doc_freq = lengths_of(starts_of(kept)[starts_of(doc_freq)])
        positions = positions[kept.repeat(freqs)] if len(positions) else positions
        rows, freqs = rows[kept], freqs[kept]
    if not each.in_order:
        order = (np.arange(len(doc_freq)).repeat(doc_freq) << 32 | rows).argsort()
        positions = gather(positions, starts_of(freqs), order)[0] if len(positions) else positions
        rows, freqs = rows[order], freqs[order]
    return PostingLists(doc_freq, rows, freqs, positions)


def _interleave(terms: I32, pieces: PostingLists) -> tuple[I32, PostingLists]:
    """Joins the lists that belong to one term, which is `terms[i]` for list i. Empty ones are dropped."""
    doc_freq, rows, freqs, positions = pieces
    starts, order = starts_of(doc_freq), stable_order(terms)
    order = order[doc_freq[order] > 0]
    terms, counts = terms[order], doc_freq[order]
    postings = spans(starts[order], counts)
    if len(positions):
        positions = gather(positions, starts_of(freqs)[starts], order)[0]
    firsts = run_starts(changes(terms))
    doc_freq = lengths_of(starts_of(counts)[firsts])
    return terms[firsts[:-1]], PostingLists(doc_freq, rows.take(postings), freqs.take(postings), positions)


def _facts(inputs: list[Input], fields: list[Postings], row_count: int) -> FieldFacts:
    has_norms = all(len(postings.norms) for postings in fields)  # A mapping update may turn them off.
    norms = np.zeros(bitsets.window_count(row_count) * bitsets.WINDOW * has_norms, np.uint8)
    present = np.zeros(row_count, np.bool_)
    for each, postings in zip(inputs, fields, strict=True):
        present[each.base : each.end] = bitsets.contains(postings.present, each.rows)
        if has_norms:
            norms[each.base : each.end] = postings.norms.take(each.rows)
    doc_count, total_freq = map(sum, zip(*map(_kept_totals, inputs, fields), strict=True))
    has_freqs, has_positions = fields[0].has_freqs, fields[0].has_positions
    return FieldFacts(norms, bitsets.from_flags(present), has_freqs, has_positions, doc_count, total_freq)


def _kept_totals(each: Input, postings: Postings) -> tuple[int, int]:
    """`doc_count` and `total_freq` without the rows that are dropped."""
    if each.whole:
        return postings.doc_count, postings.total_freq
    has_terms, total_freq = np.zeros(each.segment.row_count, np.bool_), 0
    for first, end in portions(postings.doc_freq, POSTINGS_AT_A_TIME):
        _, rows, freqs, _ = postings.read(first, end, positions=False)
        has_terms[rows] = True
        total_freq += int(freqs.sum(where=each.moved(rows) >= 0, dtype=np.int64))
    return int(np.count_nonzero(has_terms[each.rows])), total_freq
