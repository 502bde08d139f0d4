"""Merging segments, array by array: no document is parsed or analysed again."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from esplan.runtime.arrays import Array
from esplan.storage import sources
from esplan.storage.column import Column
from esplan.storage.ids import Ids
from esplan.storage.merge_input import Input
from esplan.storage.merge_postings import merge_postings
from esplan.storage.segment import Segment
from esplan.storage.terms import Terms
from esplan.storage.vectors_writer import merge_vectors
from esplan.storage.writer import SegmentWriter


def merge_segments(name: str, segments: Sequence[tuple[Segment, Array]], path: Path | None = None) -> Segment:
    """The chosen documents of each segment, in the order given. There must be at least one."""
    inputs: list[Input] = []
    for segment, documents in segments:
        inputs.append(Input(segment, documents, inputs[-1].end if inputs else 0))
    root_rows = np.concatenate([each.moved(each.segment.rows_of(each.documents)) for each in inputs])
    with SegmentWriter(path, inputs[-1].end, root_rows) as writer:
        for field in _names(names for s, _ in segments for names in (s.postings, s.columns)):
            _merge_field(writer, field, inputs)
        for field in _names(segment.vectors for segment, _ in segments):
            merge_vectors(writer, field, [each for each in inputs if field in each.segment.vectors])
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
        used = merge_postings(writer, name, inputs, ordinals)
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
    """Returns the ordinals of the values that kept rows have."""
    all_rows, all_ords = [], []
    for each, new_ordinals in zip(inputs, ordinals, strict=True):
        column = each.segment.columns[name]
        rows, ords = column.pairs(None if each.whole and each.in_order else each.rows)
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
