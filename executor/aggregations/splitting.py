"""Dividing each group of a scope along one or more axes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.axes import Axis, Lookup
from esplan.executor.aggregations.grid import Grid, Tally
from esplan.executor.aggregations.grouped import Summary
from esplan.executor.aggregations.readings import entries
from esplan.executor.aggregations.scope import Members, Scope, Wanted, joined
from esplan.planner.aggregations.description import LISTED
from esplan.runtime.arrays import I32, I64, Array
from esplan.runtime.ragged import changes


class Listing(NamedTuple):
    """The cells that hold documents, and for each segment its rows beside their places among those."""

    columns: list[I64]
    rows: list[I32]
    places: list[I64]


@dataclass(eq=False)
class Split:
    """The cells that hold documents, in order: each has a group of the scope, and a code on every axis."""

    scope: Scope
    axes: Sequence[Axis]
    parents: I64
    codes: Sequence[I64]
    counts: I64
    fused: tuple[Wanted, Summary] | None = None
    """Its summary is by cell of the scope's grid, as `axes` divide it."""

    @cached_property
    def listing(self) -> Listing:
        return _list(self.scope, self.axes, repeats=False)

    def select(self, chosen: I64) -> Scope:
        """A scope with a group for each of the `chosen` cells, where -1 stands for an empty one."""
        if len(chosen) and chosen.min() < 0:
            return Scope(self.scope.shard, len(chosen), lambda: self._members(chosen))
        known = (self.fused[0], self.fused[1].take(self._cells(chosen))) if self.fused else None
        return Scope(
            self.scope.shard,
            len(chosen),
            lambda: self._members(chosen),
            lambda: self._grid(chosen),
            known,
        )

    def _cells(self, chosen: I64) -> I64:
        assert self.scope.grid is not None
        cells = self.scope.grid.cells[self.parents[chosen]]
        for axis, codes in zip(self.axes, self.codes, strict=True):
            cells = cells * (axis.width + 1) + codes[chosen]
        return cells

    def _members(self, chosen: I64) -> list[Members]:
        group_of = np.full(len(self.counts) + 1, -1)
        group_of[chosen] = np.arange(len(chosen))
        parts = (Members(rows, group_of.take(places)) for rows, places in zip(*self.listing[1:], strict=True))
        return [part.where(part.groups >= 0) if part.groups.min(initial=0) < 0 else part for part in parts]

    def _grid(self, chosen: I64) -> Grid | None:
        """Codes that no chosen cell has are dropped, which keeps the table small further down."""
        outer = self.scope.grid
        if outer is None or not all(axis.single_valued for axis in self.axes):
            return None
        axes, cells = list(outer.axes), outer.cells[self.parents[chosen]]
        for axis, column in zip(self.axes, self.codes, strict=True):
            codes, used = column[chosen], np.zeros(axis.width, np.bool_)
            used[codes] = True
            if 4 * np.count_nonzero(used) < axis.width:
                axis, codes = axis.only(used), used.cumsum()[codes] - 1
            axes.append(axis)
            cells = cells * (axis.width + 1) + codes
        return Grid(outer.bits, tuple(axes), cells)


def split(scope: Scope, *axes: Axis, fused: Wanted | None = None, values: bool = False) -> Split:
    """Count the documents of each cell, or with `values` its values, repeats included.

    If the same pass can do it, each cell is also summed up as `fused` asks.
    """
    if scope.grid and (not values or all(axis.single_valued for axis in axes)):
        tally = None
        if fused and scope.shard.is_stored(fused.source):
            tally = scope.tally(axes, scope.measure(fused.source, extremes=fused.extremes))
        if tally := tally or scope.tally(axes):
            return _from_table(scope, scope.grid, axes, tally, fused)
    scope.shard.note(LISTED)
    listing = _list(scope, axes, repeats=values)
    parents, *codes = listing.columns
    counts = grouped.totals(
        joined(listing.places), None if values else scope.weights(listing.rows), len(parents)
    )
    found = Split(scope, axes, parents, codes, counts)
    found.listing = listing
    return found


def _from_table(scope: Scope, grid: Grid, axes: Sequence[Axis], tally: Tally, fused: Wanted | None) -> Split:
    table = tally.counts.reshape(-1, *(axis.width + 1 for axis in axes))
    in_buckets = (table[grid.cells] if grid.axes else table)[(slice(None), *[slice(-1)] * len(axes))]
    if in_buckets.shape[:-1] == (1,):  # NumPy searches a flat array several times faster.
        codes = (in_buckets[0] != 0).nonzero()
        parents, counts = np.zeros(len(codes[0]), np.int64), in_buckets[0][codes]
    else:
        places = in_buckets.nonzero()
        parents, codes, counts = places[0], places[1:], in_buckets[places]
    return Split(
        scope, axes, parents, codes, counts, (fused, tally.summary) if fused and tally.summary else None
    )


def _list(scope: Scope, axes: Sequence[Axis], *, repeats: bool) -> Listing:
    parts = []
    for leaf, (rows, groups) in enumerate(scope.members):
        columns: list[Array] = [rows, groups]
        for axis in axes:
            owners, codes = _codes_of(columns[0], axis.lookups[leaf], axis.width, repeats)
            columns = [*(columns if owners is None else (column[owners] for column in columns)), codes]
        parts.append(columns)
    groups, *codes_by_axis = (joined([part[index] for part in parts]) for index in range(1, len(axes) + 2))
    cells, places = grouped.combinations(groups, scope.size, codes_by_axis, [axis.width for axis in axes])
    rows_by_leaf = [part[0] for part in parts]
    return Listing(cells, rows_by_leaf, grouped.cut(places, list(map(len, rows_by_leaf))))


def _codes_of(rows: I32, lookup: Lookup, width: int, repeats: bool) -> tuple[Array | None, Array]:
    """Each code of `rows` beside its row's position. The positions are None if every row has one code."""
    owners, ordinals = entries(lookup.column, rows)
    codes = lookup.table.take(ordinals)
    kept = codes < width
    if owners is None:
        return (None, codes) if kept.all() else (kept.nonzero()[0], codes[kept])
    owners, codes = owners[kept], codes[kept]
    if repeats:
        return owners, codes
    pairs = owners * width + codes
    first = changes(pairs) if lookup.ascending else np.unique(pairs, return_index=True)[1]
    return owners[first], codes[first]
