"""Choosing the terms of a more_like_this query by one shard's statistics."""

import math
from typing import NamedTuple

from esplan.executor.computed import expand
from esplan.executor.searcher import Searcher
from esplan.grammar.queries.options import required_matches
from esplan.planner.context import MAX_CLAUSES
from esplan.planner.printing import float32
from esplan.planner.queries.more_like_this import MoreLikeThis, Sample
from esplan.planner.tree import Bool, MatchNone, Query, Term, boosted
from esplan.runtime import bitsets
from esplan.runtime.patience import PYTHON_STEP, spend


class _Candidate(NamedTuple):
    score: float
    term: Term


@expand.register
def _choose_terms(query: MoreLikeThis, searcher: Searcher) -> Query:
    clauses: list[Query] = []
    for sample in query.samples:
        best = _best_terms(query, sample, searcher)
        for score, term in best:
            boost = float32(query.boost_terms * score) / best[-1].score if query.boost_terms else 1.0
            clauses.append(boosted(term, boost))
    if not clauses:
        return MatchNone("no term of [like] is in enough documents")
    clauses = clauses[:MAX_CLAUSES]
    return Bool(
        should=tuple(clauses), min_should_match=required_matches(query.minimum_should_match, len(clauses))
    )


def _best_terms(query: MoreLikeThis, sample: Sample, searcher: Searcher) -> list[_Candidate]:
    """Best first, by Lucene's classic tf-idf."""
    spend(len(sample.counts) * len(sample.fields) * len(searcher.leaves) * 5 * PYTHON_STEP)
    statistics, live_rows = searcher.statistics, sum(bitsets.count(leaf.live) for leaf in searcher.leaves)
    candidates = []
    for text, count in sample.counts:
        doc_freqs = {field: statistics.doc_freq(field, text) for field in sample.fields}
        field = max(doc_freqs, key=doc_freqs.__getitem__)
        if max(query.min_doc_freq, 1) <= doc_freqs[field] <= query.max_doc_freq:
            idf = float32(math.log((live_rows + 1) / (doc_freqs[field] + 1)) + 1)
            candidates.append(_Candidate(float32(count * idf), Term(field, text)))
    return sorted(candidates, key=lambda candidate: -candidate.score)[: query.max_terms]
