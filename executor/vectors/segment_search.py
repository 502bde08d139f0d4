"""The nearest vectors of one segment."""

import threading
from typing import NamedTuple

import numpy as np

from esplan.executor.vectors.candidates import find_candidates
from esplan.executor.vectors.scoring import (
    BYTE_DOT_PRODUCT,
    COSINE,
    DISTANCE,
    HAMMING,
    metric_of,
    score_vectors,
)
from esplan.planner.vector_strategy import comparisons_of_walk
from esplan.runtime.arrays import F32, I32, I64, U64, Array, frozen
from esplan.runtime.kernel import launch
from esplan.storage.hnsw.walk import Scratch
from esplan.storage.vectors import Vectors

EVERY_ROW = frozen(np.empty(0, np.uint64))
COMPARING_STEPS, SCORING_STEPS = 10, 40


class Found(NamedTuple):
    keys: I64
    """Hit keys, in no order."""
    compared: int
    walked: bool


class _Room(threading.local):
    scratch = Scratch.of(0)


_room = _Room()


class SegmentSearch:
    """Serves every request. It checks what the kernels rely on."""

    def __init__(self, vectors: Vectors) -> None:
        assert vectors.index
        self.vectors, self.index, self.count = vectors, vectors.index, len(vectors.rows)
        element_type, similarity, self.m, _ = self.index.indexing
        self._row_shape = 1, len(self.index.centre)
        self.has_graph = len(self.index.graph.links) > 0
        self._metric, self._by_angle = metric_of(element_type, similarity), similarity == "cosine"
        self._by_distance = self._metric in (DISTANCE, HAMMING)
        self._slack = self._rounding_of_scores()

    def nearest(self, query: Array, base: int, allowed: U64, passing: int, k: int, beam: int) -> Found:
        """At least `k` of the `passing` vectors whose rows are `allowed`. With no `beam`, the nearest."""
        index, wanted = self.index, self._as_row(query)
        if len(_room.scratch.trail) <= self.count:
            _room.scratch = Scratch.of(self.count)
        scratch = _room.scratch
        comparisons = comparisons_of_walk(beam, self.m) * self.count // passing if beam else passing
        work = comparisons * COMPARING_STEPS + min(k, passing) * SCORING_STEPS
        search = launch(find_candidates, work)
        _room.scratch = _Room.scratch  # An interrupted walk leaves its marks behind.
        nodes, compared, walked = search(
            index.graph, index.codes, index.centre, self.vectors.rows, allowed, wanted,
            self._by_angle, self._by_distance, self._slack, k, beam, passing, scratch,
        )  # fmt: skip
        _room.scratch = scratch
        # Both kernels are told of the whole job, so that neither is left uncompiled beside the other.
        return Found(self._score(wanted, nodes, base, work), compared, walked)

    def score(self, query: Array, nodes: I32, base: int) -> I64:
        """The hit key of each of `nodes`."""
        return self._score(self._as_row(query), nodes, base, 0)

    def _score(self, wanted: F32, nodes: I32, base: int, work: int) -> I64:
        matrix, rows = self.vectors.matrix, self.vectors.rows
        if matrix.dtype != np.float32:
            matrix, rows = self.index.indexing.as_floats(matrix[nodes]), frozen(rows[nodes])
            nodes = np.arange(len(nodes), dtype=np.int32)
        score = launch(score_vectors, max(work, len(nodes) * SCORING_STEPS))
        return score(matrix, nodes, rows, base, wanted[0], self._metric)

    def _as_row(self, query: Array) -> F32:
        return self.index.indexing.as_floats(query).reshape(self._row_shape)

    def _rounding_of_scores(self) -> float:
        """By how much closeness can differ between vectors whose exact scores tie, or come out swapped."""
        centre = self.index.centre.astype(np.float64)
        if self._metric == COSINE:
            return 2e-3  # Vectors this near unit length are scored as they are.
        flattening = len(centre) / 100 if self._metric == BYTE_DOT_PRODUCT else 0
        return 1e-5 + flattening + (0 if self._by_distance else 2e-5 * float(centre @ centre))
