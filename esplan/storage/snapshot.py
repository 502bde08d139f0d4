"""A shard's segments at one moment."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import I64, U64, frozen
from esplan.storage.memo import Memo
from esplan.storage.segment import Segment


@dataclass(frozen=True, slots=True, eq=False)
class Leaf:
    """A segment in its place. Row r is the shard's document `base + r`."""

    segment: Segment
    base: int
    live: U64  # read-only: the rows that are not deleted, nested objects included
    visible: U64  # read-only: the live rows that are whole documents
    visible_count: int

    @classmethod
    def of(cls, segment: Segment, live: U64 | None = None) -> Leaf:
        live = frozen(bitsets.full(segment.row_count) if live is None else live)
        visible = live if segment.roots is None else frozen(live & segment.roots)
        return cls(segment, 0, live, visible, bitsets.count(visible))

    @property
    def has_deletions(self) -> bool:
        return self.visible_count < self.segment.document_count

    def without(self, seq_nos: I64) -> Leaf:
        """With those of its documents deleted that have one of `seq_nos`."""
        segment = self.segment
        if not len(documents := segment.documents_with(seq_nos)):
            return self
        dead = np.zeros(segment.row_count, np.bool_)
        dead[segment.all_rows_of(documents)] = True
        return Leaf.of(segment, self.live & ~bitsets.from_flags(dead))


@dataclass(frozen=True, slots=True, eq=False)
class Snapshot:
    """Deletions go by sequence number, which names a document wherever merges have put it."""

    leaves: tuple[Leaf, ...]
    derived: Memo = field(default_factory=Memo)  # What searches work out once and keep.

    @classmethod
    def of(cls, leaves: Iterable[Leaf]) -> Snapshot:
        """Each leaf at its base. One with no live document stays, since it counts in statistics."""
        placed, base = [], 0
        for leaf in leaves:
            placed.append(leaf if leaf.base == base else replace(leaf, base=base))
            base += leaf.segment.row_count
        return cls(tuple(placed))

    def changed(self, added: Segment | None, deleted: Sequence[int]) -> Snapshot:
        """With a segment of later documents, and without those whose sequence numbers are `deleted`."""
        leaves = (*self.leaves, Leaf.of(added)) if added else self.leaves
        seq_nos = np.array(deleted, np.int64)
        return Snapshot.of(leaf.without(seq_nos) if deleted else leaf for leaf in leaves)

    def merged(self, inputs: Sequence[Leaf], result: Segment | None) -> Snapshot:
        """With `result` in place of adjacent leaves of an earlier snapshot. Later deletions carry over."""
        first = [leaf.segment for leaf in self.leaves].index(inputs[0].segment)
        end = first + len(inputs)
        gone = np.concatenate(list(map(_deleted_between, inputs, self.leaves[first:end])))
        merged = [Leaf.of(result).without(gone)] if result else []
        return Snapshot.of([*self.leaves[:first], *merged, *self.leaves[end:]])


def _deleted_between(before: Leaf, after: Leaf) -> I64:
    documents = before.segment.documents_in(before.visible & ~after.visible)
    return before.segment.stored_seq_nos[documents].astype(np.int64)
