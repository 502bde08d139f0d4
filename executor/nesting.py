"""Moving between the rows of nested objects and the rows that hold them.

A *level* is a nested path, or None for whole documents. An object's row comes before its holder's.
"""

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import I32, U64, Array, frozen
from esplan.runtime.patience import spend
from esplan.storage.ragged import spans
from esplan.storage.segment import Segment


def level_bits(segment: Segment, level: str | None) -> U64:
    """The rows of one level, deleted or not."""
    key = ("level bits", level)
    if key not in segment.derived:
        segment.derived[key] = frozen(bitsets.from_docs(level_rows(segment, level), segment.row_count))
    bits: U64 = segment.derived[key]
    return bits


def level_rows(segment: Segment, level: str | None) -> I32:
    key = ("level rows", level)
    if key not in segment.derived:
        spend(segment.row_count * 4)
        segment.derived[key] = frozen(_find_level(segment, level).astype(np.int32))
    rows: I32 = segment.derived[key]
    return rows


def _find_level(segment: Segment, level: str | None) -> Array:
    if level is None:
        return np.arange(segment.row_count) if segment.root_rows is None else segment.root_rows
    paths = segment.postings.get("_nested_path")
    ordinal = paths.terms.find(level.encode()) if paths else -1
    return paths.rows(ordinal) if paths and ordinal >= 0 else np.empty(0)


def parents_of(segment: Segment, rows: Array, level: str | None = None) -> I32:
    """For each of `rows`, which lie at or below `level`, the row of that level which holds it."""
    key = ("holders", level)
    if key not in segment.derived:
        holders = level_rows(segment, level)
        spend(segment.row_count * 4)
        segment.derived[key] = frozen(np.repeat(holders, np.diff(holders, prepend=-1)))
    parents: I32 = segment.derived[key].take(rows)
    return parents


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
    key = ("child spans", parent_level, path)
    if key not in segment.derived:
        holders = parents_of(segment, level_rows(segment, path), parent_level)
        before = np.zeros(segment.row_count + 1, np.int32)
        np.cumsum(np.bincount(holders, minlength=segment.row_count), out=before[1:])
        segment.derived[key] = frozen(before)
    before = segment.derived[key]
    return before[parents], before[parents + 1]
