"""A shard's segments at one moment."""

from dataclasses import dataclass, field
from typing import Any

from esplan.runtime.arrays import U64
from esplan.storage.segment import Segment


@dataclass(frozen=True, slots=True, eq=False)
class Leaf:
    """A segment in its place. Row r is the shard's document `base + r`."""

    segment: Segment
    base: int
    live: U64  # read-only: the rows that are not deleted, nested objects included
    visible: U64  # read-only: the live rows that are whole documents
    visible_count: int


@dataclass(frozen=True, slots=True, eq=False)
class Snapshot:
    leaves: tuple[Leaf, ...]
    derived: dict[Any, Any] = field(default_factory=dict)  # What searches work out once and keep.
