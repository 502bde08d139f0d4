"""A source's values in one segment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from esplan.executor.aggregations.limits import announce
from esplan.planner.aggregations.sources import Source
from esplan.planner.tree import Value
from esplan.runtime.arrays import F64, Array, frozen
from esplan.runtime.ragged import spans
from esplan.schema.dates.civil import NANOS_PER_MILLI
from esplan.storage.column import Column
from esplan.storage.snapshot import Leaf
from esplan.storage.terms import Terms

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

Keys = Array | Terms

_NUMBER_TYPES = {"double": np.float64, "unsigned_long": np.uint64}
_TERM_KINDS = ("keyword", "ip", "range")


class Entries(NamedTuple):
    """The values of some rows. `owners` says whose each is, and is None if every row has exactly one."""

    owners: Array | None
    ordinals: Array


class Numbers(NamedTuple):
    """A column's values as doubles. If there is one more than the column has, it stands for no value."""

    column: Column
    values: F64

    def of(self, rows: Array) -> tuple[Array, F64]:
        """Each value of `rows`, beside its row's position."""
        owners, ordinals = entries(self.column, rows)
        held = (ordinals < len(self.values)).nonzero()[0]
        return held if owners is None else owners[held], self.values.take(ordinals.take(held))


class Measure(NamedTuple):
    """What to sum up, in each segment. `exact` numbers add up without rounding."""

    numbers: Sequence[Numbers]
    exact: bool = False
    extremes: bool = True

    @classmethod
    def of(cls, numbers: Sequence[Numbers]) -> Measure:
        whole = all((values == np.floor(values)).all() for _, values in numbers)
        bound = sum(len(column.ords) * np.abs(values).max(initial=0) for column, values in numbers)
        return cls(numbers, bool(whole and bound < 2**53))


def entries(column: Column, rows: Array) -> Entries:
    """A row without a value has one entry too, with the ordinal that means none."""
    announce(len(rows))
    if column.starts is None:
        return Entries(None, column.ords.take(rows))
    firsts = column.starts[rows]
    counts = column.starts[rows + 1] - firsts
    padded = np.maximum(counts, 1)
    announce(int(padded.sum()))
    owners = np.arange(len(rows)).repeat(padded)
    ordinals = column.ords.take(spans(firsts, padded), mode="clip")
    ordinals[(counts == 0)[owners]] = len(column.values)
    return Entries(owners, ordinals)


def as_keys(values: list[Value], source: Source) -> Keys:
    """Ascending, distinct `values` in the form that a column of the source's kind holds them."""
    if source.kind in _TERM_KINDS:
        return Terms.from_sorted(values)  # type: ignore[arg-type]
    return np.array(values, _NUMBER_TYPES.get(source.kind, np.int64))


def field_column(searcher: Searcher, leaf: Leaf, source: Source) -> Column:
    """The field's column, or one without values."""
    if source.field is not None and (column := searcher.column(leaf, source.field)) is not None:
        return column

    def without_values() -> Column:
        nothing = np.empty(0, np.int32)
        return Column.from_ordinals(as_keys([], source), nothing, nothing, leaf.segment.row_count)

    return leaf.segment.derived.once(("no values", source.kind), without_values)


def values_of(column: Column, source: Source) -> Keys:
    """The column's values as the source yields them. They ascend, but may repeat."""
    values = column.values
    if isinstance(values, Terms):
        return values
    if source.nanos and source.script is None:
        return values // NANOS_PER_MILLI
    return values.astype(np.float64, copy=False) if source.kind == "double" else values


def numbers_of(column: Column, source: Source) -> Numbers:
    values = np.asarray(values_of(column, source), np.float64)
    return Numbers(
        column, frozen(values if source.missing is None else np.append(values, float(source.missing)))
    )
