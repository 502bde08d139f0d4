"""What aggregators with many buckets share: a shard's buckets, and their merging, order and JSON."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.axes import Axis, subset, take, unite
from esplan.executor.aggregations.base import Aggregator, Piece, Reduction, aggregator, attach, sub_values
from esplan.executor.aggregations.pipelines import run_pipelines
from esplan.executor.aggregations.printing import keyed_buckets
from esplan.executor.aggregations.readings import Keys
from esplan.executor.aggregations.scope import Scope, joined
from esplan.executor.aggregations.splitting import Split, split
from esplan.planner.aggregations.paths import Order, Path, Step
from esplan.planner.aggregations.sources import Format
from esplan.planner.aggregations.tree import Aggregation, MultiBucket
from esplan.runtime.arrays import F64, I64, Array
from esplan.runtime.json import Json

M = TypeVar("M", bound=MultiBucket)

_NOTHING = np.empty(0, np.int64)


class Buckets(NamedTuple):
    """One shard's buckets, by parent and then by key. A bucket's key on axis a is `keys[a][codes[a]]`.

    The code `len(keys[a])` is the key of documents without a value. `subs` has what each sub-aggregation
    collected, with a group for each bucket, and `extra` whatever else the aggregator needs.
    """

    parents: I64
    codes: Sequence[I64]
    keys: Sequence[Keys]
    counts: I64
    subs: Sequence[Any] = ()
    extra: Any = None

    @classmethod
    def of(cls, found: Split) -> Buckets:
        return cls(found.parents, found.codes, [axis.keys for axis in found.axes], found.counts)

    def numbers(self) -> Array:
        """Each bucket's key, where there is one axis and it has numbers."""
        return np.asarray(self.keys[0])[self.codes[0]]

    def where(self, kept: Array) -> Buckets:
        return Buckets(
            self.parents[kept], [codes[kept] for codes in self.codes], self.keys, self.counts[kept]
        )


class Merged(NamedTuple):
    """The buckets of all shards. Each piece's targets say which of them its own buckets became."""

    buckets: Buckets
    pieces: list[Piece]

    def positions(self, chosen: I64) -> I64:
        """Where each bucket stands among the `chosen`, or -1."""
        positions = np.full(len(self.buckets.counts), -1)
        positions[chosen] = np.arange(len(chosen))
        return positions

    def subs(self, positions: I64 | None = None) -> list[Piece]:
        """What the sub-aggregations collected, aimed at the buckets or else at their `positions`."""
        if positions is None:
            return [Piece(part.subs, targets) for part, targets in self.pieces]
        moved = np.append(positions, -1)
        return [Piece(part.subs, moved[targets]) for part, targets in self.pieces]


def merge(pieces: Sequence[Piece], size: int, axis_count: int = 1) -> Merged:
    """Buckets with the same target and the same keys become one."""
    pieces = [piece for piece in pieces if len(piece.part.counts)]
    if not pieces:
        return Merged(Buckets(_NOTHING, [_NOTHING] * axis_count, [_NOTHING] * axis_count, _NOTHING), [])
    if len(pieces) == 1 and len(pieces[0].targets) == size == 1 and pieces[0].targets[0] == 0:
        only = pieces[0].part
        return Merged(only, [Piece(only, np.arange(len(only.counts)))])
    parents = joined([targets[part.parents] for part, targets in pieces])
    kept = (parents >= 0).nonzero()[0]
    keys, codes = zip(
        *(_shared_codes([part for part, _ in pieces], axis) for axis in range(axis_count)), strict=True
    )
    widths = [len(each) + 1 for each in keys]
    (merged_parents, *merged_codes), places = grouped.combinations(
        parents[kept], size, [each[kept] for each in codes], widths
    )
    counts = grouped.totals(places, joined([part.counts for part, _ in pieces])[kept], len(merged_parents))
    targets = np.full(len(parents), -1)
    targets[kept] = places
    by_piece = grouped.cut(targets, [len(part.counts) for part, _ in pieces])
    return Merged(
        Buckets(merged_parents, merged_codes, keys, counts),
        [Piece(piece.part, each) for piece, each in zip(pieces, by_piece, strict=True)],
    )


