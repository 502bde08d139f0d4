"""The coordinator's phases, from can-match to fetch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import TypeVar

from esplan.engine.search.fleet import Fleet
from esplan.engine.search.options import SearchOptions
from esplan.engine.search.shard_search import NO_INPUT, DfsResult, QueryInput, QueryResult, ShardSearch
from esplan.executor.collapse import first_of_groups
from esplan.executor.explanation import Explanation
from esplan.executor.sorting import Hit, in_order
from esplan.executor.statistics import TermStatistics
from esplan.planner.request import CompiledSearch
from esplan.planner.sort import ByField
from esplan.planner.tree import Bool, MatchNone, Query
from esplan.runtime.errors import EsplanError

T = TypeVar("T")
Inputs = dict[int, QueryInput]

PRE_FILTER_SHARDS = 128


def can_match(fleet: Fleet, options: SearchOptions) -> None:
    """Leave out the shards that cannot match. As in Elasticsearch, this is a phase of its own only for many
    shards or a sort by a field; otherwise a shard finds out in its query phase, at no more cost.
    """
    sort, limit = fleet.compiled.sort, options.pre_filter_shard_size
    by_field = bool(sort) and isinstance(sort[0], ByField)
    if len(fleet.shards) > (limit or (1 if by_field else PRE_FILTER_SHARDS)):
        verdicts = fleet.ask("can_match", lambda _, shard: shard.can_match())
        hopeless = [place for place, possible in verdicts.items() if not possible]
        if len(hopeless) == len(verdicts) and fleet.compiled.aggregations:
            hopeless = hopeless[1:]  # One shard gives the aggregations their empty shape.
        for place in hopeless:
            del fleet.shards[place]
        fleet.skipped = len(hopeless)


def dfs(fleet: Fleet, inputs: Inputs) -> Inputs:
    """Sum the term statistics, and choose each `knn` section's neighbours from those of all shards."""
    sums = len(fleet.shards) > 1
    results = fleet.ask("dfs", lambda _, shard: shard.dfs(sums or fleet.profiled))
    statistics = TermStatistics.sum(result.statistics for result in results.values()) if sums else None
    chosen = [by_place(_nearest(fleet, results, at)) for at in range(len(fleet.compiled.knn))]
    informed = {}
    for place in results:
        informed[place] = inputs.get(place, NO_INPUT)._replace(statistics=statistics)
        if chosen:
            query, named = _with_neighbours(fleet.searches[place].compiled, [hits[place] for hits in chosen])
            informed[place] = informed[place]._replace(query=query, named=named)
    return informed


def _nearest(fleet: Fleet, results: Mapping[int, DfsResult], section: int) -> list[Hit]:
    found = [result.neighbours[section] for result in results.values()]
    return found[0] if len(found) == 1 else in_order((), [*chain(*found)])[: fleet.compiled.knn[section].k]


def _with_neighbours(compiled: CompiledSearch, chosen: Sequence[list[Hit]]) -> tuple[Query, dict[str, Query]]:
    """The request's query or any section's neighbours, and the sections that have names."""
    clauses, named = [] if isinstance(compiled.query, MatchNone) else [compiled.query], {}
    for section, hits in zip(compiled.knn, chosen, strict=True):
        clauses.append(section.clause(scored_docs(hits, "within top k documents")))
        if section.name:
            named[section.name] = clauses[-1]
    return Bool(should=tuple(clauses)), named


def takes_hits_as_ranked(fleet: Fleet) -> bool:
    """Whether a query phase would only give back hits that are known already."""
    search = fleet.compiled
    narrows = search.post_filter or search.min_score is not None or search.terminate_after
    reorders = search.sort or search.after or search.rescorers or search.collapse
    return not (narrows or reorders or search.aggregations or search.suggest or fleet.profiled)


def only_neighbours(fleet: Fleet) -> list[QueryResult] | None:
    """The result in one round, if the hits are just the neighbours of one `knn` section."""
    for search in fleet.searches.values():
        compiled = search.compiled
        if len(compiled.knn) != 1 or not isinstance(compiled.query, MatchNone) or compiled.explain:
            return None
        (section,) = compiled.knn
        if section.path or section.name or section.boost != 1 or search.boost != 1:
            return None
    if not takes_hits_as_ranked(fleet):
        return None
    hits = _nearest(fleet, fleet.ask("dfs", lambda _, shard: shard.dfs(False)), 0)
    return [result_of(fleet, hits, len(hits))]


