"""The best hit of each group of documents that share a value."""

from collections.abc import Sequence
from typing import Any

from esplan.executor.searcher import Searcher
from esplan.executor.sorting import After, Hit
from esplan.executor.top_hits import top_hits
from esplan.planner.physical import Operator
from esplan.planner.sort import Sort
from esplan.planner.tree import Bool, Exists, MatchAll, Query, ValueSet
from esplan.runtime.arrays import U64
from esplan.runtime.errors import EsplanError

OVERSAMPLE = 3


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
    while True:
        hits = top_hits(searcher, plan, sort, OVERSAMPLE * k, after=after, withins=withins).hits
        fresh = first_of_groups([_with_group(hit, searcher, field) for hit in hits])
        groups |= {hit.group: hit for hit in fresh}
        if len(groups) >= k or len(hits) < OVERSAMPLE * k:
            return list(groups.values())[:k]
        taken = searcher.plan(in_groups(field, [hit.group for hit in fresh]), scores=False)
        withins = [
            rows & ~searcher.matching(taken, leaf, rows)
            for leaf, rows in zip(searcher.leaves, withins, strict=True)
        ]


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


def _with_group(hit: Hit, searcher: Searcher, field: str) -> Hit:
    leaf, row = searcher.locate(hit.doc)
    column = searcher.column(leaf, field)
    values = column.values_of(row) if column else []
    if len(values) > 1:
        raise EsplanError(f"failed to extract doc:{row}, the grouping field must be single valued")
    return hit._replace(group=values[0] if values else None)