def _shared_codes(parts: Sequence[Buckets], axis: int) -> tuple[Keys, I64]:
    """The keys that any of `parts` uses on an axis, and the codes of all their buckets among those."""
    if all(part.keys[axis] is parts[0].keys[axis] for part in parts):
        return parts[0].keys[axis], joined([part.codes[axis] for part in parts])
    used = [grouped.renumber(part.codes[axis], len(part.keys[axis]) + 1) for part in parts]
    own_keys = [
        subset(part.keys[axis], codes[codes < len(part.keys[axis])])
        for part, (codes, _) in zip(parts, used, strict=True)
    ]
    keys, tables = unite(own_keys)
    return keys, joined(
        [np.append(table, len(keys))[places] for table, (_, places) in zip(tables, used, strict=True)]
    )


class BucketAggregator(Aggregator[M]):
    def split(self, scope: Scope, *axes: Axis) -> Split:
        wanted = [sub.wanted for sub in self.subs if sub.wanted]
        fused = next((each for each in reversed(wanted) if each.covers(wanted[0]) and each.extremes), None)
        found = split(scope, *axes, fused=fused or next(iter(wanted), None))
        if timing := scope.shard.timing:
            timing.debug["total_buckets"] = timing.debug.get("total_buckets", 0) + len(found.counts)
        return found

    def descend(self, found: Split, chosen: I64 | None = None, extra: Any = None) -> Buckets:
        """The cells at the ascending `chosen`, or else all, with their sub-aggregations."""
        buckets = Buckets.of(found) if chosen is None else Buckets.of(found).where(chosen)
        if not self.subs:
            return buckets._replace(extra=extra) if extra is not None else buckets
        scope = found.select(np.arange(len(found.counts)) if chosen is None else chosen)
        return buckets._replace(subs=[sub.run(scope) for sub in self.subs], extra=extra)

    def sort_columns(
        self, order: Sequence[Order], buckets: Buckets, value_at: Callable[[Path], F64]
    ) -> list[Array]:
        """Ascending arrays to sort by. `value_at` gives every bucket's number at a path."""
        columns: list[Array] = []
        for each in order:
            by_key = each.path.output == "_key"
            if by_key and not each.descending:
                break  # They are in that order already.
            if by_key:
                column: Array = np.arange(len(buckets.counts))
            else:
                column = value_at(each.path) if each.path.steps else buckets.counts
            columns.append(-column if each.descending else column)
        return columns

    def values_in(self, scope: Scope, path: Path) -> F64:
        """Run only the sub-aggregations on `path`."""
        sub = aggregator(_along(self.node, path.steps))
        return sub.sort_values([Piece(sub.run(scope), np.arange(scope.size))], scope.size, path)

    def ranked(self, merged: Merged, order: Sequence[Order], eligible: I64, limit: int) -> I64:
        """The first `limit` of each parent's `eligible` buckets."""
        buckets = merged.buckets
        columns = self.sort_columns(
            order, buckets, lambda path: sub_values(self.subs, merged.subs(), len(buckets.counts), path)
        )
        return eligible[
            grouped.first_of_each(buckets.parents[eligible], [column[eligible] for column in columns], limit)
        ]

    def finish(
        self, buckets: list[Json], parents: I64, size: int, subs: Sequence[Piece], reduction: Reduction
    ) -> list[Any]:
        """For each parent, its `buckets` as the result holds them, with sub-aggregations and pipelines."""
        attach(self.subs, buckets, subs, reduction)
        lists = grouped.partition(buckets, parents, size)
        if self.node.pipelines:
            lists = [run_pipelines(self.node.pipelines, each) for each in lists]
        if self.node.keyed:
            return [{self.label(bucket): bucket for bucket in each} for each in lists]
        return lists

    def finish_chosen(
        self, buckets: list[Json], merged: Merged, chosen: I64, size: int, reduction: Reduction
    ) -> list[Any]:
        """`finish`, where the buckets are the `chosen` ones of `merged`."""
        subs = merged.subs(merged.positions(chosen)) if self.subs else []
        return self.finish(buckets, merged.buckets.parents[chosen], size, subs, reduction)

    def label(self, bucket: Json) -> str:
        """A bucket's name in a keyed result, which takes the place of its key."""
        return str(bucket.pop("key"))


def _along(parent: Aggregation, steps: Sequence[Step]) -> Aggregation:
    node = next(sub for sub in parent.subs if sub.name == steps[0].name)
    return replace(node, subs=(_along(node, steps[1:]),) if steps[1:] else ()) if node.subs else node


def chosen_buckets(merged: Merged, chosen: I64, format: Format, reduction: Reduction) -> list[Json]:
    reduction.make_room(len(chosen))
    buckets = merged.buckets
    return keyed_buckets(
        take(buckets.keys[0], buckets.codes[0][chosen]), reduction.scaled(buckets.counts[chosen]), format
    )
