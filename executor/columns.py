"""A field's column, also where a segment stores none: runtime fields, fielddata and metadata."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from esplan.runtime.arrays import Array
from esplan.runtime.patience import may_block
from esplan.schema.fields import FieldType
from esplan.storage.column import Column
from esplan.storage.segment import PRIMARY_TERM, Segment
from esplan.storage.snapshot import Leaf
from esplan.storage.terms import Terms

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher


def find_column(searcher: Searcher, leaf: Leaf, field: FieldType) -> Column | None:
    segment, name = leaf.segment, field.name
    if field.runtime:
        from esplan.executor.scripts.columns import runtime_column

        return searcher.memo.once((runtime_column, name, leaf), lambda: runtime_column(searcher, leaf, field))
    if name in segment.columns:
        return segment.columns[name]
    if field.kind == "constant":
        value = searcher.index if name == "_index" else field.options.value
        return None if value is None else _derived(segment, (name, value), lambda: _constant(segment, value))
    if name in _METADATA:
        rows = np.arange(segment.row_count, dtype=np.int32)
        return _derived(segment, name, lambda: Column.build(rows, _METADATA[name](segment, rows), len(rows)))
    if field.fielddata and name in segment.postings:
        return _derived(segment, name, lambda: _uninverted(segment, name))
    return None


def column_at(searcher: Searcher, leaf: Leaf, field: FieldType, rows: Array) -> Column | None:
    """A column that is right at `rows`. A runtime field's script sees no others, where it may fail."""
    if not field.runtime:
        return searcher.column(leaf, field)
    from esplan.executor.scripts.columns import runtime_column

    key = (column_at, field.name, leaf)  # Fields that read each other ask for the same rows again and again.
    if key not in searcher.memo or not np.array_equal(searcher.memo[key][0], rows):
        searcher.memo[key] = rows, runtime_column(searcher, leaf, field, rows)
    column: Column = searcher.memo[key][1]
    return column


_METADATA: dict[str, Callable[[Segment, Array], Any]] = {
    "_id": Segment.ids,
    "_seq_no": Segment.seq_nos,
    "_version": Segment.versions,
    "_primary_term": lambda segment, rows: np.full(len(rows), PRIMARY_TERM, np.int64),
}


def _derived(segment: Segment, key: object, build: Callable[[], Column]) -> Column:
    if (Column, key) not in segment.derived:
        may_block()
    return segment.derived.once((Column, key), build)


def _constant(segment: Segment, value: str) -> Column:
    rows = np.arange(segment.row_count, dtype=np.int32)
    return Column.from_ordinals(Terms.from_sorted([value.encode()]), rows, np.zeros_like(rows), len(rows))


def _uninverted(segment: Segment, name: str) -> Column:
    postings = segment.postings[name]
    rows = postings.read(0, len(postings.terms), positions=False)[1]
    ordinals = np.arange(len(postings.terms), dtype=np.int32).repeat(postings.doc_freq)
    order = np.argsort(rows, kind="stable")
    return Column.from_ordinals(postings.terms, rows[order], ordinals[order], segment.row_count)
