"""The queries of a compiled request, and the phases that run them."""

from collections.abc import Iterator
from typing import NamedTuple

from esplan.grammar.request import TRACK_NO_HITS
from esplan.grammar.retrievers import KINDS
from esplan.planner.outline.plan import Phase
from esplan.planner.request import CompiledSearch
from esplan.planner.rescore import QueryRescore, Rescorers
from esplan.planner.retrievers import RetrieverPlan
from esplan.planner.sort import ByField
from esplan.planner.strategy import Strategy, choose_strategy
from esplan.planner.tree import MatchNone, Query
from esplan.runtime.pages import count


class Part(NamedTuple):
    name: str
    query: Query
    scored: bool
    strategy: Strategy | None = None
    """For a query that collects hits."""
    count_up_to: int = TRACK_NO_HITS


def parts_of(search: CompiledSearch, prefix: str = "") -> Iterator[Part]:
    if search.retriever:
        for name, plan in retrievers_of(search.retriever):
            if plan.search:
                yield from parts_of(plan.search, f"{name}.")
            yield from _rescorers(plan.rescorers, f"{name}.")
    elif not (search.knn and isinstance(search.query, MatchNone)):
        strategy = choose_strategy(search.sort, search.hits_wanted)
        yield Part(f"{prefix}query", search.query, search.needs_scores, strategy, search.count_up_to)
    for number, section in enumerate(search.knn):
        yield Part(prefix.removesuffix(".") or f"knn[{number}]", section.query, True)
    if search.post_filter:
        yield Part(f"{prefix}post_filter", search.post_filter, False)
    yield from _rescorers(search.rescorers, prefix)


def retrievers_of(plan: RetrieverPlan, prefix: str = "") -> Iterator[tuple[str, RetrieverPlan]]:
    """Each after its children, with a name such as `rrf[1].knn`."""
    name = prefix + next(kind for kind, model in KINDS.items() if isinstance(plan.model, model))
    for number, child in enumerate(plan.children):
        yield from retrievers_of(child, f"{name}[{number}]." if len(plan.children) > 1 else f"{name}.")
    yield name, plan


def phases_of(search: CompiledSearch, shards: int, *, dfs: bool) -> Iterator[Phase]:
    if search.retriever:
        for name, plan in retrievers_of(search.retriever):
            work = (
                "ranks what its children found, and keeps"
                if plan.children
                else "is a search of its own, and hands on"
            )
            yield Phase("retrieve", f"{name} {work} at most {plan.window}")
    elif search.knn:
        yield Phase("dfs", "each shard offers its nearest vectors, and the nearest of all are chosen")
    elif shards > 1 and dfs:
        yield Phase("dfs", "the shards' term statistics are summed, so that all score alike")
    elif shards > 1 and search.sort and isinstance(search.sort[0], ByField):
        yield Phase("can-match", "shards whose terms and bounds rule out a match are skipped")
    yield Phase("query", f"{'the' if shards == 1 else 'each'} shard {_and(list(_shard_work(search)))}")
    if shards > 1 or search.aggregations:
        merged = ["hits"] * bool(search.size) + ["aggregations"] * bool(search.aggregations) or ["counts"]
        yield Phase("reduce", f"the {_and(merged)} of {count(shards, 'shard')} are made final")
    if search.size:
        skipped = f", after skipping {search.start:,}" if search.start else ""
        yield Phase("fetch", f"at most {count(search.size, 'hit')} to load{skipped}")


def _shard_work(search: CompiledSearch) -> Iterator[str]:
    if search.hits_wanted:
        yield f"finds its {'first' if search.sort else 'best'} {search.hits_wanted:,}"
    if search.count_up_to > 0:
        yield (
            "counts every match"
            if search.count_up_to >= 2**31 - 1
            else f"counts matches up to {search.count_up_to:,}"
        )
    extras = {"aggregates": search.aggregations, "collapses": search.collapse, "rescores": search.rescorers}
    yield from (work for work, wanted in (extras | {"suggests": search.suggest}).items() if wanted)


def _and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]])) or "has nothing to do"


def _rescorers(rescorers: Rescorers, prefix: str) -> Iterator[Part]:
    for number, rescorer in enumerate(rescorers):
        if isinstance(rescorer, QueryRescore):
            yield Part(f"{prefix}rescore[{number}]", rescorer.query, True)
