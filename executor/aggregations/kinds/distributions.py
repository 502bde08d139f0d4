"""Metrics over how often each value occurs. Counting by ordinal makes them exact."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from esplan.executor.aggregations import grouped, statistics
from esplan.executor.aggregations.axes import take
from esplan.executor.aggregations.base import Piece, Reduction, runs
from esplan.executor.aggregations.buckets import Buckets, merge
from esplan.executor.aggregations.kinds.summaries import MetricAggregator
from esplan.executor.aggregations.limits import announce
from esplan.executor.aggregations.scope import Scope
from esplan.executor.aggregations.splitting import split
from esplan.planner.aggregations import metrics as nodes
from esplan.runtime.arrays import F64, I64, Array
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.runtime.ragged import lengths_of, pack, spans
from esplan.storage.terms import Terms

V = TypeVar("V", bound=nodes.ValueMetric)


class Distribution:
    """Each group's distinct `values`, ascending, beside their `counts`."""

    def __init__(self, groups: I64, values: F64, counts: I64, size: int) -> None:
        self.groups, self.values, self.counts, self.size = groups, values, counts, size
        self._ends = counts.cumsum()
        before = np.append(0, self._ends)[grouped.starts(groups, size)]
        self._before, self.sizes = before[:-1], lengths_of(before)

    def nth(self, positions: Array) -> F64:
        """Each group's value at a position in sorted order, or the nearest. NaN where there are none."""
        if not len(self.values):
            return np.full(np.shape(positions), np.nan)
        wanted = self._before + np.minimum(np.maximum(positions, 0), self.sizes - 1)
        return np.where(
            self.sizes > 0, self.values.take(self._ends.searchsorted(wanted, "right"), mode="clip"), np.nan
        )

    def quantiles(self, shares: Sequence[float]) -> F64:
        """A row for each share, interpolated between the two nearest values."""
        positions = np.multiply.outer(shares, self.sizes - 1)
        below = np.floor(positions)
        low, high = self.nth(below), self.nth(below + 1)
        quantiles: F64 = low + (positions - below) * (high - low)
        return quantiles

    def count(self, marked: Array) -> I64:
        return grouped.totals(self.groups, self.counts * marked, self.size)

    def share_below(self, value: float) -> F64:
        """Each value spreads evenly to halfway to its neighbours. One at either end counts half."""
        below, reached = self.count(self.values < value), self.count(self.values <= value)
        nearest = reached - (2 * value < self.nth(reached - 1) + self.nth(reached))
        before, centre, after = (self.nth(nearest + step) for step in (-1, 0, 1))
        left = np.where(nearest > 0, centre - before, after - centre) / 2
        right = np.where(nearest < self.sizes - 1, after - centre, centre - before) / 2
        inside = nearest + (value - (centre - left)) / (left + right)
        return np.where((below == 0) | (reached == self.sizes), (below + reached) / 2, inside) / self.sizes


class CountingAggregator(MetricAggregator[V]):
    def collect(self, scope: Scope) -> Buckets:
        return Buckets.of(split(scope, scope.axis(self.node.source), values=True))

    def distribution(self, pieces: Sequence[Piece], size: int) -> Distribution:
        merged = merge(pieces, size).buckets
        values = merged.numbers().astype(np.float64)
        return Distribution(merged.parents, values, merged.counts, size)


@runs(nodes.Cardinality)
class CardinalityAggregator(CountingAggregator[nodes.Cardinality]):
    def collect(self, scope: Scope) -> Buckets:
        return Buckets.of(split(scope, scope.axis(self.node.source), values=bool(scope.shard.doc_counts)))

    def numbers(self, pieces: Sequence[Piece], size: int) -> statistics.Numbers:
        """No term equals a number, which another index may have in the same field."""
        terms = [piece for piece in pieces if isinstance(piece.part.keys[0], Terms)]
        numbers = [piece for piece in pieces if not isinstance(piece.part.keys[0], Terms)]
        counts = (
            lengths_of(grouped.starts(merge(each, size).buckets.parents, size))
            for each in (terms, numbers)
            if each
        )
        return {"value": sum(counts, np.zeros(size, np.int64))}

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        return [{"value": count} for count in self.numbers(pieces, size)["value"].tolist()]


@runs(nodes.Percentiles)
class PercentilesAggregator(CountingAggregator[nodes.Percentiles]):
    def collect(self, scope: Scope) -> Buckets:
        buckets = super().collect(scope)
        if self.node.digits is not None and (buckets.numbers() < 0).any():
            raise EsplanError(f"Negative values are not supported by HDR aggregation [{self.node.name}]")
        return buckets

    def numbers(self, pieces: Sequence[Piece], size: int) -> statistics.Numbers:
        return dict(zip(self.node.outputs, self._table(pieces, size), strict=False))

    def _table(self, pieces: Sequence[Piece], size: int) -> F64:
        """A row for each point."""
        found = self.distribution(pieces, size)
        points = self.node.points
        ranks = self.node.kind == "percentile_ranks"
        announce(len(points) * (size + len(found.values) * ranks))
        if self.node.digits is not None:
            return _hdr_table(found, points, self.node.digits, ranks)
        if ranks:
            return 100 * np.array([found.share_below(point) for point in points])
        return found.quantiles([point / 100 for point in points])

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        node = self.node
        rows = self._table(pieces, size).T.tolist()
        return [
            statistics.percentiles_result(node.points, row, node.source.format, node.keyed) for row in rows
        ]


