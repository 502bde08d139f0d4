"""Nearest neighbours: the `knn` query, and the `knn` sections of a request."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from esplan.grammar.queries.vectors import MAX_CANDIDATES, KnnOptions, KnnQuery
from esplan.planner import physical
from esplan.planner.compiler import compile_query, compiles
from esplan.planner.context import Context
from esplan.planner.inner_hits import InnerScope, add_inner_hits, every_match
from esplan.planner.lower import Lowering, lower
from esplan.planner.queries.joins import Nested
from esplan.planner.tree import Bool, MatchNone, Query, boosted
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.fields.vectors import DenseVectorField
from esplan.schema.numbers import java_float

if TYPE_CHECKING:
    from esplan.grammar import request
    from esplan.runtime.arrays import Array


class Target(NamedTuple):
    """What nearness is measured to."""

    field: str
    vector: bytes
    """As the field stores one, which is quick to hash. Empty where there is no model to build it."""
    holds_bytes: bool
    similarity: float | None
    """What is less similar is left out."""

    @property
    def array(self) -> Array:
        import numpy as np

        if not self.vector:
            raise Unsupported("[query_vector_builder] in a stored query")
        return np.frombuffer(self.vector, np.int8 if self.holds_bytes else np.float32)

    def __str__(self) -> str:
        if not self.vector:
            return f"{self.field}[query_vector_builder]"
        (first,) = struct.unpack_from("b" if self.holds_bytes else "f", self.vector)
        return f"{self.field}[{first if self.holds_bytes else java_float(first)},...]"


@dataclass(frozen=True, slots=True)
class Knn(Query):
    """The `k` nearest rows of a shard, of those that pass the filters.

    For a field of the nested objects at `path`, they are the nearest object of each of `k` rows of `level`.
    """

    unscored: ClassVar[tuple[str, ...]] = ("filter", "parent_filter")

    target: Target
    k: int
    candidates: int
    filter: Query | None = None
    parent_filter: Query | None = None
    path: str | None = None
    level: str | None = None

    @property
    def field(self) -> str:
        return self.target.field

    @property
    def least_similarity(self) -> float | None:
        return self.target.similarity

    def towards(self, vector: bytes) -> Knn:
        field, _, holds_bytes, similarity = self.target
        target = Target(field, vector, holds_bytes, similarity)
        return Knn(target, self.k, self.candidates, self.filter, self.parent_filter, self.path, self.level)

    def __str__(self) -> str:
        element = "Byte" if self.target.holds_bytes else "Float"
        kind = f"DiversifyingChildren{element}Knn" if self.path else f"Knn{element}"
        filters = "".join(f"[{filter}]" for filter in self.children())
        return f"{kind}VectorQuery:{self.target}[{self.k}]{filters}"


@dataclass(frozen=True, slots=True)
class ExactKnn(Query):
    """Every row that has a vector, scored."""

    target: Target

    def __str__(self) -> str:
        return "DenseVectorQuery." + ("Bytes" if self.target.holds_bytes else "Floats")


@dataclass(frozen=True, slots=True)
class ScoredDocs(Query):
    """Documents of one shard that an earlier step chose and scored. `docs` ascend."""

    docs: tuple[int, ...]
    scores: tuple[float, ...]
    description: str
    why: str = ""
    """How they were found."""
    target: Target | None = None
    """If it has a `similarity`, that is yet to be applied."""

    def __str__(self) -> str:
        return "ScoreAndDocQuery"


class KnnSection(NamedTuple):
    """Its `k` nearest over all shards join the matches of the request's query."""

    query: Query
    k: int
    boost: float
    name: str | None
    path: str | None

    def clause(self, neighbours: Query) -> Query:
        return boosted(Nested(neighbours, self.path, None, "max") if self.path else neighbours, self.boost)


@compiles(KnnQuery)
def compile_knn_query(model: KnnQuery, ctx: Context) -> Query:
    holders = [path for path in ctx.mapping.nested_paths if (ctx.nested_path or "").startswith(f"{path}.")]
    k = model.k or max(min(ctx.size, model.num_candidates or ctx.size), 1)
    return _compile(model, k, max(holders, key=len, default=None), ctx)


