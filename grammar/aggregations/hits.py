"""Aggregations that pick a bucket's best documents."""

from typing import Annotated, ClassVar

from pydantic import Field

from esplan.grammar.aggregations.base import AggregationModel, ValueOptions
from esplan.grammar.base import OneOrMany, Positive
from esplan.grammar.faults import PARSING
from esplan.grammar.hits import HitOptions
from esplan.grammar.sort import Sort


class TopHitsModel(AggregationModel, HitOptions):
    kind: ClassVar[str] = "top_hits"
    fault_type: ClassVar[str] = PARSING


class TopMetricsModel(AggregationModel):
    kind: ClassVar[str] = "top_metrics"

    metrics: Annotated[OneOrMany[ValueOptions], Field(min_length=1)]
    sort: Sort
    size: Positive = 1
