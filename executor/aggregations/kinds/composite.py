"""The composite aggregation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.axes import Axis, seek, take
from esplan.executor.aggregations.base import Piece, Reduction, runs
from esplan.executor.aggregations.buckets import BucketAggregator, Buckets, merge
from esplan.executor.aggregations.keys import cell_name
from esplan.executor.aggregations.readings import Keys
from esplan.executor.aggregations.scope import Scope
from esplan.planner.aggregations.composite import Composite, KeyPart
from esplan.planner.aggregations.rounding import GeoCells
from esplan.planner.tree import Value
from esplan.runtime.arrays import I64, Array
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json


@runs(Composite)
class CompositeAggregator(BucketAggregator[Composite]):
    def collect(self, scope: Scope) -> Buckets:
        scope.shard.check_buckets(self.node.size)
        found = self.split(scope, *(_axis(scope, part) for part in self.node.parts))
        return self.descend(found, np.sort(self._page(Buckets.of(found), self.node.after)))

    def _page(self, buckets: Buckets, after: Sequence[Value | None] | None) -> I64:
        parts = self.node.parts
        columns = [
            _places(part, len(keys), codes)
            for part, keys, codes in zip(parts, buckets.keys, buckets.codes, strict=True)
        ]
        later = np.full(len(buckets.counts), after is None)
        for part, keys, column, value in reversed(
            list(zip(parts, buckets.keys, columns, after or (), strict=False))
        ):
            place = _place_of(part, keys, value)
            later = (column > place) | (column == place) & later
        eligible = later.nonzero()[0]
        in_order = not any(part.descending or part.missing_bucket for part in parts)
        columns = [] if in_order else [column[eligible] for column in columns]
        return eligible[grouped.first_of_each(buckets.parents[eligible], columns, self.node.size)]

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        parts = self.node.parts
        merged = merge(pieces, size, len(parts))
        chosen = self._page(merged.buckets, None)
        reduction.make_room(len(chosen))
        page, names = merged.buckets.where(chosen), [part.name for part in parts]
        columns = [
            _printed(part, keys, codes)
            for part, keys, codes in zip(parts, page.keys, page.codes, strict=True)
        ]
        keys = [dict(zip(names, key, strict=True)) for key in zip(*columns, strict=True)]
        buckets = [
            {"key": key, "doc_count": count}
            for key, count in zip(keys, reduction.scaled(page.counts).tolist(), strict=True)
        ]
        lists = self.finish_chosen(buckets, merged, chosen, size, reduction)
        return [
            {"after_key": dict(own[-1]), "buckets": each} if own else {"buckets": each}
            for own, each in zip(grouped.partition(keys, page.parents, size), lists, strict=True)
        ]


def _axis(scope: Scope, part: KeyPart) -> Axis:
    axis = scope.axis(part.source, part.steps)
    if not part.missing_bucket:
        return axis
    return scope.shard.remember(part.source, ("with none", part.steps), axis.with_bucket_for_none)


def _places(part: KeyPart, key_count: int, codes: Array) -> Array:
    """Numbers that ascend in the part's order."""
    places = -codes if part.descending else codes
    return np.where(codes == key_count, _missing_place(part), places) if part.missing_bucket else places


def _missing_place(part: KeyPart) -> float:
    return np.inf if part.missing_last else -np.inf


def _place_of(part: KeyPart, keys: Keys, value: Value | None) -> float:
    if value is None:
        return _missing_place(part)
    code, found = seek(keys, value)
    return (code if found else code - 0.5) * (-1 if part.descending else 1)


def _printed(part: KeyPart, keys: Keys, codes: I64) -> list[Any]:
    used, places = grouped.renumber(codes, len(keys) + 1)
    printed = [_print(part, key) for key in take(keys, used[used < len(keys)])]
    return list(map([*printed, None].__getitem__, places.tolist()))


def _print(part: KeyPart, key: Any) -> Any:
    if isinstance(part.steps, GeoCells):
        return cell_name(part.steps, key)
    codec = part.source.format.codec
    printed = codec.format(key)
    if part.source.format.pattern is not None and not _reads_back(codec, printed, key):
        pattern = part.source.format.pattern
        help = "the next page starts from the printed key, so the format must lose nothing of it"
        raise EsplanError(
            f"Format [{pattern}] created output it couldn't parse for value [{key}] [{printed}]", help=help
        )
    return printed


def _reads_back(codec: Any, printed: Any, key: Any) -> bool:
    try:
        return bool(codec.parse(printed) == key)
    except EsplanError:
        return False
