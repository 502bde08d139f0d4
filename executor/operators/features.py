"""distance_feature and rank_feature, with Lucene's arithmetic and words."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from esplan.executor.computed import NO_MATCHES, Run, Scored, compute, expand, explain_computed
from esplan.executor.explanation import Explanation, match, no_match
from esplan.executor.searcher import Searcher
from esplan.planner.queries.features import DistanceFeature, Feature, PrunedTokens, weighted_tokens
from esplan.planner.tree import Query
from esplan.runtime import bitsets
from esplan.runtime.arrays import F32, F64, I32, Array
from esplan.runtime.patience import spend
from esplan.runtime.ragged import changes
from esplan.schema import geo
from esplan.schema.distances import arc_distance
from esplan.schema.numbers import LONG_MAX, LONG_MIN
from esplan.storage.postings import WEIGHT_SHIFT
from esplan.storage.snapshot import Leaf

_STEPS_PER_ROW = 20


def _held(searcher: Searcher, leaf: Leaf, field: str, rows: I32 | None) -> tuple[I32, Array]:
    """Each value of a column of numbers, beside its row."""
    column = searcher.column(leaf, field)
    if column is None or not isinstance(column.values, np.ndarray):
        return NO_MATCHES.rows, np.empty(0, np.int64)
    spend(_STEPS_PER_ROW * (column.row_count if rows is None else len(rows)))
    holders, ordinals = column.pairs(rows)
    return holders, column.values.take(ordinals)


def _distances(query: DistanceFeature, values: Array) -> F64:
    if isinstance(query.origin, tuple):
        return arc_distance(*query.origin, *geo.decode(values))
    origin = np.int64(min(max(query.origin, LONG_MIN), LONG_MAX))
    return (np.maximum(values, origin) - np.minimum(values, origin)).view(np.uint64).astype(np.float64)


@compute.register
def _nearness(query: DistanceFeature, run: Run) -> Scored:
    rows, values = _held(run.searcher, run.leaf, query.field, bitsets.to_docs(run.within))
    if not len(rows):
        return NO_MATCHES
    distances, firsts = _distances(query, values), changes(rows)
    if not firsts.all():
        rows, distances = rows[firsts], np.minimum.reduceat(distances, firsts.nonzero()[0])
    return Scored(rows, (run.operator.boost * (query.pivot / (query.pivot + distances))).astype(np.float32))


@explain_computed.register
def _explain_nearness(query: DistanceFeature, run: Run, row: int, score: np.float32 | None) -> Explanation:
    if score is None:
        return no_match(f"Document {row} doesn't have a value for field {query.field}")
    values = _held(run.searcher, run.leaf, query.field, np.array([row], np.int32))[1]
    distances = _distances(query, values)
    nearest = int(values[distances.argmin()])
    figures = {"weight": run.operator.boost, "pivotDistance": query.pivot}
    if isinstance(query.origin, tuple):
        names = ("originLat", "originLon", "current lat", "current lon", "distance")
        gap = "distance"
        figures.update(zip(names, (*query.origin, *geo.decode(nearest), distances.min()), strict=True))
    else:
        gap = "value - origin"
        figures.update({"origin": query.origin, "current value": nearest})
    words = f"Distance score, computed as weight * pivotDistance / (pivotDistance + abs({gap})) from:"
    return match(score, words, *(match(figure, name) for name, figure in figures.items()))


def _weights(query: Feature, searcher: Searcher, leaf: Leaf) -> tuple[I32, F32]:
    if query.name is None:
        rows, weights = _held(searcher, leaf, query.field, None)
        return rows, weights.astype(np.float32)
    postings = leaf.segment.postings.get(query.field)
    term = postings.terms.find(query.name.encode()) if postings else -1
    if not postings or term < 0:
        return NO_MATCHES
    spend(_STEPS_PER_ROW * int(postings.doc_freq[term]))
    return postings.rows_and_weights(term)


@expand.register
def _with_pivot(query: Feature, searcher: Searcher) -> Query:
    """The mean of floats' bits is close to their geometric mean."""
    if query.function != "saturation" or query.pivot is not None:
        return query
    weights = np.concatenate(
        [NO_MATCHES.scores, *(_weights(query, searcher, leaf)[1] for leaf in searcher.leaves)]
    )
    if not len(weights):
        return replace(query, pivot=1.0)
    mean = np.float32((weights.view(np.int32) >> WEIGHT_SHIFT).sum(dtype=np.int64) / len(weights))
    return replace(query, pivot=float(np.int32(int(mean) << WEIGHT_SHIFT).view(np.float32)))


@expand.register
def _prune(query: PrunedTokens, searcher: Searcher) -> Query:
    held = [postings for leaf in searcher.leaves if (postings := leaf.segment.postings.get(query.field))]
    vocabulary, config = max((len(postings.terms) for postings in held), default=0), query.config
    mean_doc_freq = sum(postings.total_doc_freq for postings in held) / max(vocabulary, 1)
    heavy = np.float32(config.tokens_weight_threshold) * max(
        (weight for _, weight in query.tokens), default=0
    )

    def matters(token: str, weight: float) -> bool:
        doc_freq = searcher.statistics.doc_freq(query.field, token)
        return doc_freq > 0 and bool(
            doc_freq < config.tokens_freq_ratio_threshold * mean_doc_freq or weight > heavy
        )

    return weighted_tokens(
        query.field, [t for t in query.tokens if matters(*t) != config.only_score_pruned_tokens]
    )


@compute.register
def _feature(query: Feature, run: Run) -> Scored:
    rows, weights = _weights(query, run.searcher, run.leaf)
    boost, pivot = np.float32(run.operator.boost), np.float32(query.pivot or 0)
    scores: Array
    if query.function == "log":
        scores = boost * np.log((pivot + weights).astype(np.float64))
    elif query.function == "sigmoid":
        raised = np.float64(pivot) ** query.exponent
        scores = boost * (1 - raised / (weights.astype(np.float64) ** query.exponent + raised))
    else:
        scores = boost * (weights if query.function == "linear" else 1 - pivot / (weights + pivot))
    return Scored(rows, scores.astype(np.float32, copy=False))


_HALFWAY = "k, pivot feature value that would give a score contribution equal to w/2"
_FEATURE_WORDS = {
    "linear": ("w * S", ()),
    "log": ("w * log(a + S)", ("a, scaling factor",)),
    "saturation": ("w * S / (S + k)", (_HALFWAY,)),
    "sigmoid": (
        "w * S^a / (S^a + k^a)",
        (_HALFWAY, "a, exponent, higher values make the function grow slower before k and faster after k"),
    ),
}


@explain_computed.register
def _explain_feature(query: Feature, run: Run, row: int, score: np.float32 | None) -> Explanation:
    field, feature = query.lucene_names
    if score is None:
        return no_match(f"Feature {feature} isn't set")
    rows, weights = _weights(query, run.searcher, run.leaf)
    formula, parameters = _FEATURE_WORDS[query.function]
    return match(
        score,
        f"{query.function.title()} function on the {field} field for the {feature} feature, "
        f"computed as {formula} from:",
        match(run.operator.boost, "w, weight of this function"),
        *map(match, (query.pivot, query.exponent), parameters),
        match(weights[rows.searchsorted(row)], "S, feature value"),
    )
