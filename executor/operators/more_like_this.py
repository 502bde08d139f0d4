"""Choosing the terms of a more_like_this query by one shard's statistics."""

import heapq
import math
from dataclasses import dataclass, field

from esplan.executor.computed import expand
from esplan.executor.searcher import Searcher
from esplan.grammar.queries.options import required_matches
from esplan.planner.context import MAX_CLAUSES
from esplan.planner.queries.more_like_this import MoreLikeThis, Sample
from esplan.planner.tree import Bool, MatchNone, Query, Term, boosted
from esplan.runtime import bitsets
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.schema.numbers import float32


@dataclass(frozen=True, slots=True, order=True)
class _Candidate:
    score: float
    term: Term = field(compare=False)


@expand.register
def _choose_terms(query: MoreLikeThis, searcher: Searcher) -> Query:
    clauses: list[Query] = []
    for sample in query.samples:
        best = _best_terms(query, sample, searcher)
        for chosen in best:
            boost = float32(query.boost_terms * chosen.score) / best[0].score if query.boost_terms else 1.0
            clauses.append(boosted(chosen.term, boost))
    if not clauses:
        return MatchNone("no term of [like] is in enough documents")
    clauses = clauses[:MAX_CLAUSES]
    return Bool(
        should=tuple(clauses), min_should_match=required_matches(query.minimum_should_match, len(clauses))
    )


def _best_terms(query: MoreLikeThis, sample: Sample, searcher: Searcher) -> list[_Candidate]:
    """Best last, by Lucene's classic tf-idf."""
    spend(len(sample.counts) * len(sample.fields) * len(searcher.leaves) * 5 * PYTHON_STEP)
    statistics, live_rows = searcher.statistics, sum(bitsets.count(leaf.live) for leaf in searcher.leaves)
    heap: list[_Candidate] = []
    for text, count in sample.counts:
        doc_freqs = {name: statistics.doc_freq(name, text) for name in sample.fields}
        name = max(doc_freqs, key=doc_freqs.__getitem__)
        if max(query.min_doc_freq, 1) <= doc_freqs[name] <= query.max_doc_freq:
            idf = float32(math.log((live_rows + 1) / (doc_freqs[name] + 1)) + 1)
            _offer(heap, _Candidate(float32(count * idf), Term(name, text)), query.max_terms)
    return sorted(heap)


def _offer(heap: list[_Candidate], candidate: _Candidate, size: int) -> None:
    """`heapq.heappushpop` would settle ties otherwise than Lucene does, and so keep other terms."""
    if len(heap) < size:
        heapq.heappush(heap, candidate)
    elif heap[0] < candidate:
        at = 0
        while (children := range(len(heap))[2 * at + 1 : 2 * at + 3]) and (
            heap[least := min(children, key=heap.__getitem__)] < candidate
        ):
            heap[at], at = heap[least], least
        heap[at] = candidate
