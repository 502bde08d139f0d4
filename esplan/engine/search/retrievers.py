"""Running a tree of retrievers. Each leaf is a search of its own over the same snapshots."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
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


class Ranking(NamedTuple):
    hits: list[Hit]
    matches: Callable[[int], Query]
    """For a shard's place, all that counts towards the total and the aggregations."""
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
    inputs = {place: QueryInput(query=ranking.matches(place)) for place in fleet.shards}
    if phases.takes_hits_as_ranked(fleet) and not retrieval.named:
        results = [phases.result_of(fleet, ranking.hits, _count(fleet, inputs))]
    else:
        for place, given in inputs.items():
            named = {name: matches(place) for name, matches in retrieval.named.items()}
            inputs[place] = given._replace(ranked=_just(ranking.hits, place), named=named)
        results = phases.query(fleet, inputs)
    return Retrieved(results, inputs, ranking.explain, retrieval.leaves)


def _count(fleet: Fleet, inputs: Inputs) -> int:
    if fleet.compiled.count_up_to == TRACK_NO_HITS:
        return 0
    counting = fleet.running(lambda compiled: compiled._replace(size=0))
    return sum([result.total for result in phases.query(counting, inputs)])


def _plan_at(path: Path, compiled: CompiledSearch) -> RetrieverPlan:
    plan = compiled.retriever
    assert plan
    for child in path:
        plan = plan.children[child]
    return plan


class _Retrieval:
    def __init__(self, fleet: Fleet, options: SearchOptions) -> None:
        self._fleet, self._options, self.leaves = fleet, options, list[Fleet]()
        self.named: dict[str, Callable[[int], Query]] = {}

    def rank(self, path: Path) -> Ranking:
        plan = _plan_at(path, self._fleet.compiled)
        ranking = self._search(path, plan) if plan.search else self._combine(path, plan)
        if plan.model.name is not None:
            self.named[plan.model.name] = ranking.matches
        return ranking

    def _combine(self, path: Path, plan: RetrieverPlan) -> Ranking:
        children = [self.rank((*path, at)) for at in range(len(plan.children))]
        hits, explain = _COMBINERS[type(plan.model)](self, path, plan, children)
        hits = in_order((), hits)[: plan.window]
        if plan.model.min_score is not None:
            hits = [hit for hit in hits if hit.score >= np.float32(plan.model.min_score)]
        if any(each.model.min_score is not None for each in (plan, *plan.children)):
            return Ranking(hits, partial(_just, hits), explain)
        return Ranking(
            hits, lambda place: Bool(should=tuple([child.matches(place) for child in children])), explain
        )

    def _search(self, path: Path, plan: RetrieverPlan) -> Ranking:
        fleet = self._fleet.running(lambda compiled: _plan_at(path, compiled).search)  # type: ignore[arg-type,return-value]
        self.leaves.append(fleet)
        needs_dfs = fleet.compiled.knn or self._options.search_type == "dfs_query_then_fetch"
        results = phases.only_neighbours(fleet) or phases.query(
            fleet, phases.dfs(fleet, {}) if needs_dfs else {}
        )
        hits = phases.merge(fleet, results)
        if isinstance(plan.model, models.KnnRetriever):
            return Ranking(hits, partial(_just, hits), partial(_explain_neighbours, hits))
        return Ranking(
            hits, lambda place: fleet.searches[place].compiled.query, partial(phases.explain, fleet)
        )

    def fuse(self, path: Path, plan: RetrieverPlan, children: list[Ranking]) -> tuple[list[Hit], Explain]:
        kind = ReciprocalRanks if isinstance(plan.model, models.RrfRetriever) else LinearCombination
        fusion = kind(plan.model, [child.hits for child in children])

        def explain(hits: Sequence[Hit]) -> list[Explanation]:
            parts = zip(*[_explain_among(child, hits) for child in children], strict=True)
            return list(map(fusion.explain, hits, parts))

        return fusion.hits(), explain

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
        fleet, groups = (
            self._fleet.running(lambda compiled: compiled),
            phases.by_place(child.hits[: plan.window]),
        )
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
        description = (
            f"text_similarity_reranker match using inference endpoint: [{model.inference_id}] on document field: "
            f"[{model.field}] matching on source query "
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
            match(hit.score, f"found vector with calculated similarity: {java_float(hit.score)}"),
        )
        for hit in hits
    ]
