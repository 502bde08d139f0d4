"""Nearest neighbours as operators, and documents whose scores are given."""

from __future__ import annotations

from bisect import bisect_left

import numpy as np

from esplan.executor.computed import NO_MATCHES, Run, Scored, compute, expand, explain_computed
from esplan.executor.explanation import Explanation, match, no_match
from esplan.executor.hit_keys import docs_of, scores_of
from esplan.executor.searcher import Searcher
from esplan.executor.sorting import Hit
from esplan.executor.top_hits import hits_of
from esplan.executor.vectors.scoring import least_score, metric_of
from esplan.executor.vectors.shard_search import nearest, search_of
from esplan.planner.queries.knn import ExactKnn, Knn, ScoredDocs, Target
from esplan.planner.tree import Query
from esplan.planner.vector_strategy import describe
from esplan.runtime import bitsets
from esplan.schema.numbers import java_float


def neighbours(query: Query, searcher: Searcher) -> list[Hit]:
    """A `knn` section's hits on this shard, the best first. For a nested field they are objects."""
    if not isinstance(query, Knn):
        return []
    keys = nearest(query, searcher).keys
    if query.target.similarity is not None and len(keys):
        keys = keys[scores_of(keys) >= _least_score(query.target, searcher)]
    return hits_of(keys, searcher.place)


@expand.register(Knn)
def _search(query: Knn, searcher: Searcher) -> Query:
    keys, choices = nearest(query, searcher)
    keys = keys[np.argsort(docs_of(keys))]
    docs, scores = tuple(docs_of(keys)), tuple(scores_of(keys).tolist())
    return ScoredDocs(docs, scores, f"within top {len(docs)} docs", describe(choices), query.target)


@compute.register
def _run_given(query: ScoredDocs, run: Run) -> Scored:
    base = run.leaf.base
    here = slice(bisect_left(query.docs, base), bisect_left(query.docs, base + run.leaf.segment.row_count))
    rows, scores = np.array(query.docs[here], np.int32) - base, np.array(query.scores[here], np.float32)
    return _similar_enough(Scored(rows, scores), query.target, run) if len(rows) else NO_MATCHES


@compute.register
def _run_exact(query: ExactKnn, run: Run) -> Scored:
    if (search := search_of(run.leaf.segment, query.target.field)) is None:
        return NO_MATCHES
    rows = search.vectors.rows
    nodes = np.flatnonzero(bitsets.contains(run.within, rows)).astype(np.int32)
    scores = scores_of(search.score(query.target.array, nodes, 0))
    return _similar_enough(Scored(rows[nodes], scores), query.target, run)


def _similar_enough(found: Scored, target: Target | None, run: Run) -> Scored:
    rows, scores = found
    if target and target.similarity is not None:
        kept = scores >= _least_score(target, run.searcher)
        rows, scores = rows[kept], scores[kept]
    return Scored(rows, scores * np.float32(run.operator.boost))


def _least_score(target: Target, searcher: Searcher) -> np.float32:
    options = searcher.mapping.stored_field(target.field).options
    return least_score(
        metric_of(options.element_type, options.similarity), target.similarity or 0, options.dims
    )


@explain_computed.register
def _explain_given(query: ScoredDocs, run: Run, row: int, score: np.float32 | None) -> Explanation:
    target, doc = query.target, run.leaf.base + row
    if score is not None:
        return _within_limit(match(score, query.description), target)
    if target is None or target.similarity is None or doc not in query.docs:
        return no_match(query.description.replace("within", "not in"))
    found, least = np.float32(query.scores[query.docs.index(doc)]), _least_score(target, run.searcher)
    return no_match(
        f"vector found, but score [{java_float(found)}] is less than matching minimum score "
        f"[{java_float(least)}] from similarity [{java_float(target.similarity)}]",
        match(found * np.float32(run.operator.boost), query.description),
    )


@explain_computed.register
def _explain_exact(query: ExactKnn, run: Run, row: int, score: np.float32 | None) -> Explanation:
    if score is None:
        return no_match("Document not found in vector values for field: " + query.target.field)
    return _within_limit(exact_match(score), query.target)


def exact_match(score: np.float32) -> Explanation:
    return match(score, f"found vector with calculated similarity: {java_float(score)}")


def _within_limit(found: Explanation, target: Target | None) -> Explanation:
    limited = target and target.similarity is not None
    return match(found.value, "vector similarity within limit", found) if limited else found
