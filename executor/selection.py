"""Which of a shard's documents a search may see: slices, minimum scores and early ends."""

from collections.abc import Sequence

import numpy as np

from esplan.executor.core import driver
from esplan.executor.searcher import Searcher
from esplan.planner.physical import Operator
from esplan.runtime import bitsets
from esplan.runtime.arrays import U64
from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import may_block
from esplan.storage.snapshot import Leaf

_MIX = np.uint64(0x9E3779B97F4A7C15)  # Spreads values that share their low bits, such as whole seconds.


def matches_of(
    searcher: Searcher, plan: Operator, withins: Sequence[U64], min_score: float | None = None
) -> list[U64]:
    if min_score is None:
        return searcher.all_matching(plan, withins)
    pairs = zip(searcher.leaves, withins, strict=True)
    return [_scoring_at_least(min_score, searcher, plan, leaf, within) for leaf, within in pairs]


def _scoring_at_least(floor: float, searcher: Searcher, plan: Operator, leaf: Leaf, within: U64) -> U64:
    rows = driver.scored(searcher, plan, leaf, within, floor=floor).rows
    return bitsets.from_docs(rows, leaf.segment.row_count)


def first_matches(leaves: Sequence[Leaf], matches: Sequence[U64], most: int) -> list[U64] | None:
    """For each leaf, the rows up to the last of the shard's first `most` matches. None if it has no more."""
    if sum(map(bitsets.count, matches)) <= most:
        return None
    allowed = []
    for leaf, bits in zip(leaves, matches, strict=True):
        rows = bitsets.to_docs(bits)
        end = 0 if most < 0 else int(rows[most]) if most < len(rows) else None
        allowed.append(bitsets.full(leaf.segment.row_count, end))
        most -= len(rows)
    return allowed


def slice_of(searcher: Searcher, leaf: Leaf, field: str | None, number: int, count: int) -> U64:
    """One of `count` parts of a leaf that do not overlap: by document number, or by a numeric field."""
    may_block()
    rows = np.arange(leaf.segment.row_count)
    if field in (None, "_id"):
        return leaf.visible & bitsets.from_flags((rows + leaf.base) % count == number)
    found = searcher.mapping.field(field)
    if found is None:
        raise EsplanError(f"field {field} not found")
    if not found.doc_values or found.column == "terms":
        raise EsplanError(f"cannot load numeric doc values on {field}")
    column = searcher.column(leaf, found)
    if column is None:
        return bitsets.empty(len(rows))
    rows, ordinals = column.pairs()
    parts = (np.asarray(column.values).view(np.uint64) * _MIX >> np.uint64(32)) % np.uint64(count)
    return leaf.visible & bitsets.from_docs(rows[parts[ordinals] == number], leaf.segment.row_count)
