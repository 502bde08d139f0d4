"""The best hit of each group of documents that share a value."""

from collections.abc import Sequence
from operator import xor
from typing import Any

import numpy as np

from esplan.executor.searcher import Searcher
from esplan.executor.sorting import After, Hit
from esplan.executor.top_hits import top_hits
from esplan.planner.physical import Operator
from esplan.planner.sort import Sort
from esplan.planner.tree import Bool, Exists, MatchAll, Query, ValueSet
from esplan.runtime.arrays import U64
from esplan.runtime.errors import EsplanError

OVERSAMPLE, MOST_SAMPLED = 3, 1000


def top_groups(
    searcher: Searcher,
    plan: Operator,
    sort: Sort,
    field: str,
    k: int,
    after: After | None,
    withins: Sequence[U64],
) -> list[Hit]:
    """Takes the top hits, then again without the groups that those brought, so each pass is a pruned one."""
    groups: dict[Any, Hit] = {}
    wanted = OVERSAMPLE * k
    while True:
        hits = top_hits(searcher, plan, sort, wanted, after=after, withins=withins).hits
        fresh = _firsts(hits, searcher, field)
        groups |= {hit.group: hit for hit in fresh}
        if len(groups) >= k or len(hits) < wanted:
            return list(groups.values())[:k]
        wanted = min(wanted * OVERSAMPLE, max(wanted, MOST_SAMPLED))  # The groups are larger than hoped.
        taken = searcher.plan(in_groups(field, [hit.group for hit in fresh]), scores=False)
        withins = list(map(xor, withins, searcher.all_matching(taken, withins)))


def first_of_groups(hits: Sequence[Hit]) -> list[Hit]:
    firsts: dict[Any, Hit] = {}
    for hit in hits:
        firsts.setdefault(hit.group, hit)
    return list(firsts.values())


def in_groups(field: str, groups: Sequence[Any]) -> Query:
    """The group None is the documents without a value."""
    values = ValueSet(field, tuple([group for group in groups if group is not None]))
    if None not in groups:
        return values
    return Bool(should=(values, Bool(filter=(MatchAll(),), must_not=(Exists(field),))))


def _firsts(hits: Sequence[Hit], searcher: Searcher, field: str) -> list[Hit]:
    """The first of `hits` in each group, with its group filled in."""
    groups: dict[int, Any] = {}
    for leaf, rows, places in searcher.by_leaf(np.array([hit.doc for hit in hits], np.int64)):
        if column := searcher.column(leaf, field):
            holders, ordinals = column.pairs(rows)
            if len(repeated := holders[1:][holders[1:] == holders[:-1]]):
                raise EsplanError(
                    f"failed to extract doc:{repeated[0]}, the grouping field must be single valued"
                )
            groups.update(
                zip(places[rows.searchsorted(holders)].tolist(), column.take(ordinals), strict=True)
            )
    firsts: dict[Any, Hit] = {}
    for place, hit in enumerate(hits):
        firsts.setdefault(groups.get(place), hit)
    return [hit._replace(group=group) for group, hit in firsts.items()]
