"""A shard's segments at one moment."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import I64, U64, frozen
from esplan.storage.ragged import spans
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
        segment, own = self.segment, self.segment.stored_seq_nos
        wanted = seq_nos[(seq_nos >= int(own[0])) & (seq_nos <= int(own[-1]))].astype(own.dtype)
        if not len(wanted):
            return self
        documents = own.searchsorted(wanted)
        documents = documents[own[documents] == wanted]
        firsts = np.where(documents > 0, segment.rows_of(documents - 1) + 1, 0)
        dead = np.zeros(segment.row_count, np.bool_)
        dead[spans(firsts, segment.rows_of(documents) + 1 - firsts)] = True
        return Leaf.of(segment, self.live & ~bitsets.from_flags(dead))


@dataclass(frozen=True, slots=True, eq=False)
class Snapshot:
    """Sequence numbers ascend through the leaves, so they name a document wherever merges have put it."""

    leaves: tuple[Leaf, ...]
    derived: dict[Any, Any] = field(default_factory=dict)  # What searches work out once and keep.

    @classmethod
    def of(cls, leaves: Iterable[Leaf]) -> Snapshot:
        """The leaves that still have a document, each at its base."""
        placed, base = [], 0
        for leaf in leaves:
            if leaf.visible_count:
                placed.append(leaf if leaf.base == base else replace(leaf, base=base))
                base += leaf.segment.row_count
        return cls(tuple(placed))

    def changed(self, added: Segment | None, deleted: Sequence[int]) -> Snapshot:
        """With a segment of later documents, and without those whose sequence numbers are `deleted`."""
        leaves = (*self.leaves, Leaf.of(added)) if added else self.leaves
        seq_nos = np.array(deleted, np.int64)
        return Snapshot.of(leaf.without(seq_nos) if deleted else leaf for leaf in leaves)

    def merged(self, inputs: Sequence[Leaf], result: Segment) -> Snapshot:
        """With `result` in place of adjacent leaves of an earlier snapshot. Later deletions carry over."""
        now = {leaf.segment: leaf for leaf in self.leaves}
        merged = Leaf.of(result)
        for before in inputs:
            after = now.pop(before.segment, None)
            if after is None or after.visible_count < before.visible_count:
                gone = before.visible if after is None else before.visible & ~after.visible
                rows = bitsets.to_flags(gone, before.segment.row_count).nonzero()[0]
                merged = merged.without(before.segment.seq_nos(rows))
        return Snapshot.of(
            sorted([*now.values(), merged], key=lambda leaf: int(leaf.segment.stored_seq_nos[0]))
        )
