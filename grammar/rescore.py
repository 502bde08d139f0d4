"""A second scoring of the best hits."""

from typing import Annotated, Literal

from esplan.grammar.base import AnyCase, Choice, Count, Model, Number
from esplan.grammar.queries import AnyQuery
from esplan.grammar.scripts import Script


class QueryRescorer(Model):
    rescore_query: AnyQuery
    query_weight: Number = 1.0
    rescore_query_weight: Number = 1.0
    score_mode: Annotated[Literal["total", "sum", "multiply", "product", "avg", "max", "min"], AnyCase] = (
        "total"
    )


class ScriptRescorer(Model):
    script: Script


class Rescore(Choice):
    choices = ("query", "script")
    unsupported_keys = frozenset({"learning_to_rank"})

    window_size: Count | None = None
    query: QueryRescorer | None = None
    script: ScriptRescorer | None = None
