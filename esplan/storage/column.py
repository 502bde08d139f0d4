"""A field's values by row, as ordinals into the sorted distinct values."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import I32, U64, Array, frozen
from esplan.runtime.patience import spend
from esplan.runtime.ragged import changes, gather, lengths_of, spans, stable_order, starts_of
from esplan.storage.terms import Terms


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    """One shape for every type: a range is a run of ordinals, and a bucket a table over them.

    `values` holds the distinct values in order: Terms, or an int64, uint64 or float64 array.
    `ords` is uint8, uint16 or int32, whichever is the narrowest that holds `len(values)`.

    If no row has two values, `starts` is None, and `ords` has an entry for each row, padded to whole
    windows, where `len(values)` means none. Otherwise row r has `ords[starts[r]:starts[r + 1]]`,
    ascending; numbers keep their repeats and terms do not.

    `before[o]` counts the (row, distinct value) pairs with an ordinal below o, and the rows that hold
    o are `rows_by_value[before[o]:before[o + 1]]`, ascending. `rows_by_value` is None where the
    field's postings already say that. `window_min` and `window_max` bound each window's entries of
    `ords`, "none" included, but not the padding. With `starts`, a row without values counts as "none".
    """

    values: Array | Terms
    ords: Array
    starts: I32 | None
    before: I32
    rows_by_value: I32 | None
    window_min: I32
    window_max: I32
    row_count: int

    @classmethod
    def build(
        cls,
        rows: Array,
        values: Sequence[str] | Sequence[bytes] | Array,
        row_count: int,
        *,
        by_value: bool = True,
    ) -> Column:
        """From (row, value) pairs. Rows ascend. Values are strings, or an array of one of the three types."""
        distinct, ords = _distinct(values) if isinstance(values, np.ndarray) else Terms.of(values)
        return cls.from_ordinals(distinct, rows, ords, row_count, by_value=by_value)

    @classmethod
    def from_ordinals(
        cls, values: Array | Terms, rows: Array, ords: Array, row_count: int, *, by_value: bool = True
    ) -> Column:
        """From (row, ordinal) pairs whose rows ascend."""
        none = len(values)
        rows, ords = rows.astype(np.int32, copy=False), ords.astype(_ordinal_type(none), copy=False)
        distinct_rows, distinct_ords = rows, ords
        if not (single := changes(rows).all()):
            pairs = np.sort(rows.astype(np.int64) << 32 | ords)
            ords, first = (pairs & 0xFFFFFFFF).astype(ords.dtype), changes(pairs)
            distinct_rows, distinct_ords = rows[first], ords[first]
            if isinstance(values, Terms):
                rows, ords = distinct_rows, distinct_ords
                single = changes(rows).all()
        stored, starts, least, most = (_one_a_row if single else _several_a_row)(rows, ords, none, row_count)
        windows = np.arange(0, row_count, bitsets.WINDOW)
        return cls(
            values=values if isinstance(values, Terms) else frozen(values),
            ords=frozen(stored),
            starts=starts,
            before=frozen(starts_of(np.bincount(distinct_ords, minlength=none)).astype(np.int32)),
            rows_by_value=frozen(distinct_rows[stable_order(distinct_ords)]) if by_value else None,
            window_min=frozen(np.minimum.reduceat(least, windows).astype(np.int32)),
            window_max=frozen(np.maximum.reduceat(most, windows).astype(np.int32)),
            row_count=row_count,
        )

    def ordinals_of(self, row: int) -> Array:
        if self.starts is not None:
            return self.ords[self.starts[row] : self.starts[row + 1]]
        return self.ords[row : row + int(int(self.ords[row]) != len(self.values))]

    def least_ordinals(self, rows: Array) -> Array:
        """`len(values)` for a row that has none."""
        if self.starts is None:
            return self.ords.take(rows)
        firsts = self.starts.take(rows)
        return np.where(
            self.starts.take(rows + 1) > firsts, self.ords.take(firsts, mode="clip"), len(self.values)
        )

    def values_of(self, row: int) -> list[Any]:
        """A row's values in order, as bytes, ints or floats."""
        return self.take(self.ordinals_of(row))

    def take(self, ordinals: Sequence[int] | Array) -> list[Any]:
        """The values that `ordinals` stand for, as bytes, ints or floats."""
        taken = self.values.take(ordinals)
        return taken if isinstance(taken, list) else list(taken.tolist())

    def pairs(self, rows: Array | None = None) -> tuple[Array, Array]:
        """Each value of `rows` (of all rows, by default), as an array of rows and one of ordinals."""
        if self.starts is None:
            ords = self.ords[: self.row_count] if rows is None else self.ords[rows]
            held = ords != len(self.values)
            return held.nonzero()[0].astype(np.int32) if rows is None else rows[held], ords[held]
        if rows is None:
            return np.arange(self.row_count, dtype=np.int32).repeat(lengths_of(self.starts)), self.ords
        counts = self.starts[rows + 1] - self.starts[rows]
        return rows.repeat(counts), self.ords[spans(self.starts[rows], counts)]

    def ordinal_range(
        self, low: Any, high: Any, include_low: bool = True, include_high: bool = True
    ) -> tuple[int, int]:
        """The values within the bounds, as a first ordinal and an end that is not below it. None is open."""
        # Python compares ints with floats exactly, where NumPy would round both to float64.
        values = self.values if isinstance(self.values, Terms) else self.values.data
        first = 0 if low is None else (bisect_left if include_low else bisect_right)(values, low)
        end = len(values) if high is None else (bisect_right if include_high else bisect_left)(values, high)
        return first, max(first, end)

    def rows_holding(self, ordinals: Array) -> U64:
        """The rows that have one of the values that `ordinals` stand for."""
        if self.rows_by_value is not None:
            spend(int((self.before[ordinals + 1] - self.before[ordinals]).sum()) * 10)
            return bitsets.from_docs(gather(self.rows_by_value, self.before, ordinals)[0], self.row_count)
        spend(len(self.ords) * 10)
        wanted = np.zeros(len(self.values), np.bool_)
        wanted[ordinals] = True
        rows, held = self.pairs()
        return bitsets.from_docs(rows[wanted[held]], self.row_count)

    def present(self) -> U64:
        """The rows that have a value."""
        if self.starts is None:
            return bitsets.from_flags(self.ords[: self.row_count] != len(self.values))
        return bitsets.from_flags(lengths_of(self.starts) > 0)


