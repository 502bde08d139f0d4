"""What each row of one segment sorts as."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from functools import singledispatch
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from esplan.executor import nesting
from esplan.executor.columns import column_at
from esplan.planner import sort
from esplan.runtime import bitsets
from esplan.runtime.arrays import Array
from esplan.schema.fields import FieldType
from esplan.storage.column import Column
from esplan.storage.snapshot import Leaf
from esplan.storage.terms import Terms

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

NANOS_IN_MILLI = 1_000_000
_DTYPES = {"float": np.float64, "double": np.float64, "unsigned_long": np.uint64}
_REDUCERS: dict[str, np.ufunc] = {"min": np.minimum, "max": np.maximum, "sum": np.add}
_NO_TERMS = Terms.from_sorted([])


class Figures:
    """Numbers that order a segment's rows as a key's values do. For a numeric key, they are the values."""

    def __init__(self, of_rows: Callable[[Array, Array | None], Array]) -> None:
        self.of_rows = of_rows

    def of_value(self, value: Any) -> Any:
        return value

    def values(self, figures: Array) -> list[Any]:
        values: list[Any] = figures.tolist()
        return values


class TermFigures(Figures):
    """Term t is 2t + 1, which leaves a figure between each two for strings that the segment lacks."""

    def __init__(
        self, ordinals: Callable[[Array, Array | None], Array], terms: Terms, key: sort.ByValues
    ) -> None:
        self._terms, self._missing_value = terms, key.missing if isinstance(key, sort.ByField) else None
        self._none = 2 * len(terms) + 1 if key.none_is_greatest else -1
        missing = self._missing = self.of_value(self._missing_value)
        # Closing over `self` would make a cycle, which keeps merged segments until a garbage collection.
        super().__init__(lambda rows, scores: _term_figures(ordinals(rows, scores), len(terms), missing))

    def of_value(self, value: Any) -> int:
        if value is None:
            return self._none
        at = bisect_left(self._terms, value)
        return int(2 * at + (at < len(self._terms) and self._terms[at] == value))

    def values(self, figures: Array) -> list[Any]:
        return [self._missing_value if f == self._missing else self._terms[f >> 1] for f in figures.tolist()]


def _term_figures(ordinals: Array, count: int, missing: int) -> Array:
    return np.where(ordinals < count, 2 * ordinals.astype(np.int64) + 1, missing)


@singledispatch
def figures_of(key: sort.SortKey, searcher: Searcher, leaf: Leaf, rows: Array) -> Figures:
    """By score. For any key, later questions must be about some of `rows`: a script sees no others."""
    return Figures(lambda rows, scores: np.asarray(scores, np.float64))


@figures_of.register(sort.ByDoc)
def _by_doc(key: sort.ByDoc, searcher: Searcher, leaf: Leaf, rows: Array) -> Figures:
    first = leaf.base + (searcher.place << 32 if key.across_shards else 0)
    return Figures(lambda rows, scores: rows.astype(np.int64) + first)


@figures_of.register(sort.ByField)
def _by_field(key: sort.ByField, searcher: Searcher, leaf: Leaf, rows: Array) -> Figures:
    field = searcher.mapping.field(key.field)
    column = column_at(searcher, leaf, field, rows) if field else None
    if key.type == "string":
        terms = cast(Terms, column.values) if column else _NO_TERMS
        return TermFigures(lambda rows, _: _ordinals(key, searcher, leaf, column, rows), terms, key)
    dtype = _DTYPES.get(key.type, np.int64)

    def numbers(rows: Array, scores: Array | None) -> Array:
        if field is None or column is None or not len(distinct := cast(Array, column.values)):
            return np.full(len(rows), key.missing, dtype)
        if column.starts is None and not key.nested:
            ordinals = column.ords.take(rows)
            values = _converted(distinct.take(ordinals, mode="clip"), field, key.type)
            values[ordinals == len(column.values)] = key.missing
            return values
        owners, ordinals = _held(key, searcher, leaf, column, rows)
        values = _converted(distinct[ordinals], field, key.type)
        reduced = _per_owner(key.mode, owners, values, np.full(len(rows), key.missing, dtype))
        return reduced.astype(np.float32).astype(dtype) if key.type == "float" else reduced

    return Figures(numbers)


def _converted(values: Array, field: FieldType, type: str) -> Array:
    if type == "date" and field.nanos:
        return values // NANOS_IN_MILLI
    if type == "date_nanos" and field.kind == "date" and not field.nanos:
        millis: Array = values.clip(0, sort.LONG_MAX // NANOS_IN_MILLI)
        return millis * NANOS_IN_MILLI
    return values.astype(_DTYPES.get(type, np.int64), copy=False)


def _ordinals(
    key: sort.ByValues, searcher: Searcher, leaf: Leaf, column: Column | None, rows: Array
) -> Array:
    """Each row's least or greatest ordinal, or `len(column.values)` if it has none."""
    if column is None:
        return np.zeros(len(rows), np.int64)
    if column.starts is None and not key.nested:
        return column.ords.take(rows)
    owners, ordinals = _held(key, searcher, leaf, column, rows)
    return _per_owner(key.mode, owners, ordinals, np.full(len(rows), len(column.values), np.int64))


