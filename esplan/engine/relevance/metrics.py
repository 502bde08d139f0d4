"""The metrics of `_rank_eval`. Each takes the hits' ratings, None where there is none, and all ratings."""

import math
from collections.abc import Sequence
from functools import singledispatch
from typing import TypeAlias

from esplan.grammar import rank_eval as models
from esplan.runtime.json import Json

Ratings: TypeAlias = Sequence[int | None]
Measured: TypeAlias = tuple[float, Json]


@singledispatch
def measure(metric: models.Metric, found: Ratings, known: Sequence[int]) -> Measured:
    """The score, and the figures behind it."""
    raise TypeError(metric)


@measure.register
def _precision(metric: models.Precision, found: Ratings, known: Sequence[int]) -> Measured:
    relevant = sum(_relevant(found, metric.relevant_rating_threshold))
    retrieved = len(found) - found.count(None) * metric.ignore_unlabeled
    return relevant / max(retrieved, 1), {"relevant_docs_retrieved": relevant, "docs_retrieved": retrieved}


@measure.register
def _recall(metric: models.Recall, found: Ratings, known: Sequence[int]) -> Measured:
    retrieved, relevant = (sum(_relevant(each, metric.relevant_rating_threshold)) for each in (found, known))
    return retrieved / max(relevant, 1), {"relevant_docs_retrieved": retrieved, "relevant_docs": relevant}


@measure.register
def _reciprocal_rank(metric: models.MeanReciprocalRank, found: Ratings, known: Sequence[int]) -> Measured:
    relevant = _relevant(found, metric.relevant_rating_threshold)
    first = relevant.index(True) + 1 if any(relevant) else -1
    return max(1 / first, 0.0), {"first_relevant": first}


@measure.register
def _dcg(metric: models.DiscountedCumulativeGain, found: Ratings, known: Sequence[int]) -> Measured:
    gain, unrated = _discounted(_gains(found, metric.unknown_doc_rating)), {"unrated_docs": found.count(None)}
    ideal = _discounted(_gains(sorted(known, reverse=True)[: len(found)], None)) if metric.normalize else 0
    if not ideal:
        return 0.0 if metric.normalize else gain, {"dcg": gain} | unrated
    return gain / ideal, {"dcg": gain, "ideal_dcg": ideal, "normalized_dcg": gain / ideal} | unrated


@measure.register
def _expected_rank(metric: models.ExpectedReciprocalRank, found: Ratings, known: Sequence[int]) -> Measured:
    score, still_looking = 0.0, 1.0
    for rank, gain in enumerate(_gains(found, metric.unknown_doc_rating), 1):
        satisfied = gain / 2**metric.maximum_relevance
        score += still_looking * satisfied / rank
        still_looking *= 1 - satisfied
    return score, {"unrated_docs": found.count(None)}


def _relevant(ratings: Ratings, threshold: int) -> list[bool]:
    return [rating is not None and rating >= threshold for rating in ratings]


def _gains(ratings: Ratings, unknown: int | None) -> list[float]:
    return [2.0 ** ((unknown or 0) if rating is None else rating) - 1 for rating in ratings]


def _discounted(gains: Sequence[float]) -> float:
    return sum((gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1)), 0.0)
