"""Nearest neighbours: the `knn` query, and the `knn` sections of a request."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from esplan.grammar.queries.vectors import MAX_CANDIDATES, KnnOptions, KnnQuery
from esplan.planner.compiler import compile_query, compiles
from esplan.planner.context import Context
from esplan.planner.tree import Bool, MatchNone, Query
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.fields.vectors import DenseVectorField
from esplan.schema.numbers import java_float

if TYPE_CHECKING:
    from esplan.grammar import request


@dataclass(frozen=True, slots=True)
class Knn(Query):
    """The `k` rows of a shard that are nearest, of those that pass `filter`."""

    unscored: ClassVar[tuple[str, ...]] = ("filter",)

    field: str
    vector: tuple[float, ...]
    k: int
    candidates: int
    filter: Query | None = None
    least_similarity: float | None = None

    def filtered(self, filter: Query) -> Knn:
        return replace(self, filter=Bool(filter=(self.filter, filter)) if self.filter else filter)

    def __str__(self) -> str:
        filter = f"[{self.filter}]" if self.filter else ""
        return f"KnnFloatVectorQuery:{self.field}[{java_float(self.vector[0])},...][{self.k}]{filter}"


@dataclass(frozen=True, slots=True)
class ScoredDocs(Query):
    """Documents of one shard that an earlier step chose and scored. `docs` ascend."""

    docs: tuple[int, ...]
    scores: tuple[float, ...]
    description: str

    def __str__(self) -> str:
        return "ScoreAndDocQuery"


class KnnSection(NamedTuple):
    """Its `k` nearest over all shards join the matches of the request's query."""

    query: Query
    k: int
    boost: float
    name: str | None


@compiles(KnnQuery)
def compile_knn_query(model: KnnQuery, ctx: Context) -> Query:
    return _compile(model, model.k or min(ctx.size, model.num_candidates or ctx.size), ctx)


def compile_sections(models: Sequence[request.KnnSection], ctx: Context) -> tuple[KnnSection, ...]:
    sections = []
    for model in models:
        with ctx.inside(*(() if ctx.steps else ("knn",))):
            k = model.k or max(ctx.size, 1)
            if k > (model.num_candidates or MAX_CANDIDATES):
                raise EsplanError("[num_candidates] cannot be less than [k]")
            if model.inner_hits:
                raise Unsupported("[inner_hits] of a [knn] section")
            sections.append(KnnSection(_compile(model, k, ctx), k, model.boost, model.name))
    return tuple(sections)


def _compile(model: KnnOptions, k: int, ctx: Context) -> Query:
    filters = tuple([compile_query(each, ctx) for each in model.filter])
    field = ctx.mapping.field(model.field)
    if field is None:
        return MatchNone(f"unmapped field [{model.field}]")
    if not isinstance(field, DenseVectorField):
        raise EsplanError("[knn] queries are only supported on [dense_vector] fields", code="wrong-type")
    if field.options.index is False:
        reason = f"to perform knn search on field [{field.name}], its mapping must have [index] set to [true]"
        raise EsplanError(reason, code="not-searchable")
    if model.query_vector is None:
        raise Unsupported("[query_vector_builder]")
    with ctx.inside("query_vector"):
        vector = tuple(field.query_vector(model.query_vector).tolist())
    candidates = model.num_candidates or min(int(1.5 * k + 0.5), MAX_CANDIDATES)
    filter = Bool(filter=filters) if filters else None
    return Knn(field.name, vector, k, max(candidates, k), filter, model.similarity)
