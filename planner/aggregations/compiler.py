"""From the models of aggregations to their tree."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple, TypedDict, TypeVar

from esplan.grammar.aggregations import Definition
from esplan.grammar.aggregations.base import AggregationModel
from esplan.grammar.hits import FieldAndFormat
from esplan.planner.aggregations.tree import Aggregation, AggregationsPlan, Node, Pipeline
from esplan.planner.context import Context
from esplan.planner.tree import Query
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json

M = TypeVar("M", bound=AggregationModel)
Compile = Callable[[M, "Site"], Node]

_functions: dict[type[AggregationModel], Compile[Any]] = {}


class Search(NamedTuple):
    """What `top_hits` takes from the request: the query that its highlights mark, and `fields`."""

    query: Query | None
    fields: tuple[FieldAndFormat, ...]


class Naming(TypedDict):
    name: str
    kind: str
    meta: Json | None


class Contents(Naming):
    subs: tuple[Aggregation, ...]
    pipelines: tuple[Pipeline, ...]


@dataclass(slots=True)
class Site:
    """One definition in its place: under `parents`, outermost first, and beside `siblings`."""

    ctx: Context
    definition: Definition
    parents: tuple[Definition, ...]
    siblings: "Siblings"

    @property
    def naming(self) -> Naming:
        definition = self.definition
        return {"name": definition.name, "kind": definition.body.kind, "meta": definition.meta}

    def contents(self, level: str | None = "") -> Contents:
        """The naming and the compiled sub-aggregations, which see the nested `level` if one is given."""
        definition, ctx = self.definition, self.ctx
        if not definition.subs:
            return {**self.naming, "subs": (), "pipelines": ()}
        body_steps, ctx.steps = ctx.steps, (*ctx.steps[:-1], definition.subs_key)
        try:
            with nullcontext() if level == "" else ctx.nested(level):
                parents = (*self.parents, definition)
                plan = Siblings(ctx, self.siblings.search, definition.subs, parents).compile()
        finally:
            ctx.steps = body_steps
        return {**self.naming, "subs": plan.subs, "pipelines": plan.pipelines}

    def refusal(self, reason: str, *steps: str | int, **details: Any) -> EsplanError:
        return EsplanError(reason, at=(*self.ctx.at, *steps), **details)


@dataclass(slots=True)
class Siblings:
    """The definitions under one `aggs`. Each is compiled when first asked for, so after those it reads."""

    ctx: Context
    search: Search
    definitions: Sequence[Definition]
    parents: tuple[Definition, ...]
    compiled: dict[str, Node] = field(default_factory=dict)
    begun: set[str] = field(default_factory=set)
    steps: tuple[str | int, ...] = ()

    def compile(self) -> AggregationsPlan:
        self.steps = self.ctx.steps
        for definition in self.definitions:
            self.node(definition)
        nodes = (self.compiled[definition.name] for definition in self.definitions)
        return AggregationsPlan(
            tuple(node for node in nodes if isinstance(node, Aggregation)),
            tuple(node for node in self.compiled.values() if isinstance(node, Pipeline)),
        )

    def find(self, name: str) -> Node | None:
        return next((self.node(each) for each in self.definitions if each.name == name), None)

    def node(self, definition: Definition) -> Node:
        name, model, ctx = definition.name, definition.body, self.ctx
        if name in self.compiled:
            return self.compiled[name]
        if name in self.begun:
            raise EsplanError(f"Cyclical dependency found with pipeline aggregator [{name}]", code="bad-path")
        self.begun.add(name)
        function = _functions.get(type(model)) or _find_function(type(model))
        outer, ctx.steps = ctx.steps, (*self.steps, name, model.kind)
        try:
            node = self.compiled[name] = function(model, Site(ctx, definition, self.parents, self))
        except EsplanError as error:
            error.at = error.at or ctx.at
            raise
        finally:
            ctx.steps = outer
        return node


def compiles(model: type[M]) -> Callable[[Compile[M]], Compile[M]]:
    """Register the function for a model, and for those of its subclasses that have none."""

    def register(function: Compile[M]) -> Compile[M]:
        _functions[model] = function
        return function

    return register


def compile_aggregations(
    definitions: Sequence[Definition],
    ctx: Context,
    query: Query | None = None,
    fields: tuple[FieldAndFormat, ...] = (),
) -> AggregationsPlan:
    """The tree of a request's `aggs`. The places of its faults start at the root of the request."""
    key = "aggregations" if isinstance(ctx.body, dict) and "aggregations" in ctx.body else "aggs"
    outer, ctx.steps = ctx.steps, (key,)
    try:
        return Siblings(ctx, Search(query, fields), definitions, ()).compile()
    finally:
        ctx.steps = outer


def _find_function(model: type[AggregationModel]) -> Compile[Any]:
    import_module(model.__module__.replace(".grammar.", ".planner."))  # A family has one name in both.
    function = _functions[model] = next(_functions[base] for base in model.__mro__ if base in _functions)
    return function
