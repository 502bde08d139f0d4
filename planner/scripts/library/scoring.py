"""The functions of score scripts."""

from typing import Any

import numpy as np

from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.casts import caster
from esplan.planner.scripts.decay import beyond, curve_constant, decayed
from esplan.planner.scripts.lanes import lanes_of, lanewise
from esplan.planner.scripts.library.dates import Moment
from esplan.planner.scripts.library.documents import Document, GeoPoint
from esplan.planner.scripts.members import Doubles, method, static
from esplan.planner.scripts.values import JavaObject, elements
from esplan.runtime.arrays import Array
from esplan.runtime.units import parse_millis
from esplan.schema.distances import arc_distance, parse_distance
from esplan.schema.geo import parse_point


@static("saturation")
def _saturation(value: Doubles, pivot: Doubles) -> Any:
    return lanewise(lambda x, k: x / (k + x), value, pivot)


@static("sigmoid")
def _sigmoid(value: Doubles, pivot: Doubles, exponent: Doubles) -> Any:
    return lanewise(
        lambda x, k, a: np.power(x, a) / (np.power(k, a) + np.power(x, a)), value, pivot, exponent
    )


@static("randomScore", binds="doc")
def _random_score(doc: Document, seed: int, field: str = "") -> Any:
    return doc.random_score(seed, field or None)


def _define_decays(shape: str) -> None:
    def at(distance: Any, scale: float, offset: float, decay: float) -> Any:
        constant = curve_constant(shape, scale, decay)
        return lanewise(lambda x: decayed(shape, beyond(offset, x), constant), distance)

    @static(f"decayNumeric{shape.title()}")
    def of_number(origin: float, scale: float, offset: float, decay: float, value: Doubles) -> Any:
        return at(lanewise(np.subtract, value, origin), scale, offset, decay)

    @static(f"decayDate{shape.title()}")
    def of_date(origin: str, scale: str, offset: str, decay: float, date: Moment) -> Any:
        distance = lanewise(np.subtract, date.epoch_millis, Moment.parse(origin).epoch_millis)
        return at(distance, parse_millis(scale, "scale"), parse_millis(offset, "offset"), decay)

    @static(f"decayGeo{shape.title()}")
    def of_point(origin: str, scale: str, offset: str, decay: float, point: GeoPoint) -> Any:
        distance = lanewise(arc_distance, *parse_point(origin), point.lat, point.lon)
        return at(distance, parse_distance(scale), parse_distance(offset), decay)


for _shape in ("gauss", "exp", "linear"):
    _define_decays(_shape)


def _vectors(doc: Document, query: Any, field: str, bytes_only: bool = False) -> tuple[Array, Array, str]:
    """The documents' vectors, the query's, and their element type."""
    matrix, element = doc.vectors(field)
    if bytes_only and element not in ("byte", "bit"):
        raise Thrown("hamming distance is only supported for byte or bit vectors")
    if type(query) is str:
        vector: Array = np.frombuffer(bytes.fromhex(query), np.int8)
    else:
        vector = np.array(list(map(caster("double"), elements(query))), np.float32)
    if element == "bit" and len(vector) == 8 * matrix.shape[1]:
        matrix, element = np.unpackbits(matrix.view(np.uint8), axis=1), "float"
    if len(vector) != matrix.shape[1]:
        counts = f"[{len(vector)}] than the document vectors [{matrix.shape[1]}]"
        raise Thrown(f"The query vector has a different number of dimensions {counts}.")
    if element == "bit":
        matrix, vector = (np.unpackbits(x.astype(np.int8).view(np.uint8), axis=-1) for x in (matrix, vector))
    kind = np.float64 if element in ("byte", "bit") else np.float32  # A float64 sums bytes exactly.
    return matrix.astype(kind, copy=False), vector.astype(kind), element


def _each(results: Array) -> Any:
    return lanes_of(results.astype(np.float64))


def _dots(left: Array, right: Array) -> Array:
    """Not by BLAS, whose sums for a row depend on the rows around it."""
    products: Array = np.einsum("...i,...i", left, right)
    return products


@static("dotProduct", binds="doc")
def _dot_product(doc: Document, query: Any, field: str) -> Any:
    return _each(_dots(*_vectors(doc, query, field)[:2]))


@static("cosineSimilarity", binds="doc")
def _cosine_similarity(doc: Document, query: Any, field: str) -> Any:
    matrix, vector, element = _vectors(doc, query, field)
    if element == "bit":
        raise Thrown("cosineSimilarity is not supported for bit vectors.")
    if not vector.any():
        raise Thrown("The [cosine] similarity does not support vectors with zero magnitude.")
    unit = vector / np.sqrt(_dots(vector, vector))
    return _each(_dots(matrix, unit) / np.sqrt(_dots(matrix, matrix)).astype(np.float64))


@static("l1norm", binds="doc")
def _l1_norm(doc: Document, query: Any, field: str) -> Any:
    matrix, vector, _ = _vectors(doc, query, field)
    return _each(np.abs(matrix - vector).sum(axis=1, dtype=np.float64))


@static("l2norm", binds="doc")
def _l2_norm(doc: Document, query: Any, field: str) -> Any:
    matrix, vector, _ = _vectors(doc, query, field)
    gaps = matrix - vector
    return _each(np.sqrt(_dots(gaps, gaps).astype(np.float64)))


@static("hamming", binds="doc")
def _hamming(doc: Document, query: Any, field: str) -> Any:
    matrix, vector, _ = _vectors(doc, query, field, bytes_only=True)
    return _each(
        np.bitwise_count((matrix.astype(np.int8) ^ vector.astype(np.int8)).view(np.uint8)).sum(axis=1)
    )


class ExplanationHolder(JavaObject):
    """`explanation`, through which a score script describes itself. It is null unless a hit is explained."""

    java_types = ("ExplanationHolder",)
    description: str | None = None


@method(ExplanationHolder, "set")
def _describe(holder: ExplanationHolder, description: str) -> None:
    holder.description = description
