"""Which bucket each value falls into: tables from every segment's ordinals to one shard's keys."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from esplan.executor.aggregations.grouped import cut
from esplan.executor.aggregations.limits import ENTRY_STEPS
from esplan.executor.aggregations.readings import Keys, as_keys, values_of
from esplan.planner.aggregations.sources import Source
from esplan.planner.tree import Value
from esplan.runtime import bitsets
from esplan.runtime.arrays import I32, I64, U64, Array, Bools, frozen
from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import spend
from esplan.runtime.ragged import changes
from esplan.runtime.remembering import Forgetful
from esplan.storage.column import Column
from esplan.storage.terms import Terms


def in_row_order(column: Column) -> bool:
    """Whether the rows are sorted by value, so that each run of ordinals is a run of rows."""
    if column.starts is not None or (column.window_min[1:] < column.window_max[:-1]).any():
        return False
    ords = column.ords[: column.row_count]
    return bool((ords[1:] >= ords[:-1]).all())


@dataclass(frozen=True, eq=False)
class Lookup:
    """One segment's part of an axis: `table` has a code for each ordinal of `column`, and one for none."""

    column: Column
    table: I32
    running_counts: Forgetful[tuple[Axis, ...], I32 | None] = field(default_factory=lambda: Forgetful(3))
    uses: Iterator[int] = field(default_factory=count)

    @cached_property
    def ascending(self) -> bool:
        """Whether each code covers one run of ordinals, in order."""
        return bool((self.table[1:-1] >= self.table[:-2]).all())

    @cached_property
    def runs(self) -> tuple[I32, I64]:
        """The code of each run of ordinals, and how many rows sort before each. Needs single values."""
        firsts = changes(self.table).nonzero()[0]
        edges = np.append(self.column.before[firsts], self.column.row_count).astype(np.int64)
        return frozen(self.table[firsts]), frozen(edges)

    @cached_property
    def in_row_order(self) -> bool:
        return in_row_order(self.column)

    @cached_property
    def window_codes(self) -> I32:
        """The code that all rows of a window share, or -1."""
        low, high = self.column.window_min, self.column.window_max
        run_of = changes(self.table).cumsum(dtype=np.int32)
        return frozen(np.where(run_of[low] == run_of[high], self.table[low], -1).astype(np.int32))

    @cached_property
    def rows_by_code(self) -> U64:
        """A bitset for each code. Needs single values."""
        spend(len(self.column.ords) * ENTRY_STEPS)
        codes = self.table.astype(np.uint8).take(self.column.ords)
        return frozen(np.stack([bitsets.from_flags(codes == code) for code in range(self.table.max() + 1)]))

    @cached_property
    def raw_ords(self) -> Array:
        return frozen(self.column.ords.view(np.uint8))


@dataclass(frozen=True, eq=False)
class Axis:
    """Code c stands for `keys[c]`, and the code `width` for no bucket.

    If `width` is one more than there are keys, the last code is the bucket of rows without a value.
    """

    keys: Keys
    width: int
    lookups: tuple[Lookup, ...]

    @cached_property
    def single_valued(self) -> bool:
        return all(lookup.column.starts is None for lookup in self.lookups)

    def recoded(self, codes: Array, keys: Keys, width: int) -> Axis:
        """With `codes[c]` in place of each code c."""
        recode = np.append(codes, width).astype(np.int32)
        return Axis(
            keys, width, tuple(Lookup(each.column, frozen(recode[each.table])) for each in self.lookups)
        )

    def only(self, kept: Bools) -> Axis:
        """With buckets for the codes that are marked."""
        codes = kept.nonzero()[0]
        keys = subset(self.keys, codes[codes < len(self.keys)])
        return self.recoded(np.where(kept, kept.cumsum() - 1, len(codes)), keys, len(codes))

    def with_bucket_for_none(self) -> Axis:
        lookups = []
        for lookup in self.lookups:
            table = lookup.table + (lookup.table == self.width)
            table[-1] = self.width
            lookups.append(Lookup(lookup.column, frozen(table)))
        return Axis(self.keys, self.width + 1, tuple(lookups))


def make_axis(
    columns: Sequence[Column], source: Source, to_keys: Callable[[Any], Keys] | None = None
) -> Axis:
    """A key for each distinct value, or for each that `to_keys` makes of the ascending values."""
    spend(sum(len(column.values) for column in columns) * ENTRY_STEPS)
    parts = [values_of(column, source) for column in columns]
    parts.append(as_keys([] if source.missing is None else [source.missing], source))
    keys, (*tables, missing) = unite(
        [to_keys(part) for part in parts] if to_keys else parts, distinct=not to_keys
    )
    for_none = missing[0] if len(missing) else len(keys)
    lookups = (
        Lookup(column, frozen(np.append(table, for_none).astype(np.int32)))
        for column, table in zip(columns, tables, strict=True)
    )
    return Axis(keys, len(keys), tuple(lookups))


def unite(parts: Sequence[Keys], *, distinct: bool = True) -> tuple[Keys, list[Array]]:
    """The distinct keys of all `parts` in order, and the code of each part's keys among them.

    Unless they are `distinct`, terms may repeat and come in any order. Numbers always may.
    """
    filled = [part for part in parts if len(part)] or [parts[0]]
    terms = [part for part in filled if isinstance(part, Terms)]
    keys: Keys
    if not terms:
        keys, codes = _distinct_numbers(np.concatenate(filled))  # type: ignore[arg-type]
    elif len(terms) < len(filled):
        raise mixed_types()
    elif len(terms) == 1 and distinct:
        keys, codes = terms[0], np.arange(len(terms[0]))
    else:
        keys, by_part = Terms.union(terms)
        codes = np.concatenate(by_part)
    return keys, cut(codes, [len(part) for part in parts])


def mixed_types() -> EsplanError:
    return EsplanError(
        "Merging/Reducing the aggregations failed because the field you gave in the aggregation query "
        "existed as two different types in two different indices"
    )


def _distinct_numbers(numbers: Array) -> tuple[Array, Array]:
    if not (numbers[1:] >= numbers[:-1]).all():
        return np.unique(numbers, return_inverse=True)
    first = changes(numbers)
    return numbers[first], first.cumsum() - 1


def subset(keys: Keys, codes: Array) -> Keys:
    """The keys of the ascending `codes`."""
    return keys.subset(codes) if isinstance(keys, Terms) else keys[codes]


def take(keys: Keys, codes: Array) -> list[Any]:
    return keys.take(codes) if isinstance(keys, Terms) else list(keys[codes].tolist())


def seek(keys: Keys, value: Value) -> tuple[int, bool]:
    """The code of the first key that is not below `value`, and whether it is equal."""
    ordered: Any = keys if isinstance(keys, Terms) else np.ascontiguousarray(keys).data
    code = bisect_left(ordered, value)
    return code, code < len(keys) and ordered[code] == value