@figures_of.register(sort.ByDistance)
def _by_distance(key: sort.ByDistance, searcher: Searcher, leaf: Leaf, rows: Array) -> Figures:
    from esplan.schema import distances, geo

    field = searcher.mapping.field(key.field)
    column = column_at(searcher, leaf, field, rows) if field else None
    measure = distances.plane_distance if key.on_plane else distances.arc_distance

    def numbers(rows: Array, scores: Array | None) -> Array:
        far = np.full(len(rows), np.inf)
        if column is None:
            return far
        owners, ordinals = _held(key, searcher, leaf, column, rows)
        lats, lons = geo.decode(cast(Array, column.values)[ordinals])
        metres = np.stack([measure(*point, lats, lons) for point in key.points], axis=1).ravel()
        return _per_owner(key.mode, owners.repeat(len(key.points)), metres / key.unit_metres, far)

    return Figures(numbers)


def by_script(
    key: sort.ByScript, searcher: Searcher, leaf: Leaf, rows: Array, scores: Array | None
) -> Figures:
    """The script runs once, on `rows`; later questions must be about some of those."""
    from esplan.executor.scripts.columns import script_column

    holders = np.unique(_holders(key, searcher, leaf, rows)[1]) if key.nested else rows
    kind = "keyword" if key.gives_text else "double"
    column = script_column(
        key.script, searcher, leaf, holders, kind=kind, scores=None if key.nested else scores
    )
    if isinstance(column.values, Terms):
        return TermFigures(lambda rows, _: _ordinals(key, searcher, leaf, column, rows), column.values, key)
    values, missing = column.values, -np.finfo(np.float64).max if key.descending else np.finfo(np.float64).max

    def numbers(rows: Array, scores: Array | None) -> Array:
        owners, ordinals = _held(key, searcher, leaf, column, rows)
        return _per_owner(key.mode, owners, values[ordinals], np.full(len(rows), missing))

    return Figures(numbers)


def _holders(key: sort.ByValues, searcher: Searcher, leaf: Leaf, rows: Array) -> tuple[Array, Array]:
    """`rows`, or their nested objects that count: each one's index into `rows`, and its own row."""
    owners, level = np.arange(len(rows)), nesting_level(searcher, leaf, rows)
    for nested in key.nested:
        rows, parents = nesting.children_of(leaf.segment, rows, level, nested.path)
        owners, level = owners[parents], nested.path
        if nested.filter:
            passing = searcher.matching(searcher.plan(nested.filter, scores=False), leaf, leaf.live)
            kept = bitsets.contains(passing, rows)
            owners, rows = owners[kept], rows[kept]
    return owners, rows


def nesting_level(searcher: Searcher, leaf: Leaf, rows: Array) -> str | None:
    """The nested path of `rows`, which are all of one level."""
    paths = leaf.segment.columns.get("_nested_path")
    return next(map(bytes.decode, paths.values_of(int(rows[0]))), None) if paths and len(rows) else None


def _held(
    key: sort.ByValues, searcher: Searcher, leaf: Leaf, column: Column, rows: Array
) -> tuple[Array, Array]:
    """Every value that counts for `rows`: its row's index into `rows`, ascending, and its ordinal."""
    owners, rows = _holders(key, searcher, leaf, rows)
    counts = _value_counts(column, rows)
    owners, rows, counts = (each[counts > 0] for each in (owners, rows, counts))
    if key.nested and (most := key.nested[0].max_children):  # Children without a value do not count.
        kept = np.arange(len(owners)) - owners.searchsorted(owners) < most
        owners, rows, counts = owners[kept], rows[kept], counts[kept]
    return owners.repeat(counts), column.pairs(rows)[1]


def _value_counts(column: Column, rows: Array) -> Array:
    if column.starts is None:
        return (column.ords.take(rows) < len(column.values)).astype(np.int64)
    counts: Array = column.starts[rows + 1] - column.starts[rows]
    return counts


def _per_owner(mode: str, owners: Array, values: Array, result: Array) -> Array:
    """Reduce each owner's values into `result`, which keeps what it has for owners without any."""
    if not len(owners):
        return result
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    counts = np.diff(firsts, append=len(owners))
    if mode == "median":  # The mean of the middle one or two.
        values = values[np.lexsort((values, owners))]
        second = np.where(counts % 2, 0, values[firsts + counts // 2])
        reduced = _mean(values[firsts + (counts - 1) // 2], second, 2 - counts % 2)
    elif mode == "avg":
        reduced = _mean(np.add.reduceat(values, firsts), 0, counts)
    else:
        reduced = _REDUCERS[mode].reduceat(values, firsts)
    result[owners[firsts]] = reduced
    return result


def _mean(first: Array, second: Array | int, counts: Array) -> Array:
    """Integers are divided as doubles and rounded, but one that stands alone keeps all its digits."""
    means: Array = (first.astype(np.float64) + second) / counts
    if first.dtype.kind == "f":
        return means
    greatest = np.nextafter(float(np.iinfo(first.dtype).max), 0)
    return np.where(counts == 1, first, np.minimum(np.floor(means + 0.5), greatest).astype(first.dtype))
