"""Queries on vectors."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from esplan.grammar.base import Flag, Integer, Model, Number, OneOrMany
from esplan.grammar.queries.base import AnyQuery, QueryModel
from esplan.runtime.errors import EsplanError

MAX_CANDIDATES = 10_000


class TextEmbedding(Model):
    model_id: str
    model_text: str


class QueryVectorBuilder(Model):
    text_embedding: TextEmbedding


class RescoreVector(Model):
    oversample: Annotated[Number, Field(ge=0)]


class KnnOptions(Model):
    """What the query, the section of a request and the retriever share."""

    field: str
    query_vector: Annotated[list[float] | str, Field(union_mode="left_to_right")] | None = None
    query_vector_builder: QueryVectorBuilder | None = None
    k: Integer | None = None
    num_candidates: Integer | None = None
    visit_percentage: Annotated[Number, Field(ge=0, le=100)] | None = None
    similarity: Number | None = None
    rescore_vector: RescoreVector | None = None
    filter: OneOrMany[AnyQuery] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.query_vector is None and self.query_vector_builder is None:
            raise EsplanError("either [query_vector_builder] or [query_vector] must be provided")
        if self.query_vector is not None and self.query_vector_builder is not None:
            raise EsplanError("cannot provide both [query_vector_builder] and [query_vector]")
        if self.k is not None and self.k < 1:
            raise EsplanError("[k] must be greater than 0", at=("k",))
        if self.num_candidates is not None and self.num_candidates > MAX_CANDIDATES:
            raise EsplanError(f"[num_candidates] cannot exceed [{MAX_CANDIDATES}]", at=("num_candidates",))
        if self.num_candidates is not None and self.num_candidates < (self.k or 1):
            raise EsplanError("[num_candidates] cannot be less than [k]", at=("num_candidates",))
        return self


class KnnQuery(QueryModel, KnnOptions):
    kind = "knn"


class SparseVectorQuery(QueryModel):
    kind = "sparse_vector"

    field: str
    query_vector: dict[str, Annotated[Number, Field(ge=0)]]
    prune: Flag | None = None
    pruning_config: dict[str, Any] | None = None

    unsupported_keys = frozenset({"inference_id", "query"})
