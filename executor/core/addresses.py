"""Where a segment keeps things, as the offsets that a program's records hold."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from esplan.executor.core.layout import ABSENT, TERM_PLACE, Memory
from esplan.runtime.arrays import Array
from esplan.runtime.ragged import changes, lengths_of
from esplan.runtime.remembering import Forgetful
from esplan.storage.postings import WIDE, Postings
from esplan.storage.segment import Segment

REMEMBERED_TERMS = 30_000  # For each field of a segment. A place takes about 300 bytes.


class TermPlace(NamedTuple):
    doc_freq: int
    record: bytes


_NO_WINDOW_ROWS = ABSENT, ABSENT, ABSENT


def _nowhere(norms: int) -> TermPlace:
    """A sparse term without postings. A phrase may still read the field's norms through it."""
    return TermPlace(0, TERM_PLACE.pack(0, 0, 0, 0, ABSENT, norms, 0, *_NO_WINDOW_ROWS, 0, 0, 0, 0, 0, 1.0))


_NO_FIELD = _nowhere(ABSENT)


class Addresses:
    """Kept with the segment, so it must not refer back to it."""

    def __init__(self, segment: Segment) -> None:
        buffer = segment.buffer
        types = (np.uint8, np.uint16, np.int32, np.int64, np.uint64, np.float32)
        self.memory = Memory(*[buffer.view(kind) for kind in types])  # type: ignore[arg-type]
        self._origin = _address(buffer)
        self._postings, self._columns = segment.postings, segment.columns
        self._column_offsets: dict[str, tuple[int, int, int]] = {}
        self._fields: dict[str, FieldAddresses | None] = {}

    def offset(self, array: Array) -> int:
        """In elements of the array's own type, or ABSENT if it is empty or lies outside the buffer."""
        distance = _address(array) - self._origin
        return distance // array.itemsize if array.size and 0 <= distance < len(self.memory.u8) else ABSENT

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

    def place(self, field: str, text: str) -> TermPlace:
        addresses = self._fields.get(field) or self.field(field)
        return addresses.place(text) if addresses else _NO_FIELD

    def field(self, name: str) -> FieldAddresses | None:
        if name not in self._fields:
            if name not in self._postings:
                return None
            self._fields[name] = FieldAddresses(self._postings[name], self)
        return self._fields[name]


class FieldAddresses:
    _ARRAYS = (
        "docs freqs positions wide_keys wide_start wide_positions window_docs window_positions "
        "window_damping dense_bits dense_freqs norms"
    )

    def __init__(self, postings: Postings, addresses: Addresses) -> None:
        self.postings = postings
        self.uniform = not postings.has_freqs and not len(postings.norms)  # Every match scores the same.
        self._average_length = postings.total_freq / max(postings.doc_count, 1)
        self._at = {name: addresses.offset(getattr(postings, name)) for name in self._ARRAYS.split()}
        at = self._at
        self._wide = at["wide_keys"], len(postings.wide_keys), at["wide_start"], at["wide_positions"]
        self._nowhere = _nowhere(at["norms"])
        self._places = Forgetful[str, TermPlace](min(REMEMBERED_TERMS, 2 * len(postings.terms) + 16))

    def place(self, text: str) -> TermPlace:
        place = self._places.get(text)
        if place is None:
            ordinal = self.postings.terms.find(text.encode(errors="replace"))
            place = self._locate(ordinal) if ordinal >= 0 else self._nowhere
            if len(text) <= 256:
                self._places.keep(text, place)
        return place

    def _locate(self, ordinal: int) -> TermPlace:
        postings, at = self.postings, self._at
        doc_freq, start = postings.doc_freq.item(ordinal), postings.doc_start.item(ordinal)
        freqs, dense_bits, window_rows = at["freqs"] + start, ABSENT, _NO_WINDOW_ROWS
        if (table := postings.table_row.item(ordinal)) >= 0:
            damping = self._row("window_damping", table) if postings.has_freqs else ABSENT
            window_rows = self._row("window_docs", table), self._row("window_positions", table), damping
            if (dense := postings.dense_row.item(table)) >= 0:
                freqs, dense_bits = self._row("dense_freqs", dense), self._row("dense_bits", dense)
        record = TERM_PLACE.pack(
            ordinal,
            at["docs"] + start,
            doc_freq,
            freqs if postings.has_freqs else ABSENT,
            dense_bits,
            at["norms"],
            at["positions"] + postings.position_start.item(ordinal),
            *window_rows,
            *self._wide,
            self._most_positions.get(ordinal, WIDE),
            self._average_length,
        )
        return TermPlace(doc_freq, record)

    def _row(self, matrix: str, row: int) -> int:
        if self._at[matrix] == ABSENT:
            return ABSENT
        width: int = getattr(self.postings, matrix).shape[1]
        return self._at[matrix] + row * width

    @cached_property
    def _most_positions(self) -> dict[int, int]:
        """For each term with wide postings, at least as many as it has in any one row."""
        ordinals = self.postings.wide_keys >> 32
        firsts = changes(ordinals).nonzero()[0]
        most = np.maximum.reduceat(lengths_of(self.postings.wide_start), firsts).clip(WIDE)
        return dict(zip(ordinals[firsts].tolist(), most.tolist(), strict=True))


def addresses_of(segment: Segment) -> Addresses:
    addresses: Addresses = segment.derived.get(Addresses) or segment.derived.setdefault(
        Addresses, Addresses(segment)
    )
    return addresses


def _address(array: Array) -> int:
    address: int = array.__array_interface__["data"][0]
    return address
