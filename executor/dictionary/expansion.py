"""The terms that a pattern, a fuzzy text or a range stands for."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from esplan.executor.dictionary.fuzzy import within_edits
from esplan.executor.dictionary.intersect import matching_ordinals
from esplan.planner.context import MAX_CLAUSES
from esplan.planner.queries.fuzzy import Fuzzy
from esplan.planner.queries.patterns import MultiTerm, Pattern, Prefix
from esplan.planner.tree import Range, Term
from esplan.runtime.arrays import Array
from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.schema.numbers import float32
from esplan.storage.postings import Postings
from esplan.storage.snapshot import Leaf
from esplan.storage.terms import Terms


class Expansion(NamedTuple):
    text: str
    boost: float
    """How like the query it is: 1 unless the query is fuzzy, and never below 0."""
    doc_freq: int


def ordinals_of(source: Term | MultiTerm | Range, terms: Terms) -> Array:
    """Ascending."""
    match source:
        case Term(text=text):
            ordinal = terms.find(text.encode())
            return np.arange(max(ordinal, 0), ordinal + 1)
        case Prefix(text=text, case_insensitive=False):
            return np.arange(*terms.prefixed(text.encode()))
        case Pattern():
            return matching_ordinals(source.automaton(), terms)
        case Fuzzy():
            return _near(source, terms)[0]
        case Range(low=bytes() | None as low, high=bytes() | None as high):
            return np.arange(*terms.between(low, high, source.include_low, source.include_high))
    raise TypeError(source)


def _near(query: Fuzzy, terms: Terms) -> tuple[Array, Array]:
    return within_edits(terms, query.text, query.max_edits, query.prefix_length, query.transpositions)


def top_size(query: MultiTerm | Range) -> int | None:
    """How many terms the query's `rewrite` keeps, or None if it takes them all."""
    if isinstance(query, Fuzzy) and query.rewrite is None:
        return min(query.max_expansions, MAX_CLAUSES)
    if isinstance(query, MultiTerm) and query.rewrite and query.rewrite.startswith("top_terms_"):
        return min(int(query.rewrite.rpartition("_")[2]), MAX_CLAUSES)
    return None


def expansions(query: MultiTerm | Range, leaves: Sequence[Leaf], size: int | None) -> list[Expansion]:
    """The shard's `size` best terms, or all of them if that is None, in the order of the dictionary."""
    limit = size or MAX_CLAUSES + 1
    boosts: dict[str, float] = {}
    doc_freqs: dict[str, int] = {}
    for leaf in leaves:
        if postings := leaf.segment.postings.get(query.field):
            for text, edits, doc_freq in _candidates(query, postings, limit):
                boosts[text] = (
                    _likeness(edits, min(len(text), len(query.text))) if isinstance(query, Fuzzy) else 1.0
                )
                doc_freqs[text] = doc_freqs.get(text, 0) + doc_freq
    if size is None and len(boosts) > MAX_CLAUSES:
        reason = f"[{query}] exceeds maxClauseCount [ Boolean maxClauseCount is set to {MAX_CLAUSES}]"
        help = "narrow the pattern, or keep its best terms with a `rewrite` of top_terms_N"
        raise EsplanError(reason, "too_many_clauses", code="too-many-clauses", help=help)
    best = sorted(boosts, key=lambda text: (-boosts[text], text))[:limit]
    return [Expansion(text, max(boosts[text], 0), doc_freqs[text]) for text in sorted(best)]


def _candidates(query: MultiTerm | Range, postings: Postings, limit: int) -> Iterable[tuple[str, int, int]]:
    """Each term that may be among the best, with its edits and its document frequency."""
    if isinstance(query, Fuzzy):
        ordinals, edits = _near(query, postings.terms)
    else:
        ordinals = ordinals_of(query, postings.terms)[:limit]
        edits = np.zeros_like(ordinals)
    spend(len(ordinals) * 2 * PYTHON_STEP)
    return zip(
        postings.terms.decode(ordinals), edits.tolist(), postings.doc_freq[ordinals].tolist(), strict=True
    )


@lru_cache(maxsize=256)
def _likeness(edits: int, shorter_length: int) -> float:
    if not shorter_length:
        return -math.inf if edits else 1.0
    return float32(1 - float32(edits / shorter_length))
