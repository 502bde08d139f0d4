"""Aggregators that round addresses to networks, and points to cells."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.base import Piece, Reduction, runs
from esplan.executor.aggregations.buckets import BucketAggregator, Buckets, chosen_buckets, merge
from esplan.executor.aggregations.keys import cell_name, netmask
from esplan.executor.aggregations.scope import Scope
from esplan.planner.aggregations.histograms import GeoGrid, IpPrefix
from esplan.planner.aggregations.sources import Format
from esplan.runtime.arrays import I64
from esplan.runtime.json import Json


@runs(IpPrefix)
class IpPrefixAggregator(BucketAggregator[IpPrefix]):
    def collect(self, scope: Scope) -> Buckets:
        return self.descend(self.split(scope, scope.axis(self.node.source, self.node.steps)))

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        node, steps, merged = self.node, self.node.steps, merge(pieces, size)
        chosen = (merged.buckets.counts >= node.min_doc_count).nonzero()[0]
        buckets = chosen_buckets(merged, chosen, node.source.format, reduction)
        details: Json = {} if steps.ipv6 else {"netmask": ".".join(map(str, netmask(steps)[12:].tolist()))}
        details |= {"is_ipv6": steps.ipv6, "prefix_length": steps.prefix_length}
        for bucket in buckets:
            bucket |= details
            if node.append_prefix_length:
                bucket["key"] += f"/{steps.prefix_length}"
        return [{"buckets": each} for each in self.finish_chosen(buckets, merged, chosen, size, reduction)]


@runs(GeoGrid)
class GeoGridAggregator(BucketAggregator[GeoGrid]):
    def collect(self, scope: Scope) -> Buckets:
        found = self.split(scope, scope.axis(self.node.source, self.node.steps))
        return self.descend(found, np.sort(_fullest(Buckets.of(found), self.node.shard_size)))

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        merged = merge(pieces, size)
        chosen = _fullest(merged.buckets, self.node.size)
        buckets = chosen_buckets(merged, chosen, Format("long"), reduction)
        for bucket in buckets:
            bucket["key"] = cell_name(self.node.steps, bucket["key"])
        return [{"buckets": each} for each in self.finish_chosen(buckets, merged, chosen, size, reduction)]


def _fullest(buckets: Buckets, limit: int) -> I64:
    return grouped.first_of_each(buckets.parents, [-buckets.counts, -buckets.codes[0]], limit)
