"""A second scoring of each shard's best hits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from esplan.grammar.rescore import Rescore
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.planner.tree import Query
from esplan.runtime.errors import EsplanError

if TYPE_CHECKING:
    from esplan.planner.scripts.compiled import CompiledScript

DEFAULT_WINDOW = 10
_SAME_MODE = {"total": "sum", "multiply": "product"}


@dataclass(frozen=True, slots=True)
class QueryRescore:
    window: int
    query: Query
    query_weight: float
    rescore_weight: float
    mode: str


@dataclass(frozen=True, slots=True)
class ScriptRescore:
    window: int
    script: CompiledScript


Rescorers = tuple[QueryRescore | ScriptRescore, ...]


def compile_rescorers(models: Sequence[Rescore], ctx: Context) -> Rescorers:
    return tuple([_compile(model, ctx) for model in models])


def window_of(model: Rescore) -> int:
    return DEFAULT_WINDOW if model.window_size is None else model.window_size


def _compile(model: Rescore, ctx: Context) -> QueryRescore | ScriptRescore:
    window, limit = window_of(model), ctx.mapping.settings["max_rescore_window"]
    if window > limit:
        raise EsplanError(
            f"Rescore window [{window}] is too large. It must be less than [{limit}]. This prevents "
            "allocating massive heaps for storing the results to be rescored. This limit can be set by "
            "changing the [index.max_rescore_window] index level setting.",
            code="over-limit",
            at=("rescore",),
        )
    if second := model.query:
        mode = _SAME_MODE.get(second.score_mode, second.score_mode)
        query = compile_query(second.rescore_query, ctx)
        return QueryRescore(window, query, second.query_weight, second.rescore_query_weight, mode)
    from esplan.planner.scripts.compiled import Purpose, compile_script

    assert model.script
    with ctx.inside("rescore"):
        return ScriptRescore(window, compile_script(model.script.script, ctx, Purpose.SCORE))