def _hdr_table(found: Distribution, points: Sequence[float], digits: int, ranks: bool) -> F64:
    """An HDR histogram cuts each power of two into equal slots, and answers with a slot's last value."""
    slots = 2 ** math.ceil(math.log2(10**digits))

    def width(values: Array) -> Array:
        widths: Array = np.ldexp(1 / slots, np.frexp(values)[1] - 1)
        return widths

    def first(values: Array) -> Array:
        starts: Array = values - values % width(values)
        return starts

    if ranks:
        return np.array([100 * found.count(first(found.values) <= point) / found.sizes for point in points])
    percents = np.array(points)[:, None]
    values = found.nth(np.floor(percents / 100 * found.sizes + 0.5) - 1)
    finest = width(grouped.least(found.groups, np.where(found.values > 0, found.values, np.inf), found.size))
    return np.where((percents > 0) & (values > 0), first(values) + width(values) - finest, first(values))


@runs(nodes.MedianAbsoluteDeviation)
class MedianAbsoluteDeviationAggregator(CountingAggregator[nodes.MedianAbsoluteDeviation]):
    def numbers(self, pieces: Sequence[Piece], size: int) -> statistics.Numbers:
        found = self.distribution(pieces, size)
        deviations = np.abs(found.values - found.quantiles([0.5])[0][found.groups])
        order = np.lexsort((deviations, found.groups))
        spread = Distribution(found.groups, deviations[order], found.counts[order], size)
        return {"value": spread.quantiles([0.5])[0]}

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        return statistics.value_results(self.numbers(pieces, size)["value"].tolist(), self.node.source.format)


@runs(nodes.Boxplot)
class BoxplotAggregator(CountingAggregator[nodes.Boxplot]):
    def numbers(self, pieces: Sequence[Piece], size: int) -> statistics.Numbers:
        found = self.distribution(pieces, size)
        groups, values, (q1, q2, q3) = found.groups, found.values, found.quantiles([0.25, 0.5, 0.75])
        reach = 1.5 * (q3 - q1)
        return {
            "min": grouped.least(groups, values, size),
            "max": grouped.greatest(groups, values, size),
            "q1": q1,
            "q2": q2,
            "q3": q3,
            "lower": found.nth(found.count(values < (q1 - reach)[groups])),
            "upper": found.nth(found.count(values <= (q3 + reach)[groups]) - 1),
        }

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        rows = statistics.rows_of(self.numbers(pieces, size))
        return [statistics.shown(row, nodes.BOXPLOT, self.node.source.format) for row in rows]


@runs(nodes.StringStats)
class StringStatsAggregator(CountingAggregator[nodes.StringStats]):
    """Lengths and characters are in UTF-16, as Java's are."""

    def numbers(self, pieces: Sequence[Piece], size: int) -> statistics.Numbers:
        return self._measure(pieces, size)[0]

    def _measure(self, pieces: Sequence[Piece], size: int) -> tuple[statistics.Numbers, tuple[I64, I64, F64]]:
        """Also each group's characters, and their shares."""
        merged = merge(pieces, size).buckets
        groups, counts = merged.parents, merged.counts
        used, places = grouped.renumber(merged.codes[0], len(merged.keys[0]))
        spend(len(used) * PYTHON_STEP)
        blob, starts = pack(
            [term.decode(errors="replace").encode("utf-16-le") for term in take(merged.keys[0], used)]
        )
        lengths = lengths_of(starts)[places] // 2
        announce(int(lengths.sum()))
        units = blob.view("<u2")[spans(starts[places] // 2, lengths)]
        (owners, characters), cells = grouped.combinations(groups.repeat(lengths), size, [units], [1 << 16])
        count, total = grouped.totals(groups, counts, size), grouped.totals(groups, counts * lengths, size)
        shares = grouped.totals(cells, counts.repeat(lengths), len(owners)) / total[owners]
        numbers = {
            "count": count,
            "min_length": grouped.least(groups, lengths, size),
            "max_length": grouped.greatest(groups, lengths, size),
            "avg_length": total / count,
            "entropy": grouped.sums(owners, -shares * np.log2(shares), size),
        }
        return numbers, (owners, characters, shares)

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        numbers, (owners, characters, shares) = self._measure(pieces, size)
        results = statistics.rows_of(numbers | {"count": reduction.scaled(numbers["count"])})
        for result in results:
            result |= {
                name: int(result[name]) if result["count"] else None for name in ("min_length", "max_length")
            }
            result["avg_length"] = result["avg_length"] if result["count"] else None
        if self.node.show_distribution:
            order = np.lexsort((-shares, owners))
            texts = [chr(unit).encode(errors="replace").decode() for unit in characters[order].tolist()]
            pairs = grouped.partition(list(zip(texts, shares[order].tolist(), strict=True)), owners, size)
            for result, own in zip(results, pairs, strict=True):
                result["distribution"] = dict(own)
        return results