def compile_sections(models: Sequence[request.KnnSection], ctx: Context) -> tuple[KnnSection, ...]:
    if ctx.steps:  # A retriever's.
        return (_compile_section(models[0], ctx),)
    sections, listed = [], isinstance(ctx.body, dict) and isinstance(ctx.body.get("knn"), list)
    for place, model in enumerate(models):
        with ctx.inside("knn", *[place] * listed):
            sections.append(_compile_section(model, ctx))
    return tuple(sections)


def _compile_section(model: request.KnnSection, ctx: Context) -> KnnSection:
    k = model.k or max(ctx.size, 1)
    if k > (model.num_candidates or MAX_CANDIDATES):
        raise EsplanError("[num_candidates] cannot be less than [k]")
    query = _compile(model, k, None, ctx)
    path = query.path if isinstance(query, Knn) else None
    if path:
        add_inner_hits(model.inner_hits, path, Nested(query, path, None, "max"), InnerScope(path), ctx)
    return KnnSection(query, k, model.boost, model.name, path)


def _compile(model: KnnOptions, k: int, level: str | None, ctx: Context) -> Query:
    field = ctx.mapping.field(model.field)
    path = field.nested_path if field else None
    filters = _compile_filters(model, path, level, ctx) if model.filter else (None, None)
    if field is None:
        return MatchNone(f"unmapped field [{model.field}]")
    if not isinstance(field, DenseVectorField):
        raise EsplanError("[knn] queries are only supported on [dense_vector] fields", code="wrong-type")
    if not field.options.index:
        reason = f"to perform knn search on field [{field.name}], its mapping must have [index] set to [true]"
        raise EsplanError(reason, code="not-searchable")
    with ctx.inside("query_vector_builder" if model.query_vector_builder else "query_vector"):
        given = model.query_vector if model.query_vector is not None else _embed(model, ctx)
        vector = b"" if given is None else field.query_vector(given).tobytes()
    target = Target(field.name, vector, field.holds_bytes, model.similarity)
    candidates = max(model.num_candidates or min(int(1.5 * k + 0.5), MAX_CANDIDATES), k)
    return Knn(target, k, candidates, *filters, path, level)


def _embed(model: KnnOptions, ctx: Context) -> Sequence[float] | None:
    assert model.query_vector_builder
    text = model.query_vector_builder.text_embedding
    return ctx.embed(text.model_id, text.model_text) if ctx.embed else None


def _compile_filters(
    model: KnnOptions, path: str | None, level: str | None, ctx: Context
) -> tuple[Query | None, Query | None]:
    """Those for the vector's own row, and those for its parent."""
    with ctx.nested(level if path else ctx.nested_path):
        filters = [compile_query(each, ctx) for each in model.filter]
    own = tuple([each for each in filters if path is None or _stays_inside(each, path)])
    parents = tuple([each for each in filters if each not in own])
    return Bool(filter=own) if own else None, Bool(filter=parents) if parents else None


def _stays_inside(filter: Query, path: str) -> bool:
    nodes = list(filter.walk())
    fields = [name for node in nodes if isinstance(name := getattr(node, "field", None), str)]
    inside = bool(fields) and all(name.startswith(f"{path}.") for name in fields)
    return inside and not any(isinstance(node, Nested) for node in nodes)


@every_match.register
def _every_vector(query: Knn) -> Query:
    exact = ExactKnn(query.target)
    return Bool((exact,), (query.filter,)) if query.filter else exact


@lower.register
def _lower_knn(query: Knn, lowering: Lowering) -> physical.Operator:
    found = lowering.statistics.expand(query)
    if isinstance(found, ScoredDocs):
        return lower(found, lowering)
    why = "graph walk or exact scan: waits for statistics"
    return physical.Computed(query, query.k, (), lowering.boost, lowering.scores, why=why)


@lower.register
def _lower_scored_docs(query: ScoredDocs, lowering: Lowering) -> physical.Operator:
    return physical.Computed(query, len(query.docs), (), lowering.boost, lowering.scores, why=query.why)
