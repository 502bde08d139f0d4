"""Metrics that follow from counts, sums and extremes."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from esplan.executor.aggregations import grouped, statistics
from esplan.executor.aggregations.base import Aggregator, N, Piece, Reduction, gather, runs
from esplan.executor.aggregations.grouped import Summary
from esplan.executor.aggregations.readings import Measure, Numbers
from esplan.executor.aggregations.scope import Scope, Wanted, joined
from esplan.planner.aggregations import metrics as nodes
from esplan.planner.aggregations.paths import Path
from esplan.runtime.arrays import F64, I64, frozen
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.ragged import changes


class MetricAggregator(Aggregator[N]):
    @abstractmethod
    def numbers(self, pieces: Sequence[Piece], size: int) -> statistics.Numbers:
        """Each of the node's outputs, for every result."""

    def sort_values(self, pieces: Sequence[Piece], size: int, path: Path) -> F64:
        return self.numbers(pieces, size)[path.output].astype(np.float64)


def merged_summary(pieces: Sequence[Piece], size: int) -> Summary:
    """From parts that are summaries."""
    if len(pieces) == size == 1 and len(pieces[0].targets) == 1 and pieces[0].targets[0] == 0:
        only: Summary = pieces[0].part
        return only
    targets = joined([piece.targets for piece in pieces])
    kept = (targets >= 0).nonzero()[0]
    count, total, least, greatest = (
        joined([part[index] for part, _ in pieces], np.float64)[kept] for index in range(4)
    )
    targets = targets[kept]
    return Summary(
        grouped.totals(targets, count, size),
        grouped.sums(targets, total, size),
        grouped.least(targets, least, size),
        grouped.greatest(targets, greatest, size),
    )


@runs(nodes.Statistic)
class StatsAggregator(MetricAggregator[nodes.Statistic]):
    wanted: Wanted

    def __init__(self, node: nodes.Statistic) -> None:
        super().__init__(node)
        self.wanted = Wanted(node.source, extremes=node.kind not in ("sum", "avg"))

    def collect(self, scope: Scope) -> tuple[Summary, F64 | None]:
        summary = scope.summary(self.wanted)
        if self.node.kind != "extended_stats":
            return summary, None
        squares = [
            Numbers(column, frozen(values * values)) for column, values in scope.numbers(self.node.source)
        ]
        return summary, scope.summarise(Measure(squares, extremes=False)).sum

    def numbers(self, pieces: Sequence[Piece], size: int) -> statistics.Numbers:
        summary = merged_summary([Piece(part[0], targets) for part, targets in pieces], size)
        kind = self.node.kind
        if kind == "extended_stats":
            squares = grouped.sums(*gather(pieces, lambda part: part[1]), size)
            return statistics.spread_statistics(summary, squares, self.node.sigma)
        numbers = statistics.plain_statistics(summary)
        return {"value": numbers[kind]} if kind in numbers else numbers

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        numbers, format = self.numbers(pieces, size), self.node.source.format
        if "value" in numbers:
            values = numbers["value"] / reduction.sampling if self.node.kind == "sum" else numbers["value"]
            return statistics.value_results(values.tolist(), format)
        if reduction.sampling != 1:
            numbers |= {
                name: numbers[name] / reduction.sampling
                for name in ("sum", "sum_of_squares")
                if name in numbers
            }
            numbers["count"] = reduction.scaled(numbers["count"])
        return [statistics.stats_result(row, format) for row in statistics.rows_of(numbers)]


@runs(nodes.ValueCount)
class ValueCountAggregator(MetricAggregator[nodes.ValueCount]):
    def collect(self, scope: Scope) -> I64:
        source = self.node.source

        def make() -> list[Numbers]:
            spare = source.missing is not None
            return [
                Numbers(column, frozen(np.zeros(len(column.values) + spare)))
                for column in scope.columns(source)
            ]

        zeros = scope.shard.remember(source, "zeros", make)
        return scope.summarise(Measure(zeros, exact=True, extremes=False)).count

    def numbers(self, pieces: Sequence[Piece], size: int) -> statistics.Numbers:
        return {"value": grouped.totals(*gather(pieces, lambda part: part), size)}

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        return [{"value": count} for count in reduction.scaled(self.numbers(pieces, size)["value"]).tolist()]


@runs(nodes.WeightedAverage)
class WeightedAvgAggregator(MetricAggregator[nodes.WeightedAverage]):
    def collect(self, scope: Scope) -> tuple[F64, F64]:
        parts = []
        for (rows, groups), values, weights in zip(
            scope.members, scope.numbers(self.node.source), scope.numbers(self.node.weight), strict=True
        ):
            (owners, found), (weighted, given) = values.of(rows), weights.of(rows)
            if np.isin(weighted[~changes(weighted)], owners).any():
                reason = "Encountered more than one weight for a single document."
                raise EsplanError(
                    f"{reason} Use a script to combine multiple weights-per-doc into a single value."
                )
            by_member = np.zeros(len(rows))
            by_member[weighted] = given
            parts.append((groups[owners], found * by_member[owners], by_member[owners]))
        groups, products, totals = (joined([part[index] for part in parts]) for index in range(3))
        return grouped.sums(groups, products, scope.size), grouped.sums(groups, totals, scope.size)

    def numbers(self, pieces: Sequence[Piece], size: int) -> statistics.Numbers:
        products, weights = (grouped.sums(*gather(pieces, itemgetter(index)), size) for index in range(2))
        return {"value": products / weights}

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        return statistics.value_results(self.numbers(pieces, size)["value"].tolist(), self.node.source.format)
