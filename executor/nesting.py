"""Moving between the rows of nested objects and the rows that hold them.

A *level* is a nested path, or None for whole documents. An object's row comes before its holder's.
"""

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import I32, U64, Array, frozen
from esplan.runtime.patience import spend
from esplan.runtime.ragged import spans, starts_of
from esplan.storage.segment import Segment


def level_bits(segment: Segment, level: str | None) -> U64:
    """The rows of one level, deleted or not."""
    return segment.derived.once(
        (level_bits, level), lambda: frozen(bitsets.from_docs(level_rows(segment, level), segment.row_count))
    )


def level_rows(segment: Segment, level: str | None) -> I32:
    return segment.derived.once((level_rows, level), lambda: frozen(_find_level(segment, level)))


def _find_level(segment: Segment, level: str | None) -> I32:
    spend(segment.row_count * 4)
    if level is None:
        return segment.rows_of(np.arange(segment.document_count))
    paths = segment.postings.get("_nested_path")
    ordinal = paths.terms.find(level.encode()) if paths else -1
    return paths.rows(ordinal) if paths and ordinal >= 0 else np.empty(0, np.int32)


def parents_of(segment: Segment, rows: Array, level: str | None = None) -> I32:
    """For each of `rows`, which lie at or below `level`, the row of that level which holds it."""

    def holder_of_each_row() -> I32:
        holders = level_rows(segment, level)
        spend(segment.row_count * 4)
        return frozen(np.repeat(holders, np.diff(holders, prepend=-1)))

    return segment.derived.once((parents_of, level), holder_of_each_row).take(rows)


def children_of(segment: Segment, parents: Array, parent_level: str | None, path: str) -> tuple[I32, I32]:
    """The objects at `path` that `parents` hold, parent by parent, and for each its parent's index.

    `parents` are rows of `parent_level`, in any order and with any repeats.
    """
    first, end = child_spans(segment, parents, parent_level, path)
    counts = end - first
    spend(int(counts.sum()) * 8)
    owners = np.repeat(np.arange(len(parents), dtype=np.int32), counts)
    return level_rows(segment, path)[spans(first, counts)], owners


def child_spans(segment: Segment, parents: Array, parent_level: str | None, path: str) -> tuple[I32, I32]:
    """Where the objects of each of `parents` start and end in `level_rows(segment, path)`."""

    def objects_before_each_row() -> I32:
        holders = parents_of(segment, level_rows(segment, path), parent_level)
        return frozen(starts_of(np.bincount(holders, minlength=segment.row_count)).astype(np.int32))

    before = segment.derived.once((child_spans, parent_level, path), objects_before_each_row)
    return before[parents], before[parents + 1]
