"""The exact scores of vectors, in Lucene's float32 arithmetic."""

import numpy as np

from esplan.executor.core.windows import hit_key
from esplan.runtime.arrays import F32, I32, I64
from esplan.runtime.intrinsics import widen
from esplan.runtime.kernel import kernel
from esplan.runtime.simd import FLOAT_LANES, dot_floats, preload

COSINE, DOT_PRODUCT, DISTANCE, INNER_PRODUCT, BYTE_COSINE, BYTE_DOT_PRODUCT, HAMMING = range(7)
METRICS = {
    "cosine": COSINE,
    "dot_product": DOT_PRODUCT,
    "l2_norm": DISTANCE,
    "max_inner_product": INNER_PRODUCT,
}
_OF_BYTES = {
    ("byte", "cosine"): BYTE_COSINE,
    ("byte", "dot_product"): BYTE_DOT_PRODUCT,
    ("bit", "l2_norm"): HAMMING,
}

ONE_BY_ONE = 32  # Up to here Lucene adds products in turn. Beyond, its last bits depend on the processor.
UNIT_TOLERANCE = np.float32(1e-3)
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


def metric_of(element_type: str, similarity: str) -> int:
    return _OF_BYTES.get((element_type, similarity), METRICS[similarity])


def least_score(metric: int, similarity: float, dims: int) -> np.float32:
    """The score at a request's `similarity`, which for l2_norm is a distance and not its square."""
    with np.errstate(over="ignore"):
        raw = np.float32(similarity)
        return score_of(metric, raw * raw if metric == DISTANCE else raw, dims)


@kernel(inline=True)
def score_of(metric: int, raw: np.float32, dims: int) -> np.float32:
    if metric == DISTANCE:
        return _ONE / (_ONE + raw)
    if metric == HAMMING:
        return (np.float32(dims) - raw) / np.float32(dims)
    if metric == INNER_PRODUCT:
        return _ONE / (_ONE - raw) if raw < 0 else raw + _ONE
    if metric == BYTE_DOT_PRODUCT:
        return _HALF + raw / np.float32(dims << 15)
    return max((_ONE + raw) * _HALF, _ZERO)


@kernel(allocates=True)
def score_vectors(matrix: F32, places: I32, docs: I32, base: int, query: F32, metric: int) -> I64:
    """The hit key of each `matrix[places[i]]`, whose document is `base + docs[places[i]]`."""
    dims, keys = len(query), np.empty(len(places), np.int64)
    wanted = query / (_length(query) if metric == COSINE else _ONE)
    for i in range(len(places)):
        for ahead in range(i + 2 if i else 0, min(i + 3, len(places))):
            for at in range(0, dims, FLOAT_LANES):
                preload(matrix, widen(places[ahead]) * dims + at)
        raw = _compare(matrix[places[i]], wanted, metric)
        keys[i] = hit_key(score_of(metric, raw, dims), base + widen(docs[places[i]]))
    return keys


@kernel(allocates=True)
def _compare(vector: F32, query: F32, metric: int) -> np.float32:
    if metric in (DISTANCE, HAMMING):
        difference = vector - query
        return _dot(difference, difference)
    if metric == BYTE_COSINE:
        squares = np.float64(_dot(vector, vector)) * np.float64(_dot(query, query))
        return np.float32(np.float64(_dot(vector, query)) / np.sqrt(squares))
    length = _length(vector) if metric == COSINE else _ONE
    return _dot(vector, query) if length == _ONE else _dot(vector / length, query)


@kernel(inline=True)
def _length(vector: F32) -> np.float32:
    """Elasticsearch takes a vector that is nearly of unit length as it is."""
    square = _dot(vector, vector)
    return _ONE if abs(square - _ONE) < UNIT_TOLERANCE else np.float32(np.sqrt(np.float64(square)))


@kernel(inline=True)
def _dot(a: F32, b: F32) -> np.float32:
    body = len(a) - len(a) % FLOAT_LANES if len(a) > ONE_BY_ONE else 0
    total = np.float32(dot_floats(a[:body], b[:body])) if body else _ZERO
    for i in range(body, len(a)):
        total = np.float32(np.float64(a[i]) * np.float64(b[i]) + np.float64(total))  # A fused multiply-add.
    return total
