"""The first hits in a sort's order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from esplan.executor.sort_values import Figures, by_script, figures_of
from esplan.planner.sort import ByField, ByScore, ByScript, Sort, SortKey
from esplan.runtime import bitsets
from esplan.runtime.arrays import I32, U64, Array, frozen
from esplan.runtime.bitsets import has_bit
from esplan.runtime.kernel import kernel, launch
from esplan.runtime.patience import spend
from esplan.storage.snapshot import Leaf

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

_Read = Callable[[Figures, Array], Array]
_BY_SCORE: Sort = (ByScore(True),)
WALK_RATIO = 8  # Passing a row in value order is about this much cheaper than sorting a match.


class Hit(NamedTuple):
    place: int
    """Of its shard in the search."""
    doc: int
    score: Any = None
    values: tuple[Any, ...] = ()
    """One for each key of the sort, as a column holds them."""
    group: Any = None
    """Its value of the `collapse` field."""


class After(NamedTuple):
    """Hits must sort behind these values, or equal them and come after the document."""

    values: tuple[Any, ...]
    doc: int | None = None


def top_sorted(
    sort: Sort,
    searcher: Searcher,
    leaf: Leaf,
    rows: Array,
    scores: Array | None,
    k: int,
    after: After | None = None,
) -> list[Hit]:
    """The best `k` of `rows`, which ascend, in no order: `in_order` merges those of several leaves."""
    if not len(rows) or not k:
        return []
    spend(len(rows) * 12)
    keys = sort or _BY_SCORE
    figures = _figures(keys, searcher, leaf, rows, scores)

    def read(key: Figures, at: Array) -> Array:
        return key.of_rows(rows.take(at), None if scores is None else scores.take(at))

    at = np.arange(len(rows)) if after is None else _behind(after, keys, figures, read, rows + leaf.base)
    chosen = []
    for key, figure in zip(keys, figures, strict=True):
        if len(at) <= k:
            break
        ranks = _ranks(key, read(figure, at))
        cut = np.partition(ranks, k - 1)[k - 1]
        chosen.append(at[ranks < cut])
        at, k = at[ranks == cut], k - len(chosen[-1])
    at = np.concatenate([*chosen, at[:k]]) if chosen else at[:k]
    rows, scores = rows.take(at), None if scores is None else scores.take(at)
    columns = [figure.values(figure.of_rows(rows, scores)) for figure in figures] if sort else []
    values = zip(*columns, strict=True) if sort else repeat(())
    docs = (rows + leaf.base).tolist()
    return list(map(Hit, repeat(searcher.place), docs, repeat(None) if scores is None else scores, values))


def sort_ranks(sort: Sort, searcher: Searcher, leaf: Leaf, rows: Array, scores: Array | None) -> list[Array]:
    """For each key, a number for each of `rows` that is lower for the better row."""
    keys = sort or _BY_SCORE
    figures = _figures(keys, searcher, leaf, rows, scores)
    return [_ranks(key, figure.of_rows(rows, scores)) for key, figure in zip(keys, figures, strict=True)]


def _figures(keys: Sort, searcher: Searcher, leaf: Leaf, rows: Array, scores: Array | None) -> list[Figures]:
    return [
        by_script(key, searcher, leaf, rows, scores)
        if isinstance(key, ByScript)
        else figures_of(key, searcher, leaf, rows)
        for key in keys
    ]


def _ranks(key: SortKey, figures: Array) -> Array:
    """Lower for the better row."""
    if figures.dtype.kind == "f":
        return np.fmin(-figures if key.descending else figures, np.inf)  # NaN goes last.
    return ~figures if key.descending else figures


def _behind(after: After, keys: Sort, figures: list[Figures], read: _Read, docs: Array) -> Array:
    behind, tied = np.zeros(len(docs), np.bool_), np.arange(len(docs))
    for key, figure, value in zip(keys, figures, after.values, strict=True):
        found, bar = read(figure, tied), figure.of_value(value)
        behind[tied] = found < bar if key.descending else found > bar
        tied = tied[found == bar]
    if after.doc is not None:
        behind[tied] = docs[tied] > after.doc
    return np.flatnonzero(behind)


def in_order(sort: Sort, hits: Sequence[Hit]) -> list[Hit]:
    """By the sort, then by shard, then by document."""
    ordered = sorted(hits, key=lambda hit: (hit.place, hit.doc))
    if not sort:
        ordered.sort(key=lambda hit: float(hit.score), reverse=True)
    for at, key in reversed(list(enumerate(sort))):
        ordered.sort(key=_value_at(at, 1 if key.none_is_greatest else -1), reverse=key.descending)
    return ordered


def _value_at(at: int, rank_of_none: int) -> Callable[[Hit], tuple[int, Any]]:
    return lambda hit: (rank_of_none, 0) if hit.values[at] is None else (0, hit.values[at])


def shortlist(
    sort: Sort, searcher: Searcher, leaf: Leaf, matches: U64, count: int, k: int, after: After | None
) -> I32:
    """Rows among which the best `k` of the `count` matches are: few, if the field's index can skip."""
    key = sort[0]
    assert isinstance(key, ByField)
    if count > WALK_RATIO * k and count * count * WALK_RATIO > k * leaf.segment.row_count:
        field = searcher.mapping.field(key.field)
        column = searcher.column(leaf, field) if field and not field.runtime else None
        has_index = column and column.starts is None and column.rows_by_value is not None
        if has_index and field and field.nanos == (key.type == "date_nanos"):
            rows = _walk(key, column, matches, count, k, after, all_ties=len(sort) > 1)
            if rows is not None:
                return rows
    return bitsets.to_docs(matches)


def _walk(
    key: ByField, column: Any, matches: U64, count: int, k: int, after: After | None, all_ties: bool
) -> I32 | None:
    if (column.values.dtype.kind == "f") != (key.type in ("float", "double")):
        return None
    step, start, tied = (-1, len(column.values) - 1, -1) if key.descending else (1, 0, -1)
    if after:
        first, end = column.ordinal_range(after.values[0], after.values[0])
        start, tied = end - 1 if key.descending else first, first if first < end else -1
    rows = np.empty(count, np.int32)
    walk = launch(_walk_values, k * len(column.ords) // count)
    found, enough = walk(
        frozen(column.rows_by_value),
        frozen(column.before),
        frozen(matches),
        start,
        step,
        tied,
        k,
        all_ties,
        rows,
    )
    return np.sort(rows[:found], kind="stable") if enough else None


@kernel
def _walk_values(
    rows_by_value: I32,
    before: I32,
    matches: U64,
    ordinal: int,
    step: int,
    tied: int,
    k: int,
    all_ties: bool,
    rows: I32,
) -> tuple[int, bool]:
    """List matching rows value by value until there are `k`, not counting those of the ordinal `tied`."""
    found = 0
    while 0 <= ordinal < len(before) - 1 and k > 0:
        counts = int(ordinal != tied)
        for at in range(before[ordinal], before[ordinal + 1]):
            if has_bit(matches, int(rows_by_value[at])):
                rows[found] = rows_by_value[at]
                found, k = found + 1, k - counts
                if k == 0 and not all_ties:
                    break
        ordinal += step
    return found, k <= 0
