"""The body of `_rank_eval`: searches, the ratings of their documents, and a metric."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from esplan.grammar.base import Choice, Count, Flag, Integer, Model, Positive, Text
from esplan.runtime.errors import EsplanError

Grade = Annotated[Integer, Field(le=1000)]  # A gain is 2 to this power.


class Metric(Model):
    k: Positive = 10


class Recall(Metric):
    relevant_rating_threshold: Count = 1


class Precision(Metric):
    relevant_rating_threshold: Count = 1
    ignore_unlabeled: Flag = False


class MeanReciprocalRank(Metric):
    relevant_rating_threshold: Count = 1


class DiscountedCumulativeGain(Metric):
    normalize: Flag = False
    unknown_doc_rating: Grade | None = None


class ExpectedReciprocalRank(Metric):
    maximum_relevance: Annotated[Grade, Field(ge=0)]
    unknown_doc_rating: Grade | None = None


class AnyMetric(Choice):
    precision: Precision | None = None
    recall: Recall | None = None
    mean_reciprocal_rank: MeanReciprocalRank | None = None
    dcg: DiscountedCumulativeGain | None = None
    expected_reciprocal_rank: ExpectedReciprocalRank | None = None


class Rating(Model):
    index: Annotated[str, Field(alias="_index")]
    id: Annotated[Text, Field(alias="_id")]
    rating: Grade


class RatedRequest(Model):
    id: Text
    ratings: tuple[Rating, ...]
    request: dict[str, Any] | None = None
    template_id: str | None = None
    params: dict[str, Any] | None = None
    summary_fields: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.request is None) == (self.template_id is None) or bool(self.params) != bool(
            self.template_id
        ):
            raise EsplanError(
                "Ambiguous rated request: give either [request], or [template_id] and [params]."
            )
        if len({(each.index, each.id) for each in self.ratings}) < len(self.ratings):
            raise EsplanError(f"Found duplicate rated document key in evaluation request [{self.id}]")
        return self


class Template(Model):
    id: str
    template: dict[str, Any]


class RankEvaluation(Model):
    requests: Annotated[tuple[RatedRequest, ...], Field(min_length=1)]
    metric: AnyMetric
    templates: tuple[Template, ...] = ()
    max_concurrent_searches: Positive = 10
