"""From a query's model to its tree. Each family registers its functions in `planner/queries`."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

from esplan.grammar.queries import QueryModel
from esplan.grammar.queries.base import COMMON_FAMILIES
from esplan.planner.context import Context
from esplan.planner.queries.runtime_fields import mark_runtime_clauses
from esplan.planner.tree import MatchNone, Query, boosted
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.plugins import import_submodules

M = TypeVar("M", bound=QueryModel)
Compile = Callable[[M, Context], Query]

_functions: dict[type[QueryModel], Compile[Any]] = {}


def compiles(model: type[M]) -> Callable[[Compile[M]], Compile[M]]:
    """Register the function for a model. It leaves `boost` and `_name` to `compile_query`."""

    def register(function: Compile[M]) -> Compile[M]:
        _functions[model] = function
        return function

    return register


def compile_query(model: QueryModel, ctx: Context) -> Query:
    """The tree of a query. An error that names no place gets the query's."""
    function = _functions.get(type(model)) or _find_function(model)
    outer_query, outer_steps = ctx.query, ctx.steps
    ctx.query, ctx.steps = model, ()
    try:
        if outer_query is None:
            ctx.clauses = 1  # The limit is for each of a request's queries.
        else:
            ctx.count_clauses(1)
        tree = function(model, ctx)
        if ctx.observer:
            ctx.observer(model, tree)
    except EsplanError as error:
        error.at = error.at or ctx.at
        if not ctx.observer:
            raise
        ctx.observer(model, error)
        tree = MatchNone(error.reason)
    finally:
        ctx.query, ctx.steps = outer_query, outer_steps
    if ctx.mapping.runtime_fields and (outer_query is None or model.name is not None):
        tree = mark_runtime_clauses(tree, ctx.mapping)
    if model.boost != 1.0:
        tree = boosted(tree, model.boost)
    if model.name is not None:
        ctx.named[model.name] = tree
    return tree


def _find_function(model: QueryModel) -> Compile[Any]:
    if (family := type(model).__module__.rpartition(".")[2]) in COMMON_FAMILIES:
        import_module(f"esplan.planner.queries.{family}")
    if type(model) not in _functions:
        import_submodules("esplan.planner.queries")
    if type(model) not in _functions:
        raise Unsupported(f"the [{model.kind}] query")
    return _functions[type(model)]
