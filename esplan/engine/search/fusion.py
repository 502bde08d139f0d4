"""Several rankings made into one: by reciprocal rank, or by a weighted sum of normalized scores."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from esplan.executor.explanation import Explanation, match, no_match
from esplan.executor.sorting import Hit
from esplan.runtime.arrays import F32
from esplan.schema.numbers import float32, java_float

Key = tuple[int, int]
ONE, ZERO = np.float32(1), np.float32(0)
SAME_SCORES = 1e-6


class Fusion(ABC):
    """Each child gives each of its hits a share, and a hit's score is their sum, in float32."""

    def __init__(self, model: Any, rankings: Sequence[Sequence[Hit]]) -> None:
        self.model, self._rankings = model, rankings
        self.weights = [np.float32(child.weight) for child in model.retrievers]
        self.figures = [self.figures_of(at, hits) for at, hits in enumerate(rankings)]

    @cached_property
    def ranks(self) -> list[dict[Key, int]]:
        return [{(hit.place, hit.doc): rank for rank, hit in enumerate(hits)} for hits in self._rankings]

    def hits(self, most: int) -> list[Hit]:
        """The best first, then by shard and document."""
        scores: dict[Key, float] = {}
        for hits, weight, figures in zip(self._rankings, self.weights, self.figures, strict=True):
            for hit, share in zip(hits, (figures if weight == 1 else weight * figures).tolist(), strict=True):
                key = hit[:2]
                scores[key] = float32(scores[key] + share) if key in scores else share
        best = sorted(sorted(scores), key=scores.__getitem__, reverse=True)[:most]
        fused = np.array([scores[key] for key in best], np.float32)
        return [tuple.__new__(Hit, (*key, score, (), None)) for key, score in zip(best, fused, strict=True)]

    @abstractmethod
    def figures_of(self, child: int, hits: Sequence[Hit]) -> F32:
        """What the child's weight multiplies, for each of its hits."""

    @abstractmethod
    def explain(self, hit: Hit, parts: Sequence[Explanation | None]) -> Explanation:
        """`parts` has each child's explanation, or None where it did not return the hit."""

    def _source(self, child: int) -> str:
        name = self.model.retrievers[child].retriever.chosen.name
        return f"query at index [{child}]" + (f" [{name}]" if name else "")


@lru_cache(64)
def _reciprocals(count: int, constant: int) -> F32:
    reciprocals: F32 = ONE / (np.arange(1, count + 1) + constant).astype(np.float32)
    return reciprocals


class ReciprocalRanks(Fusion):
    def figures_of(self, child: int, hits: Sequence[Hit]) -> F32:
        return _reciprocals(len(hits), self.model.rank_constant)

    def explain(self, hit: Hit, parts: Sequence[Explanation | None]) -> Explanation:
        constant, details = self.model.rank_constant, []
        ranks = [ranks.get((hit.place, hit.doc), -1) + 1 for ranks in self.ranks]
        for child, (rank, weight, part) in enumerate(zip(ranks, self.weights, parts, strict=True)):
            if part is None:
                details.append(no_match(f"rrf score: [0], result not found in {self._source(child)}"))
                continue
            share = weight * self.figures[child][rank - 1]
            factor = "" if weight == 1 else f"{java_float(weight)} * "
            description = (
                f"rrf score: [{java_float(share)}], for rank [{rank}] in {self._source(child)} "
                f"computed as [{factor}1 / ({rank} + {constant})], for matching query with score"
            )
            details.append(match(rank, description, part))
        factor = "" if all(weight == 1 for weight in self.weights) else "weight * "
        description = (
            f"rrf score: [{java_float(hit.score)}] computed for initial ranks {ranks} with rankConstant: "
            f"[{constant}] as sum of [{factor}1 / (rank + rankConstant)] for each query"
        )
        return match(hit.score, description, *details)


class LinearCombination(Fusion):
    def figures_of(self, child: int, hits: Sequence[Hit]) -> F32:
        scores: F32 = np.array([hit.score or 0 for hit in hits], np.float32)
        normalizer = self._normalizer(child)
        if normalizer == "minmax" and len(scores):
            spread = scores.max() - scores.min()
            return (scores - scores.min()) / spread if spread >= SAME_SCORES else np.ones_like(scores)
        length = np.sqrt(np.square(scores, dtype=np.float64).sum())
        if normalizer == "l2_norm" and length >= SAME_SCORES:
            scores = (scores / length).astype(np.float32)
        return scores

    def explain(self, hit: Hit, parts: Sequence[Explanation | None]) -> Explanation:
        key, details = (hit.place, hit.doc), []
        scores = [
            figures[ranks[key]] if key in ranks else ZERO
            for ranks, figures in zip(self.ranks, self.figures, strict=True)
        ]
        for child, (score, weight, part) in enumerate(zip(scores, self.weights, parts, strict=True)):
            if part is None or score == 0:
                details.append(no_match(f"weighted score: [0], result not found in {self._source(child)}"))
                continue
            description = (
                f"weighted score: [{java_float(weight * score)}] in {self._source(child)} computed as "
                f"[{java_float(weight)} * {java_float(score)}] using score normalizer "
                f"[{self._normalizer(child)}] for original matching query with score:"
            )
            details.append(match(weight * score, description, part))
        description = (
            f"weighted linear combination score: [{java_float(hit.score)}] computed for normalized scores "
            f"[{', '.join(map(java_float, scores))}] and weights "
            f"[{', '.join(map(java_float, self.weights))}] as sum of (weight[i] * score[i]) for each query."
        )
        return match(hit.score, description, *details)

    def _normalizer(self, child: int) -> str:
        return str(self.model.retrievers[child].normalizer or self.model.normalizer or "none")
