"""Merging segments, array by array. Documents keep their order, and deleted ones are dropped."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import I32, U64, Array, Bools
from esplan.storage import sources
from esplan.storage.column import Column
from esplan.storage.ids import Ids
from esplan.storage.postings import PostingLists, Postings
from esplan.storage.postings_writer import FieldFacts, PostingsWriter
from esplan.storage.ragged import changes, lengths_of, portions, run_starts, spans, stable_order, starts_of
from esplan.storage.segment import Segment
from esplan.storage.terms import Terms
from esplan.storage.writer import SegmentWriter

POSTINGS_AT_A_TIME = 1 << 19  # Postings and positions together. It bounds memory, and suits the caches.
VECTORS_AT_A_TIME = 4096


class Input:
    """A segment, and where its live rows go."""

    def __init__(self, segment: Segment, live: U64, base: int) -> None:
        self.segment, self.base = segment, base
        self.live: Bools = bitsets.to_flags(live, segment.row_count)
        self.end = base + bitsets.count(live)
        self.intact = self.end - base == segment.row_count
        self._new_rows = None if self.intact else self.live.cumsum(dtype=np.int32) + np.int32(base - 1)
        self.documents = (self.live if segment.root_rows is None else self.live[segment.root_rows]).nonzero()[
            0
        ]

    def moved(self, rows: Array) -> I32:
        """The new numbers of live rows."""
        return rows + np.int32(self.base) if self._new_rows is None else self._new_rows.take(rows)


def merge_segments(name: str, segments: Sequence[tuple[Segment, U64]], path: Path | None = None) -> Segment:
    """`segments` come in order, each with its live rows, of which there must be at least one in all."""
    inputs: list[Input] = []
    for segment, live in segments:
        inputs.append(Input(segment, live, inputs[-1].end if inputs else 0))
    root_rows = np.concatenate([each.moved(each.segment.rows_of(each.documents)) for each in inputs])
    with SegmentWriter(path, inputs[-1].end, root_rows) as writer:
        for field in _names(names for s, _ in segments for names in (s.postings, s.columns)):
            _merge_field(writer, field, inputs)
        for field in _names(segment.vectors for segment, _ in segments):
            _merge_vectors(writer, field, [each for each in inputs if field in each.segment.vectors])
        writer.add_documents(
            Ids.merge([(each.segment.stored_ids, each.documents) for each in inputs]),
            np.concatenate([each.segment.stored_versions[each.documents] for each in inputs]),
            np.concatenate([each.segment.stored_seq_nos[each.documents] for each in inputs]),
            sources.merge(writer, [(each.segment.stored_sources, each.documents) for each in inputs]),
        )
        return writer.segment(name)


def _names(groups: Iterable[Iterable[str]]) -> Iterable[str]:
    return dict.fromkeys(name for names in groups for name in names)


def _merge_field(writer: SegmentWriter, name: str, inputs: list[Input]) -> None:
    inputs = [each for each in inputs if name in each.segment.postings or name in each.segment.columns]
    first, terms = inputs[0].segment, None
    if name in first.terms:
        terms, ordinals = Terms.union([each.segment.terms[name] for each in inputs])
    if name in first.postings:
        used = _merge_postings(writer, name, inputs, ordinals)
    if name in first.columns:
        columns = [each.segment.columns[name] for each in inputs]
        numbers = [column.values for column in columns if isinstance(column.values, np.ndarray)]
        values = np.unique(np.concatenate(numbers)) if numbers else terms
        assert values is not None
        new = [values.searchsorted(own) for own in numbers] if isinstance(values, np.ndarray) else ordinals
        used = _merge_column(writer, name, inputs, values, new)
    if terms is not None:
        writer.add_terms(name, terms.subset(used))


def _merge_column(
    writer: SegmentWriter, name: str, inputs: list[Input], values: Array | Terms, ordinals: Sequence[Array]
) -> Array:
    """Returns the ordinals of the values that live rows have."""
    all_rows, all_ords = [], []
    for each, new_ordinals in zip(inputs, ordinals, strict=True):
        column = each.segment.columns[name]
        rows, ords = column.pairs(None if each.intact else each.live.nonzero()[0])
        all_rows.append(each.moved(rows))
        all_ords.append(new_ordinals.astype(np.int32).take(ords))
    rows, ords = np.concatenate(all_rows), np.concatenate(all_ords)
    is_used = np.bincount(ords, minlength=len(values)) > 0
    used = is_used.nonzero()[0]
    if len(used) < len(values):
        values = values.subset(used) if isinstance(values, Terms) else values[used]
        ords = (is_used.cumsum(dtype=np.int32) - 1).take(ords)
    by_value = column.rows_by_value is not None
    writer.add_column(name, Column.from_ordinals(values, rows, ords, writer.row_count, by_value=by_value))
    return used


def _merge_vectors(writer: SegmentWriter, name: str, inputs: list[Input]) -> None:
    example = inputs[0].segment.vectors[name].matrix
    rows, matrix = writer.spool(np.int32), writer.spool(example.dtype, example.shape[1])
    for each in inputs:
        vectors = each.segment.vectors[name]
        kept = each.live[vectors.rows].nonzero()[0]
        rows.append(each.moved(vectors.rows[kept]))
        for first in range(0, len(kept), VECTORS_AT_A_TIME):
            matrix.append(vectors.matrix[kept[first : first + VECTORS_AT_A_TIME]])
    if len(rows):
        writer.add("vectors", name, {"rows": rows, "matrix": matrix})


def _merge_postings(writer: SegmentWriter, name: str, inputs: list[Input], ordinals: list[I32]) -> Array:
    """Returns the ordinals of the terms that live rows have."""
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
            pieces.append(_live_postings(each, postings.read(first, end)))
        used, lists = _interleave(
            np.concatenate(terms), PostingLists(*map(np.concatenate, zip(*pieces, strict=True)))
        )
        is_used[used] = True
        out.add(lists)
    writer.add("postings", name, out.finish())
    return is_used.nonzero()[0]


def _live_postings(each: Input, lists: PostingLists) -> PostingLists:
    doc_freq, rows, freqs, positions = lists
    if not each.intact:
        live = each.live.take(rows)
        doc_freq = lengths_of(starts_of(live)[starts_of(doc_freq)])
        positions = positions[live.repeat(freqs)] if len(positions) else positions
        rows, freqs = rows[live], freqs[live]
    return PostingLists(doc_freq, each.moved(rows), freqs, positions)


def _interleave(terms: I32, pieces: PostingLists) -> tuple[I32, PostingLists]:
    """Joins the lists that belong to one term, which is `terms[i]` for list i. Empty ones are dropped."""
    starts = starts_of(pieces.doc_freq)
    order = stable_order(terms)
    order = order[pieces.doc_freq[order] > 0]
    terms, counts = terms[order], pieces.doc_freq[order]
    postings = spans(starts[order], counts)
    positions = pieces.positions
    if len(positions):
        position_starts = starts_of(pieces.freqs)[starts]
        positions = positions.take(spans(position_starts[order], lengths_of(position_starts)[order]))
    firsts = run_starts(changes(terms))
    doc_freq = lengths_of(starts_of(counts)[firsts])
    return terms[firsts[:-1]], PostingLists(
        doc_freq, pieces.rows.take(postings), pieces.freqs.take(postings), positions
    )


def _facts(inputs: list[Input], fields: list[Postings], row_count: int) -> FieldFacts:
    has_norms = all(len(postings.norms) for postings in fields)  # A mapping update may turn them off.
    norms = np.zeros(bitsets.window_count(row_count) * bitsets.WINDOW * has_norms, np.uint8)
    present = np.zeros(row_count, np.bool_)
    for each, postings in zip(inputs, fields, strict=True):
        present[each.base : each.end] = bitsets.to_flags(postings.present, len(each.live))[each.live]
        if has_norms:
            norms[each.base : each.end] = postings.norms[: len(each.live)][each.live]
    doc_count, total_freq = map(sum, zip(*map(_live_totals, inputs, fields), strict=True))
    has_freqs, has_positions = fields[0].has_freqs, fields[0].has_positions
    return FieldFacts(norms, bitsets.from_flags(present), has_freqs, has_positions, doc_count, total_freq)


def _live_totals(each: Input, postings: Postings) -> tuple[int, int]:
    """`doc_count` and `total_freq` without the deleted rows."""
    if each.intact:
        return postings.doc_count, postings.total_freq
    has_terms, total_freq = np.zeros(len(each.live), np.bool_), 0
    for first, end in portions(postings.doc_freq, POSTINGS_AT_A_TIME):
        _, rows, freqs, _ = postings.read(first, end, positions=False)
        has_terms[rows] = True
        total_freq += int(freqs.sum(where=each.live.take(rows), dtype=np.int64))
    return int(np.count_nonzero(has_terms & each.live)), total_freq
