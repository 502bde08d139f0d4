"""Writing a field's vectors with their codes and graph, for a new segment or a merged one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from esplan.runtime.arrays import I32, Array, frozen
from esplan.runtime.json import Json
from esplan.runtime.kernel import launch
from esplan.schema.batch import FieldValues
from esplan.schema.fields import FieldType
from esplan.storage.hnsw.build import Inheritance, build_graph
from esplan.storage.hnsw.codes import Codes, encode
from esplan.storage.hnsw.walk import NO_NODE
from esplan.storage.merge_input import Input
from esplan.storage.vectors import Indexing, Vectors
from esplan.storage.writer import SegmentWriter

GRAPH_FROM = 10_000  # With fewer vectors, scanning their codes takes little longer than a walk.
MOST_WEAR = 0.1  # A graph that has lost more of its nodes is built anew.
AT_A_TIME = 4096
CENTRE_SAMPLE = 1024
ENCODING_STEPS = 30


class _Source(NamedTuple):
    vectors: Vectors
    kept: Array  # Places in the matrix, in their new order.


def add_vectors(writer: SegmentWriter, name: str, field: FieldType, given: FieldValues) -> None:
    rows, options, indexing = given.rows.astype(np.int32), field.options, None
    if options.index:
        graph = options.index_options
        m = 0 if graph.type.endswith("flat") else graph.m
        indexing = Indexing(options.element_type, options.similarity, m, graph.ef_construction)
    _write(
        writer, name, rows, [_Source(Vectors(rows, np.asarray(given.values)), np.arange(len(rows)))], indexing
    )


def merge_vectors(writer: SegmentWriter, name: str, inputs: Sequence[Input]) -> None:
    """The newest segment's options hold, since a mapping's can be changed."""
    rows, sources = [], []
    for each in inputs:
        vectors = each.segment.vectors[name]
        moved = each.moved(vectors.rows)
        kept = moved.argsort(kind="stable")[np.count_nonzero(moved < 0) :]
        rows.append(moved[kept])
        sources.append(_Source(vectors, kept))
    if any(map(len, rows)):
        index = sources[-1].vectors.index
        _write(writer, name, np.concatenate(rows), sources, index.indexing if index else None)


def _write(
    writer: SegmentWriter, name: str, rows: I32, sources: list[_Source], indexing: Indexing | None
) -> None:
    example = sources[0].vectors.matrix
    matrix = writer.spool(example.dtype, example.shape[1])
    for piece in _pieces(sources):
        matrix.append(piece)
    index = _index(sources, len(rows), indexing) if indexing else {}
    writer.add("vectors", name, {"rows": rows, "matrix": matrix, **index})


def _pieces(sources: list[_Source], step: int = 1) -> Iterator[Array]:
    """Every `step`-th vector."""
    before = 0
    for vectors, kept in sources:
        chosen, before = kept[-before % step :: step], before + len(kept)
        for first in range(0, len(chosen), AT_A_TIME):
            yield vectors.matrix[chosen[first : first + AT_A_TIME]]


def _index(sources: list[_Source], count: int, indexing: Indexing) -> Json:
    sample = indexing.as_floats(np.concatenate(list(_pieces(sources, 1 + count // CENTRE_SAMPLE)))).astype(
        np.float64
    )
    by_angle, by_distance = indexing.similarity == "cosine", indexing.similarity == "l2_norm"
    if by_angle:
        sample /= np.linalg.norm(sample, axis=1, keepdims=True)
    centre = frozen(sample.mean(0).astype(np.float32))
    codes, first = Codes.empty(count, len(centre)), 0
    for piece in _pieces(sources):
        launch(encode, len(piece) * ENCODING_STEPS)(
            indexing.as_floats(piece), centre, by_angle, by_distance, codes, first
        )
        first += len(piece)
    part = {"indexing": indexing._asdict(), "centre": centre, "wear": 0.0, **codes._asdict()}
    if indexing.m and count >= GRAPH_FROM:
        inherited, part["wear"] = _largest_graph(sources, indexing)
        part |= build_graph(codes, indexing.m, indexing.ef_construction, inherited)._asdict()
    return part


def _largest_graph(sources: list[_Source], indexing: Indexing) -> tuple[Inheritance | None, float]:
    """Of those that were built with the same options and are not worn out, with its wear."""
    best, best_wear, most, first = None, 0.0, 0, 0
    for vectors, kept in sources:
        index = vectors.index
        if index and len(index.graph.links) and index.indexing == indexing and len(kept) > most:
            wear = index.wear + 1 - len(kept) / len(vectors.rows)
            if wear <= MOST_WEAR:
                moved = np.full(len(vectors.rows), NO_NODE, np.int32)
                moved[kept] = np.arange(first, first + len(kept))
                best, best_wear, most = Inheritance(index.graph, moved), wear, len(kept)
        first += len(kept)
    return best, best_wear
