"""A field's values by row, as ordinals into the sorted distinct values."""

from dataclasses import dataclass

from esplan.runtime.arrays import I32, Array
from esplan.storage.terms import Terms


@dataclass(frozen=True, slots=True)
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
    `ords`, "none" included, but not the padding.
    """

    values: Array | Terms
    ords: Array
    starts: I32 | None
    before: I32
    rows_by_value: I32 | None
    window_min: I32
    window_max: I32
