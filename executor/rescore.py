"""Scoring a shard's best hits again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from esplan.executor.explanation import Explanation, match
from esplan.executor.searcher import Searcher
from esplan.executor.sorting import Hit, in_order
from esplan.executor.top_hits import scores_of_docs
from esplan.planner.rescore import QueryRescore, Rescorers, ScriptRescore
from esplan.runtime.errors import EsplanError

_COMBINE: dict[str, Any] = {
    "sum": np.add,
    "product": np.multiply,
    "avg": lambda first, second: (first + second) / np.float32(2),
    "max": np.maximum,
    "min": np.minimum,
}


class Rescoring:
    """Remembers what each rescorer did to each document, for its explanation."""

    def __init__(self, searcher: Searcher, rescorers: Rescorers) -> None:
        self._searcher, self._rescorers = searcher, rescorers
        self._seconds: list[dict[int, np.float32]] = []

    def apply(self, hits: Sequence[Hit]) -> list[Hit]:
        for rescorer in self._rescorers:
            seconds = self._second_scores(rescorer, hits[: rescorer.window])
            self._seconds.append(seconds)
            scores = [_combined(rescorer, hit.score, seconds.get(hit.doc)) for hit in hits]
            hits = in_order((), [hit._replace(score=score) for hit, score in zip(hits, scores, strict=True)])
        return list(hits)

    def explain(self, doc: int, first: Explanation) -> Explanation:
        for rescorer, seconds in zip(self._rescorers, self._seconds, strict=False):
            score = _combined(rescorer, np.float32(first.value), seconds.get(doc))
            if isinstance(rescorer, ScriptRescore):
                from esplan.executor.scripts.scores import explain_script

                first = explain_script(rescorer.script, score, first) if doc in seconds else first
                continue
            first = _weighted(first, rescorer.query_weight, "primaryWeight")
            if doc in seconds:
                plan = self._searcher.plan(rescorer.query, scores=True)
                second = self._searcher.explain(plan, *self._searcher.locate(doc))
                second = _weighted(second, rescorer.rescore_weight, "secondaryWeight")
                first = match(score, f"{rescorer.mode} of:", first, second)
        return first

    def _second_scores(
        self, rescorer: QueryRescore | ScriptRescore, hits: Sequence[Hit]
    ) -> dict[int, np.float32]:
        searcher, docs = self._searcher, [hit.doc for hit in hits]
        if isinstance(rescorer, QueryRescore):
            return scores_of_docs(searcher, searcher.plan(rescorer.query, scores=True), docs)
        from esplan.executor.scripts.rows import numbers

        firsts, found = np.array([hit.score for hit in hits], np.float32), dict[int, np.float32]()
        for leaf, rows, places in searcher.by_leaf(np.array(docs, np.int64)):
            scores = numbers(rescorer.script, searcher, leaf, rows, firsts[places]).astype(np.float32)
            if not (scores >= 0).all():
                raise EsplanError(
                    f"a rescore script must give a non-negative score, but gave [{scores.min()}]"
                )
            found.update(zip((rows + leaf.base).tolist(), scores, strict=True))
        return found


def _combined(rescorer: QueryRescore | ScriptRescore, first: np.float32, second: np.float32 | None) -> Any:
    if isinstance(rescorer, ScriptRescore):
        return first if second is None else second
    first = first * np.float32(rescorer.query_weight)
    if second is None:
        return first
    return _COMBINE[rescorer.mode](first, second * np.float32(rescorer.rescore_weight))


def _weighted(part: Explanation, weight: float, name: str) -> Explanation:
    return match(np.float32(part.value) * np.float32(weight), "product of:", part, match(weight, name))
