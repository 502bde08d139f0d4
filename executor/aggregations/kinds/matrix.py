"""matrix_stats: the moments of several fields, and how they vary together."""

from __future__ import annotations

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.base import Aggregator, Piece, Reduction, gather, runs
from esplan.executor.aggregations.limits import announce
from esplan.executor.aggregations.readings import Numbers
from esplan.executor.aggregations.scope import Scope, joined
from esplan.executor.aggregations.statistics import spelled
from esplan.planner.aggregations.metrics import MatrixStats
from esplan.runtime.arrays import F64, I32, I64
from esplan.runtime.hashes import java_string_hash
from esplan.runtime.json import Json

_POWERS = np.arange(5)


class Moments(NamedTuple):
    """By group and field. `powers` sums each power of the distance from the mean, and `products` its
    products with each field's. The power 0 is the count.
    """

    means: F64
    powers: F64
    products: F64


def _sums(groups: I64, table: F64, size: int) -> F64:
    """By group, for each of the table's other indices."""
    width = int(np.prod(table.shape[1:]))
    announce(table.size)
    cells = np.add.outer(groups * width, np.arange(width)).ravel()
    return grouped.sums(cells, table.ravel(), size * width).reshape(size, *table.shape[1:])


def _one_a_row(numbers: Numbers, rows: I32, mode: str) -> F64:
    """NaN for a row without a value."""
    owners, values = numbers.of(rows)
    starts = grouped.starts(owners, len(rows))
    counts, padded = np.diff(starts), np.append(values, np.nan)
    if mode in ("avg", "sum"):
        picked = grouped.sums(owners, values, len(rows)) / (counts if mode == "avg" else 1)
    elif mode == "median":
        picked = (padded[starts[:-1] + (counts - 1) // 2] + padded[starts[:-1] + counts // 2]) / 2
    else:
        picked = padded[starts[:-1] if mode == "min" else starts[1:] - 1]
    return np.where(counts > 0, picked, np.nan)


@runs(MatrixStats)
class MatrixStatsAggregator(Aggregator[MatrixStats]):
    def collect(self, scope: Scope) -> Moments:
        rows = [part.rows for part in scope.members]
        table = np.transpose(
            [
                joined(
                    [
                        _one_a_row(*each, self.node.mode)
                        for each in zip(scope.numbers(source), rows, strict=True)
                    ],
                    np.float64,
                )
                for source in self.node.sources
            ]
        )
        complete = ~np.isnan(table).any(axis=1)
        table, groups = table[complete], joined([part.groups for part in scope.members])[complete]
        announce(table.size * table.shape[1])
        means = (
            _sums(groups, table, scope.size)
            / np.maximum(grouped.totals(groups, None, scope.size), 1)[:, None]
        )
        distances = table - means[groups]
        return Moments(
            means,
            _sums(groups, distances[:, :, None] ** _POWERS, scope.size),
            _sums(groups, distances[:, :, None] * distances[:, None, :], scope.size),
        )

    def _merged(self, pieces: Sequence[Piece], size: int) -> Moments:
        """Each shard's sums are moved to the common mean by the binomial theorem."""
        width = len(self.node.fields)
        targets, means = gather(pieces, lambda part: part.means)
        powers = gather(pieces, lambda part: part.powers)[1].reshape(-1, width, len(_POWERS))
        products = gather(pieces, lambda part: part.products)[1].reshape(-1, width, width)
        means, counts = means.reshape(-1, width), powers[:, :, 0]
        common = _sums(targets, means * counts, size) / np.maximum(_sums(targets, counts, size), 1)
        shifts = means - common[targets]
        moved = [
            sum(comb(n, k) * powers[:, :, k] * shifts ** (n - k) for k in range(n + 1))
            for n in range(len(_POWERS))
        ]
        products = products + (counts * shifts)[:, :, None] * shifts[:, None, :]
        return Moments(common, _sums(targets, np.stack(moved, axis=2), size), _sums(targets, products, size))

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        return [self._result(*each, reduction) for each in zip(*self._merged(pieces, size), strict=True)]

    def _result(self, means: F64, powers: F64, products: F64, reduction: Reduction) -> Json:
        n, _, squares, cubes, fourths = powers.T
        count, fields = int(reduction.scaled(n)[0]), self.node.fields
        if not count:
            return {"doc_count": 0}
        numbers = {
            "mean": means,
            "variance": squares / (n - 1),
            "skewness": np.sqrt(n) * cubes / squares**1.5,
            "kurtosis": n * fourths / squares**2,
        }
        correlation = products / np.sqrt(np.outer(squares, squares))
        np.fill_diagonal(correlation, 1)
        tables = {"covariance": products / (n - 1), "correlation": correlation}
        described = [
            {
                "name": name,
                "count": count,
                **{key: spelled(float(values[index])) for key, values in numbers.items()},
                **{
                    key: dict(zip(fields, map(spelled, table[index].tolist()), strict=True))
                    for key, table in tables.items()
                },
            }
            for index, name in sorted(enumerate(fields), key=lambda each: _hash_order(each[1], len(fields)))
        ]
        return {
            "doc_count": count,
            "fields": described,
        }


def _hash_order(name: str, count: int) -> tuple[int, str]:
    """Elasticsearch lists the fields in the order of a HashMap."""
    code = java_string_hash(name) % 2**32
    return (code ^ code >> 16) % max(16, 1 << (count * 4 // 3 - 1).bit_length()), name
