"""`doc` for a batch of a segment's rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from esplan.executor.scripts import randomness
from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.lanes import Lanes, lanes_of, lanewise, uniform
from esplan.planner.scripts.library.dates import Moment
from esplan.planner.scripts.library.documents import Document, FieldValues, GeoPoint
from esplan.planner.scripts.members import method
from esplan.planner.scripts.values import JavaArray, to_text
from esplan.runtime.arrays import Array
from esplan.runtime.patience import spend
from esplan.schema import geo
from esplan.schema.fields import FieldType
from esplan.storage.column import Column
from esplan.storage.snapshot import Leaf
from esplan.storage.terms import Terms

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

_NO_VALUE = (
    "A document doesn't have a value for a field! "
    "Use doc[<field>].size()==0 to check if a document is missing a field!"
)
_NO_VECTOR = (
    "A document doesn't have a value for a vector field! "
    "Use doc[<field>].size()==0 to check if a document is missing a field!"
)


class SegmentDocument(Document):
    def __init__(
        self, searcher: Searcher, leaf: Leaf, rows: Array, column_of: Callable[[FieldType], Column | None]
    ) -> None:
        self.searcher, self.leaf, self.rows, self._column_of = searcher, leaf, rows, column_of
        self._fields: dict[str, FieldValues] = {}

    def has(self, name: str) -> bool:
        return self.searcher.mapping.field(name) is not None

    def get(self, name: str) -> FieldValues:
        if name not in self._fields:
            field = self.searcher.mapping.field(name) if type(name) is str else None
            if field is None:
                raise Thrown(f"No field found for [{to_text(name)}] in mapping")
            if field.kind == "dense_vector":
                self._fields[name] = _VectorValues(field, self.leaf, self.rows)
            else:
                field.require_column()
                self._fields[name] = _ColumnValues(field, self._column_of(field), self.rows)
        return self._fields[name]

    def vectors(self, name: str) -> tuple[Array, str]:
        values = self.get(name)
        if not isinstance(values, _VectorValues):
            raise Thrown(f"The field [{name}] is not a dense_vector.", "ClassCastException")
        return values.matrix(), values.field.options.element_type

    def random_score(self, seed: int, name: str | None) -> Any:
        if name is None:
            texts = [str(self.leaf.base + row) for row in self.rows.tolist()]
        else:
            values = self.get(name)
            texts = [to_text(values.get(0)) if len(values) else ""] * len(self.rows)
        return lanes_of(randomness.of_texts(texts, randomness.salted(seed, self.searcher)))


class _ColumnValues(FieldValues):
    def __init__(self, field: FieldType, column: Column | None, rows: Array) -> None:
        self.field, self.column, self.rows = field, column, rows

    @cached_property
    def _firsts(self) -> Array:
        """Each row's ordinal or, in a column with several a row, the place of its first."""
        assert self.column is not None
        return (self.column.ords if self.column.starts is None else self.column.starts).take(self.rows)

    @cached_property
    def _size(self) -> Any:
        column = self.column
        if column is None:
            return np.int32(0)
        if column.starts is not None:
            return lanes_of(column.starts.take(self.rows + 1) - self._firsts)
        if column.before[-1] == column.row_count:
            return np.int32(1)
        return lanes_of((self._firsts != len(column.values)).astype(np.int32))

    def size(self) -> Any:
        return self._size

    def get(self, index: int) -> Any:
        column = self.column
        if column is None or index < 0 or uniform(lanewise(np.less_equal, self._size, index)):
            if len(self) == 0:
                raise Thrown(_NO_VALUE, "IllegalStateException")
            raise Thrown(f"Index {index} out of bounds for length {len(self)}", "IndexOutOfBoundsException")
        ordinals = self._firsts if column.starts is None else column.ords.take(self._firsts + index)
        return java_values(self.field, column, ordinals)


def java_values(field: FieldType, column: Column, ordinals: Array) -> Any:
    """What a script sees of a column's values, one for each document of the run."""
    values = column.values
    if isinstance(values, Terms):
        term = values[int(uniform(lanes_of(ordinals)))]
        return field.value_format().format(term) if field.kind == "ip" else term.decode(errors="replace")
    table = values.view(np.int64) if values.dtype == np.uint64 else values
    numbers = Lanes(table, ordinals) if 2 * len(table) < len(ordinals) else lanes_of(table.take(ordinals))
    if field.kind == "boolean":
        return lanewise(np.not_equal, numbers, 0)
    if field.kind == "date":
        return Moment.of_nanos(int(uniform(numbers))) if field.nanos else Moment(numbers)
    if field.kind == "geo_point":
        return GeoPoint(
            lanewise(lambda x: geo.decode(x)[0], numbers), lanewise(lambda x: geo.decode(x)[1], numbers)
        )
    return numbers


class _VectorValues(FieldValues):
    def __init__(self, field: FieldType, leaf: Leaf, rows: Array) -> None:
        self.field, self.stored = field, leaf.segment.vectors.get(field.name)
        self.places, self.present = rows, np.zeros(len(rows), np.bool_)
        if self.stored is not None and len(self.stored.rows):
            self.places = self.stored.rows.searchsorted(rows.astype(np.int32))
            self.present = self.stored.rows.take(self.places, mode="clip") == rows

    def size(self) -> Any:
        return lanes_of(self.present.astype(np.int32))

    def get(self, index: int) -> Any:
        help = "use 'vectorValue' or 'magnitude' instead"
        raise Thrown(f"accessing a vector field's value through 'get' or 'value' is not supported, {help}.")

    def matrix(self) -> Array:
        if self.stored is None or not len(self):
            raise Thrown(_NO_VECTOR)
        spend(len(self.places) * self.stored.matrix.shape[1])
        first, last = self.places[0], self.places[-1]
        if last - first == len(self.places) - 1 and (np.diff(self.places) == 1).all():
            return self.stored.matrix[first : last + 1]
        return self.stored.matrix.take(self.places, axis=0)


@method(_VectorValues, "getVectorValue")
def _vector_value(values: _VectorValues) -> JavaArray:
    uniform(lanes_of(values.places))
    return JavaArray("float", values.matrix()[0].astype(np.float32))


@method(_VectorValues, "getMagnitude")
def _magnitude(values: _VectorValues) -> Any:
    return lanes_of(np.sqrt(np.square(values.matrix(), dtype=np.float64).sum(axis=1)).astype(np.float32))
