"""A similarity bound to the statistics of some terms. Every figure is rounded as Lucene rounds it."""

import math
from functools import lru_cache
from typing import NamedTuple

from esplan.planner.statistics import FieldTotals
from esplan.schema.numbers import float32
from esplan.schema.settings import Similarity


class TermWeight(NamedTuple):
    """A match scores `weight * tf`, where BM25's tf is below 1, and the boolean similarity's is 1."""

    weight: float
    boost: float
    idf: float
    doc_freqs: tuple[int, ...]
    doc_count: int
    average_length: float
    similarity: Similarity


def idf(doc_freq: int, doc_count: int) -> float:
    return float32(math.log(1 + (doc_count - doc_freq + 0.5) / (doc_freq + 0.5)))


@lru_cache(maxsize=4096)
def weigh(
    similarity: Similarity, boost: float, totals: FieldTotals, doc_freqs: tuple[int, ...]
) -> TermWeight:
    """The weight of one term, or of a phrase, whose terms' idfs add up."""
    doc_count = totals.doc_count or 1
    if similarity.type == "boolean":
        return TermWeight(boost, boost, 1.0, doc_freqs, doc_count, 1.0, similarity)
    if len(doc_freqs) == 1:
        total_idf = idf(min(doc_freqs[0], doc_count), doc_count)
    else:
        total_idf = float32(sum([idf(min(doc_freq, doc_count), doc_count) for doc_freq in doc_freqs]))
    boost = float32(boost * float32(1 + float32(similarity.k1)))  # Elasticsearch keeps this old factor.
    average_length = float32((totals.total_freq or 1) / doc_count)
    weight = float32(boost * total_idf)
    return TermWeight(weight, boost, total_idf, doc_freqs, doc_count, average_length, similarity)
