"""The terms aggregation. The database picks the leading terms where it can, and else we do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from esplan.backends.sql.aggregations import Planned, buckets_of, coded, indexed, plan, plan_subs
from esplan.backends.sql.groupings import NO_JOINS, Group, Grouping, Reading, read
from esplan.backends.sql.hits import ordered
from esplan.executor.aggregations.base import Piece
from esplan.executor.aggregations.buckets import Buckets, Merged
from esplan.executor.aggregations.keys import key_filter_flags
from esplan.executor.aggregations.kinds.terms import UNBOUNDED, LeftOut, TermsAggregator
from esplan.planner.aggregations.paths import BY_COUNT
from esplan.planner.aggregations.terms import Terms


@plan.register
def _terms(node: Terms, outer: Grouping) -> Planned:
    reading = read(outer.target, node.source, node)
    terms = _TermsPlan(node, outer, reading)
    return Planned(terms.subs.node, terms.collect)


class _TermsPlan:
    def __init__(self, node: Terms, outer: Grouping, reading: Reading) -> None:
        self._node, self._type = node, reading.type
        self._by_metric = any(each.path.steps for each in node.order)
        own = [f"{reading.value} IS NOT NULL"], reading.joins, [reading.value]
        self._inner = outer.narrowed(node, *own)
        self._whole_table = None
        if node.thresholds.min_doc_count == 0:
            self._whole_table = replace(outer, conditions=(), joins=NO_JOINS, keys=()).narrowed(node, *own)
            self._whole_table.purpose += ": all terms"
        elif not (self._by_metric or node.key_filter or node.thresholds.shard_min_doc_count > 1):
            self._inner.cut = self._leading
        self.subs = plan_subs(node, self._inner)

    def _leading(self, sql: str) -> str:
        *parents, key = (f"key{place}" for place in range(len(self._inner.keys)))
        partition = f"PARTITION BY {', '.join(parents)} " if parents else ""
        order = ", ".join(
            ordered(key if each.path.output == "_key" else "doc_count", each.descending)
            for each in self._node.order
        )
        of_all = f"SUM(doc_count) OVER ({partition})"
        place = f"ROW_NUMBER() OVER ({partition}ORDER BY {order})"
        ranked = f"SELECT *, {of_all} AS of_all, {place} AS place FROM (\n{sql}\n) AS _groups"
        thresholds = self._node.thresholds
        # Terms past `size` only matter to the figures that say what was left out.
        is_plain = thresholds.min_doc_count == 1 and self._node.order[0] == BY_COUNT
        leading = f"place <= {thresholds.size if is_plain else thresholds.shard_size}"
        by_place = ", ".join([*parents, "place"])
        return f"SELECT * FROM (\n{ranked}\n) AS _ranked WHERE {leading} ORDER BY {by_place}"

    def collect(self, parents: Sequence[Group]) -> Buckets:
        node, inner, thresholds = self._node, self._inner, self._node.thresholds
        found = self._wanted(list(inner.rows))
        totals: Counter[Group] = Counter()
        for group in found:
            row = inner.rows[group]
            totals[group[:-1]] = int(row[-2]) if inner.cut else totals[group[:-1]] + row[0]
        found = [group for group in found if inner.rows[group][0] >= thresholds.shard_min_doc_count]
        if self._whole_table:
            found = self._with_absent(parents, found, self._whole_table)
        sent = buckets_of(inner, parents, self._first(parents, found), [self._type], self.subs)
        counted = np.bincount(sent.parents, sent.counts, len(parents)).astype(np.int64)
        others = np.array([totals[parent] for parent in parents], np.int64) - counted
        is_bounded = node.order[0] == BY_COUNT or node.order[0].path.output == "_key"
        full = np.bincount(sent.parents, minlength=len(parents)) >= thresholds.shard_size
        return sent._replace(extra=LeftOut(others, np.where(full & (not is_bounded), UNBOUNDED, 0)))

    def _wanted(self, groups: list[Group]) -> list[Group]:
        if self._node.key_filter is None:
            return groups
        keys, codes = coded([group[-1] for group in groups], self._type)
        return list(compress(groups, key_filter_flags(self._node.key_filter, keys)[codes]))

    def _with_absent(
        self, parents: Sequence[Group], found: list[Group], whole_table: Grouping
    ) -> list[Group]:
        """Empty buckets differ only by key, so no more than those at either end can be shown."""
        every = sorted(self._wanted(list(whole_table.rows)))
        sizes, groups = Counter(group[:-1] for group in found), set(found)
        for parent in parents:
            reach = self._node.thresholds.shard_size + sizes[parent]
            groups.update(parent + key for key in every[:reach] + every[-reach:])
        return list(groups)

    def _first(self, parents: Sequence[Group], found: list[Group]) -> list[Group]:
        """The `shard_size` groups of each parent that a shard would send."""
        if self._inner.cut:
            return found
        buckets, groups = indexed(
            self._inner, parents, found, [self._type], self.subs if self._by_metric else None
        )
        every = np.arange(len(groups))
        assert isinstance(self.subs.node, Terms)
        merged, limit = Merged(buckets, [Piece(buckets, every)]), self._node.thresholds.shard_size
        with np.errstate(all="ignore"):
            chosen = TermsAggregator(self.subs.node).ranked(merged, self._node.order, every, limit)
        return [groups[place] for place in chosen.tolist()]
