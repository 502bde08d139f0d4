"""The rows for a range, a set of values or terms, a field's presence or some ids, read from an index."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from typing import TYPE_CHECKING

import numpy as np

from esplan.executor.nesting import level_bits
from esplan.planner import tree
from esplan.planner.statistics import Lookup
from esplan.planner.whole_documents import WHOLE_DOCUMENTS
from esplan.runtime import bitsets
from esplan.runtime.arrays import U64, frozen
from esplan.runtime.patience import spend
from esplan.storage.column import Column
from esplan.storage.postings import Postings
from esplan.storage.segment import Segment
from esplan.storage.snapshot import Leaf
from esplan.storage.terms import Terms

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

Runs = list[tuple[int, int]]


def lookup_rows(query: Lookup, searcher: Searcher, leaf: Leaf) -> U64:
    row_count = leaf.segment.row_count
    if isinstance(query, tree.Ids):
        return bitsets.from_docs(leaf.segment.find_ids(query.ids), row_count)
    if isinstance(query, tree.Exists):
        return _present(query.field, searcher, leaf)
    index, runs = _ordinal_runs(query, searcher, leaf)
    if index is None or not runs:
        return bitsets.empty(row_count)
    if isinstance(index, Column) and index.rows_by_value is not None and len(runs) == 1:
        first, end = runs[0]
        return bitsets.from_docs(index.rows_by_value[index.before[first] : index.before[end]], row_count)
    ordinals = np.concatenate([np.arange(*run) for run in runs])
    return index.union(ordinals) if isinstance(index, Postings) else index.rows_holding(ordinals)


def count_rows(query: Lookup, searcher: Searcher, leaf: Leaf) -> int:
    """At least as many as `lookup_rows` gives, and 0 if it gives none."""
    if isinstance(query, tree.Ids):
        return len(query.ids)
    field = searcher.mapping.field(query.field)
    if field and field.runtime:
        return leaf.segment.row_count  # Knowing better would take running its script.
    if isinstance(query, tree.Exists):
        return bitsets.count(_present(query.field, searcher, leaf))
    index, runs = _ordinal_runs(query, searcher, leaf)
    if isinstance(index, Postings):
        return sum([int(index.doc_freq[first:end].sum()) for first, end in runs])
    return sum([index.before.item(end) - index.before.item(first) for first, end in runs]) if index else 0


def _ordinal_runs(
    query: tree.Range | tree.ValueSet | tree.TermSet, searcher: Searcher, leaf: Leaf
) -> tuple[Postings | Column | None, Runs]:
    """The index that answers `query`, and the runs of its ordinals that match."""

    def find() -> tuple[Lookup, Postings | Column | None, Runs]:
        index = _index_for(query, searcher, leaf)
        return query, index, [run for run in _runs_in(index, query) if run[0] < run[1]]

    # Hashing a long list of values is slow. The entry holds the query, so that its id stays its own.
    return searcher.memo.once((_ordinal_runs, id(query), leaf), find)[1:]


def _index_for(
    query: tree.Range | tree.ValueSet | tree.TermSet, searcher: Searcher, leaf: Leaf
) -> Postings | Column | None:
    field, postings = searcher.mapping.field(query.field), leaf.segment.postings
    if isinstance(query, tree.TermSet):
        return postings.get(query.field)
    if field and field.has_postings and field.column in (None, "terms"):
        return postings.get(query.field)
    return searcher.column(leaf, field) if field else leaf.segment.columns.get(query.field)


def _runs_in(index: Postings | Column | None, query: tree.Range | tree.ValueSet | tree.TermSet) -> Runs:
    if index is None:
        return []
    values = index.terms if isinstance(index, Postings) else index.values
    if not isinstance(query, tree.Range):
        wanted = query.values if isinstance(query, tree.ValueSet) else [text.encode() for text in query.texts]
        spend(len(wanted) * 3000)
        if isinstance(values, Terms):
            return [(at, at + 1) for value in set(wanted) if (at := values.find(value)) >= 0]  # type: ignore[arg-type]
        return [(bisect_left(values.data, value), bisect_right(values.data, value)) for value in set(wanted)]
    if isinstance(index, Column):
        return [index.ordinal_range(query.low, query.high, query.include_low, query.include_high)]
    low, high = (bound if isinstance(bound, bytes) else None for bound in (query.low, query.high))
    return [index.terms.between(low, high, query.include_low, query.include_high)]


def _present(name: str, searcher: Searcher, leaf: Leaf) -> U64:
    segment, field = leaf.segment, searcher.mapping.field(name)
    if field and field.runtime:
        column = searcher.column(leaf, field)
        return column.present() if column else bitsets.empty(segment.row_count)
    if name == WHOLE_DOCUMENTS.field:
        return level_bits(segment, None)
    if name in segment.postings:
        return segment.postings[name].present
    if name not in segment.columns and name not in segment.vectors:
        return bitsets.empty(segment.row_count)
    return segment.derived.once((_present, name), lambda: frozen(_with_values(segment, name)))


def _with_values(segment: Segment, name: str) -> U64:
    spend(segment.row_count)
    vectors = segment.vectors.get(name)
    return bitsets.from_docs(vectors.rows, segment.row_count) if vectors else segment.columns[name].present()
