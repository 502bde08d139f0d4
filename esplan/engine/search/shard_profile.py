"""One shard's part of a profile. Without `profile`, a stand-in that measures nothing takes its place."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from time import perf_counter_ns
from typing import Any

from esplan.executor.profile import QueryProfiler
from esplan.executor.searcher import Searcher
from esplan.executor.sorting import Hit
from esplan.executor.top_hits import top_hits
from esplan.planner.physical import Operator
from esplan.planner.request import CompiledSearch
from esplan.planner.strategy import choose_strategy, strategy_reason
from esplan.planner.tree import Query
from esplan.runtime.json import Json

_NOTHING = nullcontext()


class NoProfile:
    def planned(self, started: int, rewritten: int) -> None:
        pass

    def statistics(self) -> AbstractContextManager[Any]:
        return _NOTHING

    def neighbours(self, query: Query, searcher: Searcher) -> list[Hit]:
        """Run one `knn` section."""
        from esplan.executor.operators.knn import neighbours

        return neighbours(query, searcher)

    def querying(self, plan: Operator, compiled: CompiledSearch) -> AbstractContextManager[Any]:
        return _NOTHING

    def aggregating(self) -> AbstractContextManager[list[Json] | None]:
        return _NOTHING

    def fetching(self, count: int) -> AbstractContextManager[Any]:
        return _NOTHING

    def to_json(self) -> Json:
        return {}


NO_PROFILE = NoProfile()


class ShardProfile(NoProfile):
    def __init__(self, searcher: Searcher) -> None:
        self._searcher, self._parts = searcher, dict[str, Any](searches=[], aggregations=[])
        self._rewriting = self._lowering = self._aggregating = 0

    def planned(self, started: int, rewritten: int) -> None:
        self._rewriting += rewritten - started
        self._lowering += perf_counter_ns() - rewritten

    @contextmanager
    def statistics(self) -> Iterator[None]:
        started = perf_counter_ns()
        yield
        spent, seen = perf_counter_ns() - started, self._searcher.seen_statistics
        breakdown = {
            "rewrite": self._rewriting,
            "rewrite_count": 1,
            "create_weight": self._lowering,
            "create_weight_count": 1,
            "term_statistics": 0,
            "term_statistics_count": len(seen.doc_freqs),
            "collection_statistics": 0,
            "collection_statistics_count": len(seen.fields),
        }
        self._parts["dfs"] = {"statistics": _node("statistics", "collect term statistics", spent, breakdown)}
        self._rewriting = self._lowering = 0

    def neighbours(self, query: Query, searcher: Searcher) -> list[Hit]:
        compared, started = searcher.vectors_compared, perf_counter_ns()
        hits = super().neighbours(query, searcher)
        spent, plan = perf_counter_ns() - started, searcher.plan(query, scores=True)
        with self._operators() as profiler:
            top_hits(searcher, plan, (), len(hits), withins=[leaf.live for leaf in searcher.leaves])
        node = profiler.describe(plan)
        self._parts["dfs"].setdefault("knn", []).append(
            {
                "vector_operations_count": searcher.vectors_compared - compared,
                "query": [node],
                "rewrite_time": spent,  # As in Lucene, the search itself is a rewrite.
                "collector": [_collector("TopScoreDocCollector", "search_top_hits", node["time_in_nanos"])],
            }
        )
        return hits

    @contextmanager
    def querying(self, plan: Operator, compiled: CompiledSearch) -> Iterator[None]:
        started = perf_counter_ns()
        with self._operators() as profiler:
            yield
        spent, strategy = perf_counter_ns() - started, choose_strategy(compiled.sort, compiled.hits_wanted)
        name = "SimpleFieldCollector" if compiled.sort else "SimpleTopScoreDocCollector"
        name, reason = (
            (name, "search_top_hits") if compiled.size else ("PartialHitCountCollector", "search_count")
        )
        debug = {"strategy": strategy.value, "reason": strategy_reason(strategy, plan, compiled.count_up_to)}
        children = [_collector(name, reason, spent - self._aggregating) | {"debug": debug}]
        if names := ", ".join(entry["description"] for entry in self._parts["aggregations"]):
            children.append(_collector(f"AggregatorCollector: [{names}]", "aggregation", self._aggregating))
        collector = _collector("QueryPhaseCollector", "search_query_phase", spent) | {"children": children}
        query = profiler.describe(plan, self._lowering)
        self._parts["searches"].append(
            {"query": [query], "rewrite_time": self._rewriting, "collector": [collector]}
        )

    @contextmanager
    def aggregating(self) -> Iterator[list[Json]]:
        started = perf_counter_ns()
        yield self._parts["aggregations"]
        self._aggregating += perf_counter_ns() - started

    @contextmanager
    def fetching(self, count: int) -> Iterator[None]:
        started = perf_counter_ns()
        yield
        spent = perf_counter_ns() - started
        breakdown = {"load_stored_fields": spent, "load_stored_fields_count": count}
        self._parts["fetch"] = _node("fetch", "", spent, breakdown)

    def to_json(self) -> Json:
        return self._parts

    @contextmanager
    def _operators(self) -> Iterator[QueryProfiler]:
        profiler = self._searcher.profiler = QueryProfiler()
        try:
            yield profiler
        finally:
            self._searcher.profiler = None


def _node(type: str, description: str, nanos: int, breakdown: Json) -> Json:
    return {"type": type, "description": description, "time_in_nanos": nanos, "breakdown": breakdown}


def _collector(name: str, reason: str, nanos: int) -> Json:
    return {"name": name, "reason": reason, "time_in_nanos": nanos}
