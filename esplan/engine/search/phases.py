"""The coordinator's phases, from can-match to fetch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from esplan.engine.search.fleet import Fleet
from esplan.engine.search.options import SearchOptions
from esplan.engine.search.shard_search import NO_INPUT, QueryInput, QueryResult, ShardSearch
from esplan.executor.collapse import first_of_groups
from esplan.executor.explanation import Explanation
from esplan.executor.sorting import Hit, in_order
from esplan.executor.statistics import TermStatistics
from esplan.planner.sort import ByField
from esplan.planner.tree import Bool, MatchNone, Query, boosted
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
    results = fleet.ask("dfs", lambda _, shard: shard.dfs())
    statistics = (
        TermStatistics.sum(result.statistics for result in results.values()) if len(results) > 1 else None
    )
    chosen = [
        by_place(
            in_order((), [hit for result in results.values() for hit in result.neighbours[at]])[: section.k]
        )
        for at, section in enumerate(fleet.compiled.knn)
    ]
    informed = {}
    for place in results:
        informed[place] = inputs.get(place, NO_INPUT)._replace(statistics=statistics)
        if chosen:
            compiled = fleet.searches[place].compiled
            clauses = [
                boosted(scored_docs(hits[place], "within top k documents"), section.boost)
                for section, hits in zip(compiled.knn, chosen, strict=True)
            ]
            named = {
                section.name: clause
                for section, clause in zip(compiled.knn, clauses, strict=True)
                if section.name
            }
            own = () if isinstance(compiled.query, MatchNone) else (compiled.query,)
            informed[place] = informed[place]._replace(query=Bool(should=(*own, *clauses)), named=named)
    return informed


def query(fleet: Fleet, inputs: Inputs) -> list[QueryResult]:
    return list(fleet.ask("query", lambda place, shard: shard.query(inputs.get(place, NO_INPUT))).values())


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
                f"Can't sort on field [{getattr(keys[0], 'field', '')}]; the field has incompatible sort types: "
                f"[{kinds[0]}] and [{kinds[1]}] across shards!"
            )
