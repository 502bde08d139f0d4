"""One shard's side of a search. What the phases take and return is plain data."""

from __future__ import annotations

from collections.abc import Sequence
from operator import and_
from time import monotonic, perf_counter_ns
from typing import Any, NamedTuple

from esplan.engine.search.compiling import IndexSearch
from esplan.engine.search.shard_profile import NO_PROFILE, ShardProfile
from esplan.executor import selection
from esplan.executor.collapse import top_groups
from esplan.executor.core.driver import NO_COUNT
from esplan.executor.explanation import Explanation
from esplan.executor.fetch import fetch_hits
from esplan.executor.filter_cache import FilterCache
from esplan.executor.hits import add_matched_queries, explain_docs, render_hits
from esplan.executor.rescore import Rescoring
from esplan.executor.searcher import Searcher
from esplan.executor.sorting import After, Hit
from esplan.executor.statistics import TermStatistics
from esplan.executor.top_hits import count_among, scores_of_docs, top_hits
from esplan.planner.physical import NoRows, Operator
from esplan.planner.request import CompiledSearch
from esplan.planner.rescore import QueryRescore, Rescorers
from esplan.planner.rewrite import rewrite
from esplan.planner.sort import ByScore, needs_scores
from esplan.planner.tree import Bool, MatchNone, Query, boosted
from esplan.planner.whole_documents import as_lucene_runs
from esplan.runtime import bitsets
from esplan.runtime.arrays import U64
from esplan.runtime.json import Json
from esplan.runtime.patience import OutOfTime, until
from esplan.storage.memo import Memo
from esplan.storage.snapshot import Snapshot


class DfsResult(NamedTuple):
    statistics: TermStatistics
    neighbours: list[list[Hit]]
    """For each `knn` section."""


class QueryInput(NamedTuple):
    """What the coordinator has found out, or remembers, for this shard."""

    statistics: TermStatistics | None = None
    query: Query | None = None
    """In place of the request's."""
    ranked: Query | None = None
    """Gives the hits, while the query only gives the total and the aggregations."""
    named: dict[str, Query] | None = None
    after: After | None = None
    slice: tuple[str | None, int, int] | None = None
    keeps_matches: bool = False
    """Whether `count_among` will follow."""
    floor: float = 0.0
    """Other shards have filled the page with hits that score at least this."""


class QueryResult(NamedTuple):
    hits: list[Hit]
    total: int
    max_score: Any = None
    aggregations: Any = None
    suggestions: Any = None
    terminated_early: bool = False
    timed_out: bool = False


NO_INPUT = QueryInput()
CLOCK_TICK = 200  # Elasticsearch's timeouts run on a clock that moves this many milliseconds at a time.


