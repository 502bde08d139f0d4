"""Aggregators that keep a sample of the documents."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.axes import Axis, seek
from esplan.executor.aggregations.base import Piece, Reduction, runs
from esplan.executor.aggregations.kinds.filters import SingleBucketAggregator
from esplan.executor.aggregations.limits import announce
from esplan.executor.aggregations.readings import entries
from esplan.executor.aggregations.scope import Scope, joined
from esplan.planner.aggregations import filters as nodes
from esplan.planner.aggregations.sources import Source
from esplan.runtime import bitsets
from esplan.runtime.arrays import I64
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.storage.terms import Terms


@runs(nodes.Sampler)
class SamplerAggregator(SingleBucketAggregator[nodes.Sampler]):
    def narrow(self, scope: Scope) -> Scope:
        node, members = self.node, scope.members
        groups = joined([part.groups for part in members])
        docs = joined(
            [part.rows + leaf.base for part, leaf in zip(members, scope.shard.searcher.leaves, strict=True)]
        )
        scores = joined(
            [scope.shard.scores(index, part.rows) for index, part in enumerate(members)], np.float32
        )
        announce(4 * len(docs))
        eligible = np.arange(len(docs))
        if node.source is not None:
            cells = grouped.renumber(_values(scope, node.source) * scope.size + groups, 2**62)[1]
            eligible = grouped.first_of_each(cells, [-scores, docs], node.max_docs_per_value)
        best = grouped.first_of_each(groups[eligible], [-scores[eligible], docs[eligible]], node.shard_size)
        kept = np.zeros(len(docs), np.bool_)
        kept[eligible[best]] = True
        by_leaf = grouped.cut(kept, [len(part.rows) for part in members])
        return scope.with_members([part.where(flags) for part, flags in zip(members, by_leaf, strict=True)])


def _values(scope: Scope, source: Source) -> I64:
    """A code for each member's one value."""
    axis, codes = scope.axis(source), []
    for part, lookup in zip(scope.members, axis.lookups, strict=True):
        ordinals = entries(lookup.column, part.rows).ordinals
        if len(ordinals) > len(part.rows):
            raise EsplanError("Sample diversifying key must be a single valued-field")
        codes.append(lookup.table[ordinals])
    found = joined(codes).astype(np.int64)
    return np.where(found < axis.width, found, _code_of_none(axis))


def _code_of_none(axis: Axis) -> int:
    """Lucene takes a missing value for 0, which among terms is the ordinal of the first."""
    code, exists = (0, True) if isinstance(axis.keys, Terms) else seek(axis.keys, 0)
    return code if exists else axis.width


@runs(nodes.RandomSampler)
class RandomSamplerAggregator(SingleBucketAggregator[nodes.RandomSampler]):
    def narrow(self, scope: Scope) -> Scope:
        node, searcher = self.node, scope.shard.searcher
        if node.probability == 1:
            return scope
        shard_seed = searcher.shard if node.shard_seed is None else node.shard_seed
        random, samples = np.random.default_rng([node.seed % 2**32, shard_seed % 2**32]), []
        for leaf, bits in zip(searcher.leaves, scope.bits, strict=True):
            announce(leaf.segment.row_count // 4)
            samples.append(
                bits
                & bitsets.from_flags(random.random(leaf.segment.row_count, np.float32) < node.probability)
            )
        return scope.within(samples)

    def complete(self, results: list[Json], pieces: Sequence[Piece], reduction: Reduction) -> None:
        for result in results:
            result |= {"seed": self.node.seed, "probability": self.node.probability}
        sampled = replace(reduction, sampling=self.node.probability)
        super().complete(results, pieces, sampled)
        reduction.buckets = sampled.buckets
