"""A field's dense vectors."""

from dataclasses import dataclass

from esplan.runtime.arrays import I32, Array


@dataclass(frozen=True, slots=True, eq=False)
class Vectors:
    """`matrix[i]` belongs to row `rows[i]`. Rows ascend. The matrix has the type that the schema gave it."""

    rows: I32
    matrix: Array
