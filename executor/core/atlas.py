"""A snapshot's segments as tables, so that one kernel call can go through them all."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from operator import is_
from struct import Struct
from typing import NamedTuple

import numpy as np

from esplan.executor.core.addresses import addresses_of
from esplan.executor.core.layout import PLACE_RECORD, SEGMENT_RECORD
from esplan.executor.core.places import FIELD_RECORD, place_term
from esplan.planner.statistics import FieldTotals
from esplan.runtime.arrays import U64, Array, frozen, joined
from esplan.runtime.kernel import launch
from esplan.runtime.remembering import Forgetful
from esplan.storage.snapshot import Leaf, Snapshot

REMEMBERED_PLACES = 30_000  # For each field. A term has one in each segment, of at most 300 bytes.
LONGEST_REMEMBERED = 256
REMEMBERED_FIELDS = 2_000
_STEPS_A_LOOKUP = 40
_PLACE_START = Struct("3q")  # ordinal, docs, count


class TermPlaces(NamedTuple):
    doc_freq: int
    records: bytes
    """A PLACE_RECORD for each segment."""


class Stretch(NamedTuple):
    """Adjacent leaves, from the snapshot's leaf number `first` on, and the rows to consider in each."""

    first: int
    leaves: Sequence[Leaf]
    withins: Sequence[U64]


class Atlas:
    """It holds the leaves, which keeps the addresses in `segments` valid."""

    def __init__(self, leaves: tuple[Leaf, ...]) -> None:
        self.leaves, self.numbers = leaves, {leaf: number for number, leaf in enumerate(leaves)}
        self.bases = [leaf.base for leaf in leaves]
        self.visible = Stretch(0, leaves, [leaf.visible for leaf in leaves])
        self.hidden_count = sum([leaf.segment.row_count - leaf.visible_count for leaf in leaves])
        records = [
            (addresses.origin, addresses.size, leaf.segment.row_count, leaf.base)
            for leaf in leaves
            for addresses in (addresses_of(leaf.segment),)
        ]
        self.segments = frozen(np.array(records, SEGMENT_RECORD))
        self._fields = Forgetful[str, FieldAtlas](REMEMBERED_FIELDS)

    @cached_property
    def visible_bits(self) -> U64:
        return joined(self.visible.withins, np.uint64)

    def field(self, name: str) -> FieldAtlas:
        return self._fields.get(name) or self._fields.keep(name, FieldAtlas(name, self.leaves, self.segments))

    def ordinal(self, leaf: Leaf, field: str, text: str) -> int | None:
        """None if the leaf lacks the term."""
        records = self.field(field).places(text).records
        ordinal, _, count = _PLACE_START.unpack_from(records, self.numbers[leaf] * PLACE_RECORD.itemsize)
        return ordinal if count else None

    def whole(self, withins: Sequence[U64] | None) -> Stretch:
        if withins is None or all(map(is_, withins, self.visible.withins)):
            return self.visible
        return Stretch(0, self.leaves, withins)

    def single(self, leaf: Leaf, within: U64) -> Stretch:
        return Stretch(self.numbers[leaf], (leaf,), (within,))


class FieldAtlas:
    def __init__(self, name: str, leaves: Sequence[Leaf], segments: Array) -> None:
        held = [postings for leaf in leaves if (postings := leaf.segment.postings.get(name))]
        self.totals = FieldTotals(sum([p.doc_count for p in held]), sum([p.total_freq for p in held]))
        self.uniform = not any(p.has_freqs or len(p.norms) for p in held)  # Every match scores the same.
        self.has_positions = bool(held) and all(p.has_positions for p in held)
        self.records = np.frombuffer(
            b"".join([addresses_of(leaf.segment).field(name) for leaf in leaves]), FIELD_RECORD
        )
        most = min(REMEMBERED_PLACES // max(len(leaves), 1), 2 * sum([len(p.terms) for p in held]))
        self._segments, self._places = segments, Forgetful[str, TermPlaces](most + 16)

    def places(self, text: str) -> TermPlaces:
        found = self._places.get(text)
        if found is None:
            records = np.zeros(len(self.records), PLACE_RECORD)
            look_up = launch(place_term, _STEPS_A_LOOKUP * len(records))
            doc_freq = look_up(self._segments, self.records, text.encode(errors="replace"), records)
            found = TermPlaces(doc_freq, records.tobytes())
            if len(text) <= LONGEST_REMEMBERED:
                self._places.keep(text, found)
        return found


def atlas_of(snapshot: Snapshot) -> Atlas:
    atlas: Atlas = snapshot.derived.get(Atlas) or snapshot.derived.setdefault(Atlas, Atlas(snapshot.leaves))
    return atlas
