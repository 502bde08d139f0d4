"""Retrievers: trees of searches whose results are fused. `retriever.chosen` is the one it holds."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from esplan.grammar.base import AnyCase, Choice, Count, Integer, Model, Number, OneOrMany, Scalar
from esplan.grammar.faults import malformed
from esplan.grammar.hits import Collapse
from esplan.grammar.queries import AnyQuery
from esplan.grammar.queries.compound import PinnedDocuments
from esplan.grammar.queries.options import BoostedField
from esplan.grammar.queries.vectors import KnnOptions
from esplan.grammar.rescore import Rescore
from esplan.grammar.sort import Sort

Normalizer = Annotated[Literal["none", "minmax", "l2_norm"], AnyCase]
Weight = Annotated[Number, Field(ge=0)]


class RetrieverOptions(Model):
    filter: OneOrMany[AnyQuery] = ()
    min_score: Number | None = None
    name: Annotated[str | None, Field(alias="_name")] = None


class StandardRetriever(RetrieverOptions):
    query: AnyQuery | None = None
    sort: Sort = ()
    search_after: tuple[Scalar | None, ...] | None = None
    terminate_after: Count = 0
    collapse: Collapse | None = None


class KnnRetriever(RetrieverOptions, KnnOptions):
    @model_validator(mode="after")
    def _requires_k(self) -> Self:
        if self.k is None:
            help = 'unlike the `knn` query, the retriever does not take `k` from `size`: add "k": 10'
            raise malformed("Required [k]", code="missing-key", help=help)
        return self


class CompoundRetriever(RetrieverOptions):
    rank_window_size: Count = 10


class FusingRetriever(CompoundRetriever):
    """Takes `retrievers`, or a `query` text for `fields`."""

    query: str | None = None
    fields: tuple[BoostedField, ...] = ()


class WeightedRetriever(Model):
    retriever: Retriever
    weight: Weight = 1.0

    @model_validator(mode="before")
    @classmethod
    def _from_bare(cls, value: Any) -> Any:
        bare = isinstance(value, dict) and not value.keys() & {"retriever", "weight"}
        return {"retriever": value} if bare else value


class RrfRetriever(FusingRetriever):
    retrievers: tuple[WeightedRetriever, ...] = ()
    rank_constant: Annotated[Integer, Field(ge=1)] = 60


class NormalizedRetriever(Model):
    retriever: Retriever
    weight: Weight = 1.0
    normalizer: Normalizer | None = None


class LinearRetriever(FusingRetriever):
    retrievers: tuple[NormalizedRetriever, ...] = ()
    normalizer: Normalizer | None = None


class RescorerRetriever(RetrieverOptions):
    retriever: Retriever
    rescore: Annotated[OneOrMany[Rescore], Field(min_length=1)]


class PinnedRetriever(CompoundRetriever, PinnedDocuments):
    retriever: Retriever


class RerankerRetriever(CompoundRetriever):
    retriever: Retriever
    field: str
    inference_text: str
    inference_id: str = ".rerank-v1-elasticsearch"

    unsupported_keys = frozenset({"chunk_rescorer"})


class Retriever(Choice):
    standard: StandardRetriever | None = None
    knn: KnnRetriever | None = None
    rrf: RrfRetriever | None = None
    linear: LinearRetriever | None = None
    rescorer: RescorerRetriever | None = None
    pinned: PinnedRetriever | None = None
    text_similarity_reranker: RerankerRetriever | None = None

    unsupported_keys = frozenset({"rule", "diversify"})

    @property
    def kind(self) -> str:
        return self._given()[0]

    def _given(self) -> list[str]:
        return [key for key, held in self.__dict__.items() if held is not None]


KINDS: dict[str, type[RetrieverOptions]] = {
    "standard": StandardRetriever,
    "knn": KnnRetriever,
    "rrf": RrfRetriever,
    "linear": LinearRetriever,
    "rescorer": RescorerRetriever,
    "pinned": PinnedRetriever,
    "text_similarity_reranker": RerankerRetriever,
}
