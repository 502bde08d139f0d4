"""Parsed documents, column by column: what the schema hands to storage."""

from __future__ import annotations

from dataclasses import dataclass, field

from esplan.runtime.arrays import I32, Array


@dataclass(slots=True)
class FieldValues:
    """One field's values, each beside its row. Rows ascend, and repeat where there are several values.

    `values` is, by the field's storage: raw strings for text (storage runs the index analyzer);
    strings or bytes for a column of terms; an int64, uint64 or float64 array for a column of
    numbers; a matrix for vectors. `weights` goes with the terms of a field of weighted features.
    """

    rows: I32
    values: list[str] | list[bytes] | Array
    weights: Array | None = None


@dataclass(slots=True)
class Batch:
    """Rows are Lucene's documents: nested objects have their own, just before their parent's.

    `roots[i]` is the row of the i-th accepted document. The rows of nested objects hold their path
    in the keyword field `_nested_path`.
    """

    row_count: int
    roots: I32
    fields: dict[str, FieldValues] = field(default_factory=dict)