def _ordinal_type(count: int) -> type[np.integer[Any]]:
    return np.uint8 if count < 1 << 8 else np.uint16 if count < 1 << 16 else np.int32


def _distinct(values: Array) -> tuple[Array, Array]:
    """The distinct numbers in order, and each value's ordinal."""
    if values.dtype == np.int64 and len(values):
        least = int(values.min())
        if int(values.max()) - least < 4 * len(values):
            offsets = values - least
            used = np.bincount(offsets) > 0
            return used.nonzero()[0] + least, (used.cumsum(dtype=np.int32) - 1)[offsets]
    return np.unique(values, return_inverse=True)


Layout = tuple[Array, I32 | None, Array, Array]  # `ords`, `starts`, and each row's least and greatest ordinal


def _one_a_row(rows: I32, ords: Array, none: int, row_count: int) -> Layout:
    by_row = np.full(bitsets.window_count(row_count) * bitsets.WINDOW, none, ords.dtype)
    by_row[rows] = ords
    return by_row, None, by_row[:row_count], by_row[:row_count]


def _several_a_row(rows: I32, ords: Array, none: int, row_count: int) -> Layout:
    counts = np.bincount(rows, minlength=row_count)
    starts = starts_of(counts).astype(np.int32)
    least = np.where(counts > 0, ords.take(starts[:-1], mode="clip"), none)
    most = np.where(counts > 0, ords[starts[1:] - 1], none)
    return ords, frozen(starts), least, most