def result_of(fleet: Fleet, hits: list[Hit], total: int) -> QueryResult:
    return QueryResult(hits, total, hits[0].score if hits and fleet.compiled.size else None)


def query(fleet: Fleet, inputs: Inputs) -> list[QueryResult]:
    """Where scores alone decide, a shard skips what cannot beat the hits of those that have answered."""
    compiled, best = fleet.compiled, list[float]()
    by_score = not (compiled.sort or compiled.rescorers or compiled.collapse)
    wanted = compiled.hits_wanted if by_score and len(fleet.shards) > 1 else 0

    def run(place: int, shard: ShardSearch) -> QueryResult:
        nonlocal best
        given = inputs.get(place, NO_INPUT)
        if not wanted:
            return shard.query(given)
        known = best  # Read once: remote shards answer on threads, and any of them may replace it.
        result = shard.query(given._replace(floor=known[-1]) if len(known) == wanted else given)
        best = sorted([*best, *[float(hit.score) for hit in result.hits]], reverse=True)[:wanted]
        return result

    return list(fleet.ask("query", run).values())


def merge(fleet: Fleet, results: Sequence[QueryResult]) -> list[Hit]:
    """The page of hits."""
    compiled = fleet.compiled
    if len(results) == 1:
        hits = results[0].hits
    else:
        _check_sort_types(fleet)
        hits = in_order(compiled.sort, [hit for result in results for hit in result.hits])
        hits = first_of_groups(hits) if compiled.collapse else hits
    return hits[compiled.start : compiled.start + compiled.size]


def for_hits(
    fleet: Fleet, phase: str, hits: Sequence[Hit], call: Callable[[ShardSearch, list[Hit]], Sequence[T]]
) -> list[T | None]:
    """Ask each shard about its own hits. The answers are in the order of `hits`, with None for a failure."""
    groups = {hits[0].place: list(hits)} if len(fleet.views) == 1 and hits else by_place(hits)
    answers = fleet.ask(phase, lambda place, shard: call(shard, groups[place]), groups)
    if len(groups) == len(answers) == 1:
        return list(answers[hits[0].place])
    pending = {place: iter(answer) for place, answer in answers.items()}
    return [next(pending[hit.place]) if hit.place in pending else None for hit in hits]


def explain(fleet: Fleet, hits: Sequence[Hit]) -> list[Explanation | None]:
    return for_hits(fleet, "explain", hits, lambda shard, own: shard.explain([hit.doc for hit in own]))


def by_place(hits: Sequence[Hit]) -> Mapping[int, list[Hit]]:
    groups = defaultdict(list)
    for hit in hits:
        groups[hit.place].append(hit)
    return groups


def scored_docs(hits: Sequence[Hit], description: str) -> Query:
    """A query for just these hits of one shard."""
    from esplan.planner.queries.knn import ScoredDocs

    ordered = sorted(hits, key=lambda hit: hit.doc)
    return ScoredDocs(
        tuple([hit.doc for hit in ordered]), tuple([float(hit.score) for hit in ordered]), description
    )


_COMPARABLE = {
    "int": "LONG",
    "long": "LONG",
    "date": "LONG",
    "date_nanos": "LONG",
    "float": "DOUBLE",
    "double": "DOUBLE",
}


def _check_sort_types(fleet: Fleet) -> None:
    for keys in zip(*[search.compiled.sort for search in fleet.searches.values()], strict=True):
        kinds = list(dict.fromkeys(_COMPARABLE.get(key.value_type, key.value_type.upper()) for key in keys))
        if len(kinds) > 1 and ("STRING" in kinds or "UNSIGNED_LONG" in kinds):
            raise EsplanError(
                f"Can't sort on field [{getattr(keys[0], 'field', '')}]; the field has incompatible sort "
                f"types: [{kinds[0]}] and [{kinds[1]}] across shards!"
            )
