"""An immutable run of documents, held in one buffer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from esplan.runtime.arrays import U8, U64, Array
from esplan.storage.column import Column
from esplan.storage.postings import Postings


@dataclass(frozen=True, eq=False)
class Segment:
    """Every array is a read-only view of `buffer`, aligned to 64 bytes, as is the buffer's length."""

    name: str
    buffer: U8
    row_count: int  # Lucene's maxDoc: nested objects and deleted documents count.
    roots: U64 | None  # the rows that are whole documents, or None if all are
    postings: Mapping[str, Postings]
    columns: Mapping[str, Column]
    vectors: Mapping[str, Any]
    derived: dict[Any, Any] = field(default_factory=dict)  # What searches work out once and keep.

    def ids(self, rows: Sequence[int]) -> list[str]:
        raise NotImplementedError

    def sources(self, rows: Sequence[int]) -> list[bytes]:
        raise NotImplementedError

    def find_ids(self, ids: Sequence[str]) -> Array:
        """Every root row that has one of `ids`, deleted or not."""
        raise NotImplementedError
