"""Where a segment keeps things, as offsets into its buffer."""

from __future__ import annotations

from esplan.executor.core.layout import ABSENT
from esplan.executor.core.places import FIELD, POSTINGS_ARRAYS, TERMS_ARRAYS
from esplan.runtime.arrays import Array
from esplan.storage.postings import Postings
from esplan.storage.segment import Segment

_NO_FIELD = FIELD.pack(*[ABSENT] * len(TERMS_ARRAYS + POSTINGS_ARRAYS), 0, 0, 1.0)


class Addresses:
    """Kept with the segment, so it must not refer back to it."""

    def __init__(self, segment: Segment) -> None:
        self.origin, self.size = _address(segment.buffer), len(segment.buffer)
        self._postings, self._columns = segment.postings, segment.columns
        self._column_offsets: dict[str, tuple[int, int, int]] = {}
        self._fields: dict[str, bytes] = {}

    def offset(self, array: Array) -> int:
        """In elements of the array's own type, or ABSENT if it is empty or lies outside the buffer."""
        distance = _address(array) - self.origin
        return distance // array.itemsize if array.size and 0 <= distance < self.size else ABSENT

    def column(self, name: str) -> tuple[int, int, int]:
        """Of a stored column: its ordinals, and their least and greatest in each window."""
        if name not in self._column_offsets:
            column = self._columns[name]
            self._column_offsets[name] = (
                self.offset(column.ords),
                self.offset(column.window_min),
                self.offset(column.window_max),
            )
        return self._column_offsets[name]

    def field(self, name: str) -> bytes:
        """Its FIELD_RECORD."""
        if name not in self._postings:
            return _NO_FIELD
        return self._fields.get(name) or self._fields.setdefault(name, self._record(self._postings[name]))

    def _record(self, postings: Postings) -> bytes:
        at = {name: self.offset(getattr(postings.terms, name)) for name in TERMS_ARRAYS}
        at |= {name: self.offset(getattr(postings, name)) for name in POSTINGS_ARRAYS}
        if not postings.has_freqs:
            at["window_damping"] = ABSENT
        average_length = postings.total_freq / max(postings.doc_count, 1)
        return FIELD.pack(*at.values(), len(postings.terms), len(postings.wide_keys), average_length)


def addresses_of(segment: Segment) -> Addresses:
    addresses: Addresses = segment.derived.get(Addresses) or segment.derived.setdefault(
        Addresses, Addresses(segment)
    )
    return addresses


def _address(array: Array) -> int:
    address: int = array.__array_interface__["data"][0]
    return address
