"""Running a tree of retrievers. Each leaf is a search of its own over the same snapshots."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from esplan.engine.search import inference, phases
from esplan.engine.search.coordinator import Explain
from esplan.engine.search.fleet import Fleet
from esplan.engine.search.fusion import LinearCombination, ReciprocalRanks
from esplan.engine.search.options import SearchOptions
from esplan.engine.search.phases import Inputs
from esplan.engine.search.shard_search import QueryInput, QueryResult
from esplan.executor.explanation import Explanation, match
from esplan.executor.operators.knn import exact_match
from esplan.executor.sorting import Hit, in_order
from esplan.grammar import retrievers as models
from esplan.grammar.request import TRACK_NO_HITS, parse_request
from esplan.planner.request import CompiledSearch
from esplan.planner.retrievers import RetrieverPlan
from esplan.planner.tree import Bool, Query
from esplan.runtime.errors import Unsupported
from esplan.runtime.json import plain
from esplan.schema.numbers import java_float

Path = tuple[int, ...]

_KEEPING_MATCHES = QueryInput(keeps_matches=True)


class Coverage(NamedTuple):
    """All that counts towards the total and the aggregations: some hits, and every match of some leaves."""

    hits: Sequence[Hit] = ()
    leaves: Sequence[tuple[Fleet, int]] = ()
    """Each with its total, if it has counted."""

    def query(self, place: int) -> Query:
        queries = [fleet.searches[place].compiled.query for fleet, _ in self.leaves]
        return Bool(should=(*queries, _just(list({hit[:2]: hit for hit in self.hits}.values()), place)))


class Ranking(NamedTuple):
    hits: list[Hit]
    coverage: Coverage
    explain: Explain


class Retrieved(NamedTuple):
    results: list[QueryResult]
    inputs: Inputs
    explain: Explain
    leaves: list[Fleet]


def retrieve(fleet: Fleet, options: SearchOptions, slices: Inputs) -> Retrieved:
    """Rank, and then run the request's own query phase, which gives the total and the aggregations."""
    if slices:
        raise Unsupported("[slice] with a compound retriever", at=("slice",))
    retrieval = _Retrieval(fleet, options)
    ranking = retrieval.rank(())
    if phases.takes_hits_as_ranked(fleet) and not retrieval.named:
        results = [phases.result_of(fleet, ranking.hits, _count(fleet, ranking.coverage))]
        return Retrieved(results, {}, ranking.explain, retrieval.leaves)
    inputs = {
        place: QueryInput(
            query=ranking.coverage.query(place),
            ranked=_just(ranking.hits, place),
            named={name: coverage.query(place) for name, coverage in retrieval.named.items()},
        )
        for place in fleet.shards
    }
    return Retrieved(phases.query(fleet, inputs), inputs, ranking.explain, retrieval.leaves)


def _count(fleet: Fleet, coverage: Coverage) -> int:
    limit, total = fleet.compiled.count_up_to, max([total for _, total in coverage.leaves], default=0)
    if total > limit:
        return total
    if len(coverage.leaves) > 1:
        inputs = {place: QueryInput(query=coverage.query(place)) for place in fleet.shards}
        counting = fleet.running(lambda compiled: compiled._replace(size=0))
        return sum([result.total for result in phases.query(counting, inputs)])
    docs: dict[int, set[int]] = {}
    for hit in coverage.hits:
        docs.setdefault(hit.place, set()).add(hit.doc)
    for leaf, _ in coverage.leaves:
        total -= sum(leaf.ask("count", lambda place, shard: shard.count_among([*docs[place]]), docs).values())
    return total + sum(map(len, docs.values()))


def _plan_at(path: Path, compiled: CompiledSearch) -> RetrieverPlan:
    plan = compiled.retriever
    assert plan
    for child in path:
        plan = plan.children[child]
    return plan


