"""Aggregators that move to related documents: nested objects, their holders, children and parents."""

from __future__ import annotations

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.base import runs
from esplan.executor.aggregations.kinds.filters import SingleBucketAggregator, matching
from esplan.executor.aggregations.limits import announce
from esplan.executor.aggregations.scope import Members, Scope, joined
from esplan.executor.nesting import children_of, parents_of
from esplan.executor.operators.joins import join_keys
from esplan.planner.aggregations import filters as nodes
from esplan.runtime import bitsets
from esplan.runtime.arrays import I64, Array
from esplan.runtime.ragged import spans


def _nothing(scope: Scope) -> Scope:
    return scope.within([np.zeros_like(bits) for bits in scope.bits])


def _distinct(numbers: Array, groups: I64, bound: int, size: int) -> tuple[I64, I64]:
    """The distinct pairs, by number."""
    pairs = grouped.renumber(numbers.astype(np.int64) * size + groups, bound * size)[0]
    return np.divmod(pairs, max(size, 1))


@runs(nodes.Nested)
class NestedAggregator(SingleBucketAggregator[nodes.Nested]):
    def narrow(self, scope: Scope) -> Scope:
        if (path := self.node.path) is None:
            return _nothing(scope)
        members = []
        for leaf, (rows, groups) in zip(scope.shard.searcher.leaves, scope.members, strict=True):
            objects, holders = children_of(leaf.segment, rows, self.node.outer, path)
            members.append(Members(objects, groups[holders]))
        return scope.with_members(members)


@runs(nodes.ReverseNested)
class ReverseNestedAggregator(SingleBucketAggregator[nodes.ReverseNested]):
    def narrow(self, scope: Scope) -> Scope:
        if not self.node.known:
            return _nothing(scope)
        members = []
        for leaf, (rows, groups) in zip(scope.shard.searcher.leaves, scope.members, strict=True):
            holders = parents_of(leaf.segment, rows, self.node.path) if len(rows) else rows
            distinct, own_groups = _distinct(holders, groups, leaf.segment.row_count, scope.size)
            members.append(Members(distinct.astype(np.int32), own_groups))
        return scope.with_members(members)


@runs(nodes.Joined)
class JoinAggregator(SingleBucketAggregator[nodes.Joined]):
    def narrow(self, scope: Scope) -> Scope:
        node, searcher = self.node, scope.shard.searcher
        if node.key is None:
            return _nothing(scope)
        origins = scope.within(matching(scope, node.origin)).members
        keys = joined(
            [
                join_keys(searcher, node.key, leaf, part.rows)
                for leaf, part in zip(searcher.leaves, origins, strict=True)
            ]
        )
        groups = joined([part.groups for part in origins])
        keys, groups = _distinct(keys[keys >= 0], groups[keys >= 0], int(keys.max(initial=0)) + 1, scope.size)
        plan, members = searcher.plan(node.target, scores=False), []
        for leaf in searcher.leaves:
            rows = bitsets.to_docs(searcher.matching(plan, leaf))
            wanted = join_keys(searcher, node.key, leaf, rows)
            firsts = keys.searchsorted(wanted)
            counts = keys.searchsorted(wanted, "right") - firsts
            announce(int(counts.sum()))
            members.append(Members(rows.repeat(counts), groups[spans(firsts, counts)]))
        return scope.with_members(members)
