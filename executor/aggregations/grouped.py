"""Arithmetic on arrays whose entries each belong to one of `size` numbered groups."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from esplan.runtime.arrays import F64, I64, Array
from esplan.runtime.ragged import changes, stable_order

_SAMPLE_STRIDE = 24
_DENSE_SLACK = 4  # Counting by position beats sorting until the table is this many times the entries.


class Summary(NamedTuple):
    """Each group's values: how many there are, their sum and their extremes, which start infinite."""

    count: I64  # type: ignore[assignment]
    sum: F64
    min: F64
    max: F64

    @classmethod
    def of(cls, groups: Array, values: F64, size: int) -> "Summary":
        return cls(
            np.bincount(groups, minlength=size),
            sums(groups, values, size),
            least(groups, values, size),
            greatest(groups, values, size),
        )

    def take(self, groups: Array) -> "Summary":
        return Summary(self.count[groups], self.sum[groups], self.min[groups], self.max[groups])


def totals(groups: Array, counts: Array | None, size: int) -> I64:
    """Each group's sum of whole numbers, or without `counts` how many entries it has."""
    if size == 1:
        return np.array([len(groups) if counts is None else counts.sum()], np.int64)
    return np.bincount(groups, counts, size).astype(np.int64, copy=False)


def sums(groups: Array, values: F64, size: int) -> F64:
    """Each group's sum, at least as accurate as Kahan's.

    Adding and taking away a power of two above the group's magnitude leaves the leading bits of each
    value. Those add up without rounding, and what remains is too small for its rounding to matter.
    """
    if len(groups) <= 2 * size and np.bincount(groups).max(initial=0) <= 2:
        return np.bincount(groups, values, size).astype(np.float64, copy=False)
    magnitude = np.bincount(groups, np.abs(values), size)
    pivots = np.ldexp(4.0, np.frexp(magnitude)[1])[groups]
    leading = (values + pivots) - pivots
    total: Array = np.bincount(groups, leading, size) + np.bincount(groups, values - leading, size)
    if not np.isfinite(total).all():
        total = np.where(np.isfinite(total), total, np.bincount(groups, values, size))
    return total.astype(np.float64, copy=False)


def least(groups: Array, values: Array, size: int) -> F64:
    found = np.full(size, np.inf)
    np.minimum.at(found, groups, values)
    return found


def greatest(groups: Array, values: Array, size: int) -> F64:
    found = np.full(size, -np.inf)
    np.maximum.at(found, groups, values)
    return found


def renumber(numbers: Array, bound: int) -> tuple[I64, I64]:
    """The distinct ones among `numbers`, which lie in [0, bound), and each number's place among those."""
    if bound <= _DENSE_SLACK * len(numbers) + 1024:
        used = np.zeros(bound, np.bool_)
        used[numbers] = True
        return used.nonzero()[0], (used.cumsum() - 1).take(numbers)
    order = stable_order(numbers) if bound < 2**31 else numbers.argsort()
    ascending, places = numbers.take(order), np.empty(len(numbers), np.int64)
    first = changes(ascending)
    places[order] = first.cumsum() - 1
    return ascending[first].astype(np.int64), places


def combinations(
    groups: Array, size: int, codes: Sequence[Array], widths: Sequence[int]
) -> tuple[list[I64], I64]:
    """The distinct (group, code, ...) tuples in order, as columns, and each entry's place among them."""
    columns: list[I64] = []
    places = groups.astype(np.int64, copy=False)
    for column, width in zip(codes, widths, strict=True):
        cells, places = renumber(places * width + column, size * width)
        outer, inner = np.divmod(cells, max(width, 1))
        columns = [*([earlier[outer] for earlier in columns] or [outer]), inner]
        size = len(cells)
    return columns, places


def ranks(groups: Array) -> I64:
    """Each entry's position in its run of equal groups."""
    positions = np.arange(len(groups))
    return positions - np.maximum.accumulate(positions * changes(groups))


def first_of_each(groups: Array, columns: Sequence[Array], limit: int) -> I64:
    """The `limit` least entries of each group, group by group and in order.

    The first of `columns` matters most, NaN comes last, and ties keep their order.
    """
    if len(groups) > _SAMPLE_STRIDE**3 and limit:
        candidates = _beating_a_sample(groups, columns, limit)
    elif len(groups) > 2 * limit + 32 and limit and columns and not (groups != groups[0]).any():
        candidates = (~(columns[0] > np.partition(columns[0], limit - 1)[limit - 1])).nonzero()[0]
    else:
        return _sorted_firsts(groups, columns, limit)
    return candidates[_sorted_firsts(groups[candidates], [column[candidates] for column in columns], limit)]


def _sorted_firsts(groups: Array, columns: Sequence[Array], limit: int) -> I64:
    order = np.lexsort((*columns[::-1], groups))
    if len(order) and groups[order[0]] == groups[order[-1]]:
        return order[:limit]
    return order[ranks(groups[order]) < limit]


def _beating_a_sample(groups: Array, columns: Sequence[Array], limit: int) -> I64:
    """Entries among which the first of each group are: those not behind the last that a sample would keep."""
    sampled = slice(None, None, _SAMPLE_STRIDE)
    kept = first_of_each(groups[sampled], [column[sampled] for column in columns], limit) * _SAMPLE_STRIDE
    lasts = kept[ranks(groups[kept]) == limit - 1]
    bars = np.full(groups.max() + 1, -1)
    bars[groups[lasts]] = lasts
    ahead = np.arange(len(groups)) <= bars.take(groups)
    for column in reversed(columns):
        bar = column[bars].take(groups)
        ahead = ~(column > bar) & ((column != bar) | ahead)
    return (ahead | (bars < 0).take(groups)).nonzero()[0]


def starts(groups: Array, size: int) -> I64:
    """Where each group's run begins in the ascending `groups`, and where the last one ends."""
    return groups.searchsorted(np.arange(size + 1))


def partition(items: list[Any], groups: Array, size: int) -> list[list[Any]]:
    """A list for each group. `groups` ascend."""
    if size == 1:
        return [items]
    return [items[start:end] for start, end in pairwise(starts(groups, size).tolist())]


def cut(values: Array, lengths: Sequence[int]) -> list[Array]:
    """Consecutive slices."""
    ends = list(accumulate(lengths))
    return [values[end - length : end] for end, length in zip(ends, lengths, strict=True)]