class _Retrieval:
    def __init__(self, fleet: Fleet, options: SearchOptions) -> None:
        self._fleet, self._options = fleet, options
        self.leaves: list[Fleet] = []
        self.named: dict[str, Coverage] = {}
        self._count_up_to = (
            fleet.compiled.count_up_to if phases.takes_hits_as_ranked(fleet) else TRACK_NO_HITS
        )

    def rank(self, path: Path) -> Ranking:
        plan = _plan_at(path, self._fleet.compiled)
        ranking = self._search(path, plan) if plan.search else self._combine(path, plan)
        if plan.model.name is not None:
            self.named[plan.model.name] = ranking.coverage
        return ranking

    def _combine(self, path: Path, plan: RetrieverPlan) -> Ranking:
        children = [self.rank((*path, at)) for at in range(len(plan.children))]
        hits, explain = _COMBINERS[type(plan.model)](self, path, plan, children)
        if not isinstance(plan.model, models.FusingRetriever):
            hits = in_order((), hits)[: plan.window]
        if plan.model.min_score is not None:
            hits = [hit for hit in hits if hit.score >= np.float32(plan.model.min_score)]
        if any(each.model.min_score is not None for each in (plan, *plan.children)):
            return Ranking(hits, Coverage(hits), explain)
        covered = [child.coverage for child in children]
        coverage = Coverage(
            [hit for each in covered for hit in each.hits], [leaf for each in covered for leaf in each.leaves]
        )
        return Ranking(hits, coverage, explain)

    def _search(self, path: Path, plan: RetrieverPlan) -> Ranking:
        def of_leaf(compiled: CompiledSearch) -> CompiledSearch:
            search = _plan_at(path, compiled).search
            assert search
            return search._replace(count_up_to=self._count_up_to)

        fleet = self._fleet.running(of_leaf)
        self.leaves.append(fleet)
        is_knn = bool(fleet.compiled.knn)
        results = phases.only_neighbours(fleet) if is_knn else None
        if results is None:
            inputs = dict.fromkeys(fleet.shards, _KEEPING_MATCHES)
            needs_dfs = is_knn or self._options.search_type == "dfs_query_then_fetch"
            results = phases.query(fleet, phases.dfs(fleet, inputs) if needs_dfs else inputs)
        hits = phases.merge(fleet, results)
        if is_knn:
            return Ranking(hits, Coverage(hits), partial(_explain_neighbours, hits))
        total = sum([result.total for result in results])
        return Ranking(hits, Coverage((), [(fleet, total)]), partial(phases.explain, fleet))

    def fuse(self, path: Path, plan: RetrieverPlan, children: list[Ranking]) -> tuple[list[Hit], Explain]:
        kind = ReciprocalRanks if isinstance(plan.model, models.RrfRetriever) else LinearCombination
        fusion = kind(plan.model, [child.hits for child in children])

        def explain(hits: Sequence[Hit]) -> list[Explanation]:
            parts = zip(*[_explain_among(child, hits) for child in children], strict=True)
            return list(map(fusion.explain, hits, parts))

        return fusion.hits(plan.window), explain

    def pin(self, path: Path, plan: RetrieverPlan, children: list[Ranking]) -> tuple[list[Hit], Explain]:
        pins, organic = children

        def explain(hits: Sequence[Hit]) -> list[Explanation | None]:
            pairs = zip(_explain_among(pins, hits), _explain_among(organic, hits), strict=True)
            return [
                match(pin.value, "pinned document", *filter(None, [own])) if pin else own
                for pin, own in pairs
            ]

        return list({hit[:2]: hit for hit in (*organic.hits, *pins.hits)}.values()), explain

    def rescore(self, path: Path, plan: RetrieverPlan, children: list[Ranking]) -> tuple[list[Hit], Explain]:
        (child,) = children
        if not plan.rescorers:
            return child.hits, partial(_explain_among, child)
        fleet = self._fleet.running(lambda compiled: compiled)
        groups = phases.by_place(child.hits[: plan.window])
        rescorers = {
            place: _plan_at(path, search.compiled).rescorers for place, search in fleet.searches.items()
        }
        rescored = fleet.ask(
            "rescore", lambda place, shard: shard.rescore(groups[place], rescorers[place]), groups
        )

        def explain(hits: Sequence[Hit]) -> list[Explanation | None]:
            firsts: dict[Hit, Any] = dict(zip(hits, _explain_among(child, hits), strict=True))
            return phases.for_hits(
                fleet,
                "explain",
                hits,
                lambda shard, own: shard.explain([h.doc for h in own], [firsts[h] for h in own]),
            )

        return [hit for hits in rescored.values() for hit in hits], explain

    def rerank(self, path: Path, plan: RetrieverPlan, children: list[Ranking]) -> tuple[list[Hit], Explain]:
        model, (child,) = plan.model, children
        texts = self._texts(child.hits[: plan.window], model.field)
        scores = inference.rerank(
            self._fleet.engine, model.inference_id, model.inference_text, [*texts.values()]
        )
        # A score may not be negative, so those below 0 are pressed into (0, 1), and the others follow.
        hits = [
            Hit(hit.place, hit.doc, np.float32(max(score, 0) + math.exp(min(score, 0))))
            for hit, score in zip(texts, scores, strict=True)
        ]
        name = model.retriever.chosen.name
        description = (
            f"text_similarity_reranker match using inference endpoint: [{model.inference_id}] on document "
            f"field: [{model.field}] matching on source query {f'[{name}]' if name else ''}"
        )

        def explain(hits: Sequence[Hit]) -> list[Explanation]:
            parts = _explain_among(child, hits)
            return [
                match(hit.score, description, *filter(None, [part]))
                for hit, part in zip(hits, parts, strict=True)
            ]

        return hits, explain

    def _texts(self, hits: Sequence[Hit], field: str) -> dict[Hit, str]:
        """The field's first value, for the hits that have one."""
        fleet = self._fleet.reading(parse_request({"_source": False, "fields": [field]}))
        shown = phases.for_hits(fleet, "fetch", hits, lambda shard, own: shard.fetch(own))
        values = [plain(each or {}).get("fields", {}).get(field) for each in shown]
        return {hit: str(held[0]) for hit, held in zip(hits, values, strict=True) if held}


_COMBINERS: dict[type, Any] = {
    models.RrfRetriever: _Retrieval.fuse,
    models.LinearRetriever: _Retrieval.fuse,
    models.PinnedRetriever: _Retrieval.pin,
    models.RescorerRetriever: _Retrieval.rescore,
    models.RerankerRetriever: _Retrieval.rerank,
}


def _just(hits: Sequence[Hit], place: int) -> Query:
    return phases.scored_docs([hit for hit in hits if hit.place == place], "ranked")


def _explain_among(ranking: Ranking, hits: Sequence[Hit]) -> list[Explanation | None]:
    """The ranking's explanation of each of `hits`, or None if it does not hold that document."""
    own = {hit[:2]: hit for hit in ranking.hits}
    held = [own[hit[:2]] for hit in hits if hit[:2] in own]
    found = dict(zip([hit[:2] for hit in held], ranking.explain(held), strict=True))
    return [found.get(hit[:2]) for hit in hits]


def _explain_neighbours(ranked: list[Hit], hits: Sequence[Hit]) -> list[Explanation]:
    return [
        match(
            hit.score,
            f"doc [{hit.doc}] with an original score of [{java_float(hit.score)}] is at rank "
            f"[{ranked.index(hit) + 1}] from the following source queries.",
            exact_match(hit.score),
        )
        for hit in hits
    ]
