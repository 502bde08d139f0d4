"""Queries across nested documents, parents and children."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from esplan.grammar.base import INT_MAX, AnyCase, Count, Flag, Positive
from esplan.grammar.hits import InnerHits
from esplan.grammar.queries.base import AnyQuery, QueryModel
from esplan.runtime.errors import EsplanError

ScoreMode = Annotated[Literal["avg", "max", "min", "sum", "none"], AnyCase]


class JoinOptions(QueryModel):
    query: AnyQuery
    ignore_unmapped: Flag = False
    inner_hits: InnerHits | None = None


class NestedQuery(JoinOptions):
    kind = "nested"

    path: str
    score_mode: ScoreMode = "avg"


class HasChildQuery(JoinOptions):
    kind = "has_child"

    type: str
    score_mode: ScoreMode = "none"
    min_children: Positive = 1
    max_children: Count = INT_MAX

    @model_validator(mode="after")
    def _ordered_limits(self) -> Self:
        if self.max_children < self.min_children:
            raise EsplanError("[has_child] 'max_children' is less than 'min_children'", at=("max_children",))
        return self


class HasParentQuery(JoinOptions):
    kind = "has_parent"

    parent_type: str
    score: Flag = False


class ParentIdQuery(QueryModel):
    kind = "parent_id"

    type: str
    id: str
    ignore_unmapped: Flag = False
