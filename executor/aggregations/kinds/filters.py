"""Aggregators whose buckets are sets of documents that a query, a relation or a ranking picks."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.base import Aggregator, Piece, Reduction, attach, gather, runs, sub_values
from esplan.executor.aggregations.buckets import BucketAggregator, Buckets, M, Merged, merge
from esplan.executor.aggregations.limits import BUCKET_ENTRIES, announce
from esplan.executor.aggregations.pipelines import run_pipelines
from esplan.executor.aggregations.scope import Scope
from esplan.planner.aggregations import filters as nodes
from esplan.planner.aggregations.paths import Path
from esplan.planner.aggregations.tree import SingleBucket
from esplan.planner.tree import MatchAll, Query
from esplan.runtime.arrays import F64, I64, U64
from esplan.runtime.json import Json
from esplan.runtime.patience import PYTHON_STEP, spend

S = TypeVar("S", bound=SingleBucket)


class Single(NamedTuple):
    counts: I64
    subs: list[Any]


class SingleBucketAggregator(Aggregator[S]):
    @abstractmethod
    def narrow(self, scope: Scope) -> Scope:
        """The documents of each group's one bucket."""

    def collect(self, scope: Scope) -> Single:
        inner = self.narrow(scope)
        return Single(inner.doc_counts(), [sub.run(inner) for sub in self.subs])

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        results = [{"doc_count": count} for count in reduction.scaled(_counts(pieces, size)).tolist()]
        self.complete(results, pieces, reduction)
        return results

    def complete(self, results: list[Json], pieces: Sequence[Piece], reduction: Reduction) -> None:
        attach(self.subs, results, _subs(pieces), reduction)
        run_pipelines(self.node.pipelines, results)

    def sort_values(self, pieces: Sequence[Piece], size: int, path: Path) -> F64:
        if len(path.steps) == 1:
            return _counts(pieces, size).astype(np.float64)
        return sub_values(self.subs, _subs(pieces), size, replace(path, steps=path.steps[1:]))


def _counts(pieces: Sequence[Piece], size: int) -> I64:
    return grouped.totals(*gather(pieces, lambda part: part.counts), size)


def _subs(pieces: Sequence[Piece]) -> list[Piece]:
    return [Piece(part.subs, targets) for part, targets in pieces]


def matching(scope: Scope, query: Query) -> list[U64]:
    """The rows of `scope` that match, in each leaf."""
    searcher = scope.shard.searcher
    plan = searcher.plan(query, scores=False)
    return searcher.all_matching(plan, scope.bits)


@runs(nodes.Filter)
class FilterAggregator(SingleBucketAggregator[nodes.Filter]):
    def narrow(self, scope: Scope) -> Scope:
        return scope.within(matching(scope, self.node.query))


@runs(nodes.Missing)
class MissingAggregator(SingleBucketAggregator[nodes.Missing]):
    def narrow(self, scope: Scope) -> Scope:
        source = self.node.source
        if source.missing is not None:
            return scope.within([np.zeros_like(bits) for bits in scope.bits])
        present = scope.shard.remember(
            source, "present", lambda: [each.present() for each in scope.columns(source)]
        )
        return scope.within([bits & ~held for bits, held in zip(scope.bits, present, strict=True)])


@runs(nodes.Global)
class GlobalAggregator(SingleBucketAggregator[nodes.Global]):
    def narrow(self, scope: Scope) -> Scope:
        searcher = scope.shard.searcher
        query = MatchAll() if searcher.alias_filter is None else searcher.alias_filter
        plan = searcher.plan(query, scores=False)
        bits = searcher.all_matching(plan)
        return Scope.of_bits(replace(scope.shard, query=query, matches=bits), bits)


