"""Exact nearest neighbours, and documents whose scores are given."""

from __future__ import annotations

from typing import Any

import numpy as np

from esplan.executor.computed import Run, Scored, compute, expand, explain_computed
from esplan.executor.explanation import Explanation, match, no_match
from esplan.executor.searcher import Searcher
from esplan.planner.queries.knn import Knn, ScoredDocs
from esplan.planner.tree import Query
from esplan.runtime import bitsets
from esplan.runtime.arrays import Array
from esplan.runtime.patience import spend


@expand.register(Knn)
def _nearest(query: Knn, searcher: Searcher) -> Query:
    if query in searcher.memo:
        return searcher.memo[query]  # type: ignore[no-any-return]
    options = searcher.mapping.stored_field(query.field).options
    filter = searcher.plan(query.filter, scores=False) if query.filter else None
    found: list[tuple[Array, Array]] = [(np.empty(0, np.int64), np.empty(0, np.float32))]
    for leaf in searcher.leaves:
        if vectors := leaf.segment.vectors.get(query.field):
            spend(vectors.matrix.size)
            allowed = searcher.matching(filter, leaf, leaf.live) if filter else leaf.live
            kept = np.flatnonzero(bitsets.contains(allowed, vectors.rows))
            searcher.vectors_compared += len(kept)
            found.append(
                (vectors.rows[kept] + leaf.base, _scores(query.vector, vectors.matrix[kept], options))
            )
    docs, scores = map(np.concatenate, zip(*found, strict=True))
    best = np.sort(np.argsort(-scores, kind="stable")[: query.k])
    if query.least_similarity is not None:
        raw = np.float32(query.least_similarity)
        best = best[scores[best] >= _score_of(raw * raw if options.similarity == "l2_norm" else raw, options)]
    searcher.memo[query] = ScoredDocs(
        tuple(docs[best].tolist()), tuple(scores[best].tolist()), f"within top {len(best)} docs"
    )
    return _nearest(query, searcher)


def _scores(vector: tuple[float, ...], matrix: Array, options: Any) -> Any:
    if options.element_type == "bit":
        return _score_of(
            np.bitwise_count((matrix ^ np.array(vector, np.int8)).view(np.uint8)).sum(1), options
        )
    wanted, rows = np.array(vector, np.float64), matrix.astype(np.float64)
    if options.similarity == "l2_norm":
        return _score_of(np.square(rows - wanted).sum(1), options)
    dots = rows @ wanted
    if options.similarity == "cosine":
        dots /= np.linalg.norm(rows, axis=1) * np.linalg.norm(wanted)
    return _score_of(dots, options)


def _score_of(raw: Any, options: Any) -> Any:
    raw = np.asarray(raw, np.float32)
    if options.element_type == "bit":
        return (options.dims - raw) / options.dims
    if options.similarity == "l2_norm":
        return 1 / (1 + raw)
    if options.similarity == "max_inner_product":
        return np.where(raw < 0, 1 / (1 + np.abs(raw)), raw + 1)
    if options.similarity == "dot_product" and options.element_type == "byte":
        return 0.5 + raw / (32768 * options.dims)
    return np.maximum((1 + raw) / 2, 0)


@compute.register
def _given(query: ScoredDocs, run: Run) -> Scored:
    rows = np.array(query.docs, np.int64) - run.leaf.base
    here = (rows >= 0) & (rows < run.leaf.segment.row_count)
    return Scored(
        rows[here].astype(np.int32), np.array(query.scores, np.float32)[here] * np.float32(run.operator.boost)
    )


@explain_computed.register
def _explain_given(query: ScoredDocs, run: Run, row: int, score: np.float32 | None) -> Explanation:
    return (
        no_match(query.description.replace("within", "not in"))
        if score is None
        else match(score, query.description)
    )
