"""A field's dense vectors."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from esplan.runtime.arrays import F32, I32, Array, frozen
from esplan.runtime.json import Json
from esplan.storage.hnsw.codes import Codes
from esplan.storage.hnsw.walk import NO_GRAPH, Graph


class Indexing(NamedTuple):
    """The mapping's options when the segment was made. A `flat` type has an `m` of 0."""

    element_type: str
    similarity: str
    m: int
    ef_construction: int

    def as_floats(self, vectors: Array) -> F32:
        """Bits become 0 and 1, so that their squared distance is the Hamming distance."""
        if self.element_type == "bit":
            vectors = np.unpackbits(vectors.view(np.uint8), axis=-1)
        floats = vectors.astype(np.float32, copy=False)
        return frozen(floats) if floats.flags.writeable else floats


class VectorIndex(NamedTuple):
    indexing: Indexing
    centre: F32
    codes: Codes
    graph: Graph  # NO_GRAPH for a `flat` type or few vectors
    wear: float  # The share of the graph's nodes that merges have cut out of it.


@dataclass(frozen=True, slots=True, eq=False)
class Vectors:
    """`matrix[i]` belongs to row `rows[i]`. Rows ascend. The matrix has the type that the schema gave it."""

    rows: I32
    matrix: Array
    index: VectorIndex | None = None  # None if the field is only for scripts.

    @classmethod
    def of(cls, part: Json) -> Vectors:
        if "indexing" not in part:
            return cls(part["rows"], part["matrix"])
        graph = Graph(*map(part.__getitem__, Graph._fields)) if "links" in part else NO_GRAPH
        codes = Codes(part["values"], part["factors"])
        index = VectorIndex(Indexing(**part["indexing"]), part["centre"], codes, graph, part["wear"])
        return cls(part["rows"], part["matrix"], index)