class ShardSearch:
    def __init__(
        self,
        search: IndexSearch,
        snapshot: Snapshot,
        number: int,
        place: int,
        profiled: bool,
        filter_cache: FilterCache | None = None,
        rewritten: Memo | None = None,
    ) -> None:
        """The shards of one search share `rewritten`."""
        self._rewritten = Memo() if rewritten is None else rewritten
        self._search, self._compiled, self._given = search, search.compiled, NO_INPUT
        self._searcher = Searcher(snapshot, search.mapping, search.name, number, search.now)
        self._searcher.place, self._searcher.alias_filter = place, search.alias_filter
        self._profile = ShardProfile(self._searcher) if profiled else NO_PROFILE
        self._searcher.filter_cache = filter_cache
        self._plans: dict[bool, Operator] = {}
        self._rescoring: Rescoring | None = None
        self._scored: tuple[Operator | None, Sequence[Hit]] = None, ()  # A plan, and the hits that it scored.

    def can_match(self) -> bool:
        """False only if the shard has nothing to add, as its dictionaries alone show."""
        compiled = self._compiled
        if (
            compiled.suggest
            or compiled.knn
            or (compiled.aggregations and compiled.aggregations.needs_all_shards)
        ):
            return True
        return self._plan(compiled.needs_scores).cost > 0

    def dfs(self, statistics: bool = True) -> DfsResult:
        searcher, compiled = self._searcher, self._compiled
        if statistics:
            with self._profile.statistics():
                self._plan(True)
                for rescorer in compiled.rescorers:
                    if isinstance(rescorer, QueryRescore):
                        searcher.plan(rescorer.query, scores=True)
        found = [self._profile.neighbours(section.query, searcher) for section in compiled.knn]
        return DfsResult(searcher.seen_statistics, found)

    def query(self, given: QueryInput = NO_INPUT) -> QueryResult:
        searcher, compiled = self._searcher, self._compiled
        if given.statistics or given.query:
            searcher.global_statistics, self._plans = given.statistics, {}
        self._given, searcher.counted = given, {} if given.keeps_matches else None
        plan = self._plan(compiled.needs_scores and not given.ranked)
        with self._profile.querying(plan, compiled):
            result = (
                self._collect(plan, compiled) if compiled.timeout is None else self._in_time(plan, compiled)
            )
        if compiled.suggest:
            from esplan.executor.suggest import suggest

            found = suggest(
                compiled.suggest, searcher, lambda docs: fetch_hits(compiled.fetch, searcher, docs.tolist())
            )
            return result._replace(suggestions=found)
        return result

    def count_among(self, docs: Sequence[int]) -> int:
        """How many of `docs` match the query."""
        return count_among(self._searcher, self._plan(self._compiled.needs_scores), docs)

    def rescore(self, hits: Sequence[Hit], rescorers: Rescorers) -> list[Hit]:
        self._rescoring = Rescoring(self._searcher, rescorers)
        return self._rescoring.apply(hits)

    def explain(self, docs: Sequence[int], firsts: Sequence[Explanation] | None = None) -> list[Explanation]:
        """`firsts` explain the scores before `rescore`, if this search's query did not give them."""
        found = list(firsts or self._explain_query(docs))
        return list(map(self._rescoring.explain, docs, found)) if self._rescoring else found

    def fetch(self, hits: Sequence[Hit], named_query_scores: bool = False) -> list[Json]:
        searcher, compiled = self._searcher, self._compiled
        with self._profile.fetching(len(hits)):
            if compiled.track_scores and not needs_scores(compiled.sort):
                scores = scores_of_docs(searcher, self._plan(True), [hit.doc for hit in hits])
                hits = [hit._replace(score=scores.get(hit.doc)) for hit in hits]
            rendered = render_hits(compiled.fetch, compiled.sort, searcher, hits)
            if compiled.named or self._given.named:
                named = compiled.named | (self._given.named or {})
                add_matched_queries(rendered, named, searcher, [hit.doc for hit in hits], named_query_scores)
            if compiled.collapse and (field := searcher.mapping.field(compiled.collapse.field)):
                for shown, hit in zip(rendered, hits, strict=True):
                    if hit.group is not None:
                        group = field.value_format().format(hit.group)
                        shown.setdefault("fields", {}).setdefault(compiled.collapse.name, [group])
        return rendered

    def profile(self) -> Json:
        return self._profile.to_json()

    def _tree(self) -> Query:
        tree = self._given.query or self._compiled.query
        if self._search.alias_filter:
            tree = Bool((tree,), (self._search.alias_filter,))
        return tree if self._search.boost == 1 else boosted(tree, self._search.boost)

    def _plan(self, scores: bool) -> Operator:
        plan = self._plans.get(scores)
        if plan is None:
            started = perf_counter_ns()
            whole = self._tree()  # The entry holds it, so that its id stays its own.
            tree = self._rewritten.once((id(whole), scores), lambda: (whole, rewrite(whole, scores)[0]))[1]
            rewritten = perf_counter_ns()
            plan = self._plans[scores] = self._searcher.lower(tree, scores=scores)
            self._profile.planned(started, rewritten)
        return plan

    def _explain_query(self, docs: Sequence[int]) -> list[Explanation]:
        plan, (ran, hits) = self._explained_plan(), self._scored
        scores = {hit.doc: hit.score for hit in hits} if ran is plan else {}
        return explain_docs(self._searcher, plan, docs, scores if scores.keys() >= set(docs) else None)

    def _explained_plan(self) -> Operator:
        search = self._search
        if self._given.query or not search.mapping.nested_paths:
            return self._plan(True)
        tree = as_lucene_runs(self._compiled.query, search.alias_filter, search.mapping)
        return self._searcher.plan(boosted(tree, search.boost), scores=True)

    def _in_time(self, plan: Operator, compiled: CompiledSearch) -> QueryResult:
        """A shard that runs out of time answers as if nothing matched, and says so."""
        deadline = monotonic() + max(compiled.timeout or 0, CLOCK_TICK) / 1000
        try:
            return until(deadline, lambda: self._collect(plan, compiled))
        except OutOfTime:
            self._given = self._given._replace(ranked=None)
            return self._collect(NoRows(MatchNone("timed out"), 0), compiled)._replace(timed_out=True)

    def _collect(self, plan: Operator, compiled: CompiledSearch) -> QueryResult:
        searcher, given = self._searcher, self._given
        withins: list[U64] | None = None
        total, aggregations, ended = None, None, False
        if given.slice:
            withins = [selection.slice_of(searcher, leaf, *given.slice) for leaf in searcher.leaves]
        narrows = compiled.post_filter or compiled.min_score is not None or compiled.terminate_after
        if (
            narrows
            or compiled.aggregations
            or compiled.collapse
            or (given.ranked and compiled.count_up_to >= 0)
        ):
            matches, withins, ended = self._matches(
                plan, withins or [leaf.visible for leaf in searcher.leaves]
            )
            total = sum(map(bitsets.count, withins))
            aggregations = self._aggregate(matches) if compiled.aggregations else None
        if given.ranked:
            plan = searcher.lower(given.ranked, scores=True)
        hits, counted = self._top(plan, withins, compiled.count_up_to if total is None else NO_COUNT)
        if compiled.explain and not compiled.sort:
            self._scored = plan, hits
        if compiled.rescorers:
            hits = self.rescore(hits, compiled.rescorers)[: compiled.start + compiled.size]
        max_score = self._max_score(hits, withins)
        return QueryResult(hits, counted if total is None else total, max_score, aggregations, None, ended)

    def _matches(self, plan: Operator, withins: list[U64]) -> tuple[list[U64], list[U64], bool]:
        """What aggregations see, what is left of that for the hits, and whether `terminate_after` cut it."""
        searcher, compiled = self._searcher, self._compiled
        kept = matches = selection.matches_of(searcher, plan, withins, compiled.min_score)
        if compiled.post_filter:
            kept = selection.matches_of(searcher, searcher.plan(compiled.post_filter, scores=False), matches)
        seen = (
            selection.first_matches(searcher.leaves, kept, compiled.terminate_after)
            if compiled.terminate_after
            else None
        )
        if seen is None:
            return matches, kept, False
        return list(map(and_, matches, seen)), list(map(and_, kept, seen)), True

    def _aggregate(self, matches: list[U64]) -> Any:
        from esplan.executor.aggregations import collect

        assert self._compiled.aggregations
        with self._profile.aggregating() as entries:
            plan, most = self._compiled.aggregations, self._search.max_buckets
            return collect(plan, self._searcher, matches, self._tree(), entries, most)

    def _top(self, plan: Operator, withins: list[U64] | None, count_up_to: int) -> tuple[list[Hit], int]:
        compiled, k = self._compiled, self._compiled.hits_wanted
        after = self._given.after or (None if compiled.after is None else After(compiled.after))
        if compiled.collapse and k:
            return top_groups(
                self._searcher, plan, compiled.sort, compiled.collapse.field, k, after, withins or []
            ), 0
        if not k and count_up_to < 0:
            return [], 0
        return top_hits(
            self._searcher, plan, compiled.sort, k, count_up_to, after, withins, self._given.floor
        )

    def _max_score(self, hits: list[Hit], withins: list[U64] | None) -> Any:
        compiled = self._compiled
        if not compiled.sort or (compiled.collapse and compiled.sort[0] == ByScore(True)):
            best = hits
        elif compiled.track_scores and compiled.size:  # Of all matches, even if this page is past the last.
            best = top_hits(self._searcher, self._plan(True), (), 1, withins=withins).hits
        else:
            return None
        return best[0].score if best else None
