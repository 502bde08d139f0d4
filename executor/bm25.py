"""BM25's arithmetic, which is Lucene's to the bit, and its explanation."""

from functools import lru_cache
from typing import Any

import numpy as np

from esplan.executor.explanation import Explanation, match
from esplan.planner.similarity import TermWeight, idf
from esplan.runtime.arrays import F32, Array, frozen
from esplan.runtime.kernel import kernel
from esplan.schema.norms import LENGTHS
from esplan.schema.numbers import java_float
from esplan.schema.settings import Similarity
from esplan.storage.postings import Postings

ONE = np.float32(1)
LAST_EXACT_NORM = 39


@kernel(inline=True)
def bm25(weight: np.float32, freq: Any, inverse_damping: Any) -> Any:
    """For float32 scalars or arrays. In this form it never falls as `freq` rises, even after rounding."""
    return weight - weight / (ONE + freq * inverse_damping)


@lru_cache(maxsize=1024)
def inverse_dampings(k1: float, b: float, average_length: float) -> F32:
    """`1 / (k1 * (1 - b + b * length / average_length))` for each of the 256 norms."""
    share, lengths = np.float32(b), np.array(LENGTHS, np.float32)
    with np.errstate(divide="ignore"):
        table: F32 = ONE / (np.float32(k1) * ((ONE - share) + share * lengths / np.float32(average_length)))
    return frozen(table)


def norms_of(postings: Postings, rows: Array) -> Array:
    return postings.norms.take(rows) if len(postings.norms) else np.ones(len(rows), np.uint8)


def score_rows(weight: TermWeight, freqs: Array, norms: Array) -> F32:
    """The scores for frequencies that were worked out outside the window kernel."""
    if weight.similarity.type == "boolean":
        return np.full(len(freqs), weight.weight, np.float32)
    scores: F32 = _score(weight, freqs.astype(np.float32), norms)
    return scores


def term_score(weight: TermWeight, freq: float, norm: int) -> np.float32:
    is_boolean = weight.similarity.type == "boolean"
    return np.float32(weight.weight if is_boolean else _score(weight, np.float32(freq), norm))


def _score(weight: TermWeight, freq: Any, norm: Any) -> Any:
    table = inverse_dampings(weight.similarity.k1, weight.similarity.b, weight.average_length)
    return bm25(np.float32(weight.weight), freq, table[norm])


def explain_score(weight: TermWeight, score: Any, freq: Explanation, norm: int) -> Explanation:
    """The parts of `score`, which the plan gave a document with this frequency and norm."""
    if weight.similarity.type == "boolean":
        return match(score, "score(BooleanWeight), computed from:", match(weight.boost, "boost, query boost"))
    description, tf = _explain_tf(weight.similarity, weight.average_length, freq, norm)
    return match(score, description, *_explain_boost_and_idf(weight), tf)


@lru_cache(maxsize=1024)
def explain_term(weight: TermWeight, freq: int, norm: int) -> Explanation:
    """A term's score and its parts, which the hits of one search often have in common."""
    occurrences = match(float(freq), "freq, occurrences of term within document")
    return explain_score(weight, term_score(weight, freq, norm), occurrences, norm)


def explain_weight(query: object, row: int, parts: Explanation) -> Explanation:
    return match(parts.value, f"weight({query} in {row}) [PerFieldSimilarity], result of:", parts)


@lru_cache(maxsize=1024)
def _explain_tf(
    similarity: Similarity, average_length: float, freq: Explanation, norm: int
) -> tuple[str, Explanation]:
    """The description of the whole score, which names the frequency, and its tf part."""
    inverse_damping = inverse_dampings(similarity.k1, similarity.b, average_length)[norm]
    approximate = " (approximate)" if norm > LAST_EXACT_NORM else ""
    tf = match(
        bm25(ONE, np.float32(freq.value), inverse_damping),
        "tf, computed as freq / (freq + k1 * (1 - b + b * dl / avgdl)) from:",
        freq,
        match(similarity.k1, "k1, term saturation parameter"),
        match(similarity.b, "b, length normalization parameter"),
        match(float(LENGTHS[norm]), f"dl, length of field{approximate}"),
        match(average_length, "avgdl, average length of field"),
    )
    return f"score(freq={java_float(float(freq.value))}), computed as boost * idf * tf from:", tf.shared()


@lru_cache(maxsize=256)
def _explain_boost_and_idf(weight: TermWeight) -> tuple[Explanation, ...]:
    terms = [
        match(
            idf(min(doc_freq, weight.doc_count), weight.doc_count),
            "idf, computed as log(1 + (N - n + 0.5) / (n + 0.5)) from:",
            match(doc_freq, "n, number of documents containing term"),
            match(weight.doc_count, "N, total number of documents with field"),
        )
        for doc_freq in weight.doc_freqs
    ]
    total = (terms[0] if len(terms) == 1 else match(weight.idf, "idf, sum of:", *terms)).shared()
    return (total,) if weight.boost == 1 else (_explain_boost(weight.boost), total)


@lru_cache(maxsize=256)
def _explain_boost(boost: float) -> Explanation:
    return match(boost, "boost").shared()