class LayeredAggregator(BucketAggregator[M]):
    """For buckets that may share documents: a shard sends several lists of buckets that do not."""

    @abstractmethod
    def layers(self, scope: Scope) -> Iterator[Buckets]: ...

    def collect(self, scope: Scope) -> list[Buckets]:
        if not scope.size:
            return []
        scope.shard.check_buckets(self.node.fixed_buckets)
        layers = []
        for layer in self.layers(scope):
            scope.shard.add_layer()
            layers.append(layer)
            announce(len(layer.counts) * len(layers) * BUCKET_ENTRIES)
        return layers

    def layer(self, scope: Scope, key: int) -> Buckets:
        """Each group of `scope` as a bucket with the same key."""
        parents = np.arange(scope.size)
        subs = [sub.run(scope) for sub in self.subs]
        return Buckets(parents, [np.zeros_like(parents)], [np.array([key])], scope.doc_counts(), subs)

    def merge_layers(self, pieces: Sequence[Piece], size: int) -> tuple[Merged, I64]:
        """Also each bucket's key."""
        merged = merge([Piece(layer, targets) for layers, targets in pieces for layer in layers], size)
        return merged, merged.buckets.numbers()

    def reduce_fixed(
        self, heads: Sequence[Json], pieces: Sequence[Piece], size: int, reduction: Reduction
    ) -> list[Json]:
        """Every result has a bucket for each of `heads`, whose key is its position."""
        reduction.make_room(size * len(heads))
        merged, keys = self.merge_layers(pieces, size)
        positions = merged.buckets.parents * len(heads) + keys
        counts = reduction.scaled(grouped.totals(positions, merged.buckets.counts, size * len(heads)))
        buckets = [
            {**head, "doc_count": count} for head, count in zip([*heads] * size, counts.tolist(), strict=True)
        ]
        lists = self.finish(
            buckets, np.arange(size).repeat(len(heads)), size, merged.subs(positions), reduction
        )
        return [{"buckets": each} for each in lists]


@runs(nodes.Filters)
class FiltersAggregator(LayeredAggregator[nodes.Filters]):
    def layers(self, scope: Scope) -> Iterator[Buckets]:
        return (self.layer(scope.within(bits), key) for key, bits in enumerate(self._sets(scope)))

    def _sets(self, scope: Scope) -> Iterator[Sequence[U64]]:
        rest = scope.bits
        for query in self.node.queries:
            yield (found := matching(scope, query))
            if self.node.other is not None:
                rest = [left & ~taken for left, taken in zip(rest, found, strict=True)]
        if self.node.other is not None:
            yield rest

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        node = self.node
        keys = [*(node.keys or node.queries), *([] if node.other is None else [node.other])]
        return self.reduce_fixed([{"key": key} if node.keys else {} for key in keys], pieces, size, reduction)


@runs(nodes.AdjacencyMatrix)
class AdjacencyMatrixAggregator(LayeredAggregator[nodes.AdjacencyMatrix]):
    def _cells(self) -> list[tuple[str, tuple[int, ...]]]:
        """Each filter and each pair of them, in the order of their names."""
        filters = range(len(self.node.keys))
        cells = [*combinations(filters, 1), *combinations(filters, 2)]
        spend(len(cells) * 20 * PYTHON_STEP)
        return sorted(
            (self.node.separator.join(self.node.keys[index] for index in cell), cell) for cell in cells
        )

    def layers(self, scope: Scope) -> Iterator[Buckets]:
        sets = [matching(scope, query) for query in self.node.queries]
        for key, (_, cell) in enumerate(self._cells()):
            shared = [first & second for first, second in zip(sets[cell[0]], sets[cell[-1]], strict=True)]
            if any(bits.any() for bits in shared):
                yield self.layer(scope.within(shared), key)

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        (merged, keys), cells = self.merge_layers(pieces, size), self._cells()
        chosen = merged.buckets.counts.nonzero()[0]
        reduction.make_room(len(chosen))
        counts = reduction.scaled(merged.buckets.counts[chosen]).tolist()
        buckets = [
            {"key": cells[key][0], "doc_count": count}
            for key, count in zip(keys[chosen].tolist(), counts, strict=True)
        ]
        return [{"buckets": each} for each in self.finish_chosen(buckets, merged, chosen, size, reduction)]
