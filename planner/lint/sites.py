"""Every model of a request, with what a rule needs to know about where it stands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import BaseModel

from esplan.grammar.aggregations.base import Definition
from esplan.grammar.faults import present_steps
from esplan.grammar.queries import QueryModel
from esplan.grammar.request import SearchRequest
from esplan.grammar.sort import FieldSort
from esplan.planner.context import Context
from esplan.planner.lint.pruning import Pruned
from esplan.planner.tree import Query
from esplan.runtime.errors import JsonPath
from esplan.schema.fields import FieldType
from esplan.schema.mapping import Mapping

_UNSCORED = frozenset({"filter", "must_not", "negative", "post_filter", "aggs", "sort"})


class Compiled(NamedTuple):
    """What is left of a request, and what compiling made of its queries."""

    request: SearchRequest
    ctx: Context
    trees: dict[int, Query]
    """By the identity of each query's model."""
    faulty: set[int]
    mapped: bool
    """False if `ctx.mapping` is only an empty stand-in."""
    pruned: Pruned


class Site(NamedTuple):
    model: Any
    at: JsonPath
    """The object that holds the model's options."""
    compiled: Compiled
    parent: Site | None = None
    attribute: str | None = None
    """Under which the parent holds it."""
    scored: bool = True
    nested_path: str | None = None

    @property
    def request(self) -> SearchRequest:
        return self.compiled.request

    @property
    def mapping(self) -> Mapping:
        return self.compiled.ctx.mapping

    @property
    def tree(self) -> Query | None:
        """Without the query's own boost."""
        return self.tree_of(self.model)

    def tree_of(self, query: QueryModel) -> Query | None:
        return self.compiled.trees.get(id(query))

    @property
    def faulty(self) -> bool:
        return id(self.model) in self.compiled.faulty

    @property
    def whole(self) -> bool:
        return self.compiled.pruned.is_whole(self.at)

    @property
    def field(self) -> FieldType | None:
        """The mapped field that the model names."""
        name = self.option("field")
        return self.mapping.field(name) if isinstance(name, str) else None

    def option(self, name: str) -> Any:
        """None if the model has no such option."""
        return getattr(self.model, "__dict__", {}).get(name)

    def place(self, *steps: str | int) -> JsonPath:
        """As much of the way to one of its options as is written."""
        return present_steps(self.compiled.ctx.body, (*self.at, *steps))

    def named_fields(self) -> Iterator[tuple[str, JsonPath]]:
        """The fields and patterns that the model names, each with its place."""
        name = self.option("field")
        if isinstance(name, str):
            yield name, self.at if self.at[-1:] == (name,) else self.place("field", name)
        fields = self.option("fields") or ()
        for i, entry in enumerate(fields):
            if isinstance(entry, str):
                yield entry.partition("^")[0], self.place("fields", entry if isinstance(fields, dict) else i)

    def ancestors(self) -> Iterator[Site]:
        if self.parent:
            yield self.parent
            yield from self.parent.ancestors()


def sites_of(compiled: Compiled) -> list[Site]:
    """Each before those inside it."""
    return list(_walk(Site(compiled.request, (), compiled), dict(_places(compiled.ctx.body))))


def _walk(site: Site, places: dict[int, JsonPath]) -> Iterator[Site]:
    yield site
    for attribute, key, value in _held(site.model):
        scored, nested = site.scored and attribute not in _UNSCORED, _nested_path(site, attribute)
        for steps, model in _models_in(value, key):
            at = _place(model, site, steps, places)
            child = Site(model, at, site.compiled, site, attribute, scored, nested)
            yield from _walk(child, places)


def _held(model: BaseModel | Definition) -> list[tuple[str, JsonPath, Any]]:
    """Each attribute that may hold models, with the steps under which it may be written."""
    if isinstance(model, Definition):
        return [("body", (model.body.kind,), model.body), ("subs", (model.subs_key,), model.subs)]
    return [
        (
            name,
            ("aggs", "aggregations") if name == "aggs" else (type(model).model_fields[name].alias or name,),
            value,
        )
        for name, value in vars(model).items()
        if value and not isinstance(value, str | int | float)
    ]


def _models_in(value: Any, steps: JsonPath) -> Iterator[tuple[JsonPath, Any]]:
    if isinstance(value, Definition):
        yield (*steps[:-1], value.name), value
    elif isinstance(value, BaseModel):
        yield steps, value
    elif isinstance(value, tuple | dict):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _models_in(item, (*steps, step))


def _place(model: Any, parent: Site, steps: JsonPath, places: dict[int, JsonPath]) -> JsonPath:
    if isinstance(model, QueryModel) and (at := places.get(id(model.written))) is not None:
        return (*at, *model.steps_to_options(model.written[model.kind]))
    return parent.place(*steps, model.field) if isinstance(model, FieldSort) else parent.place(*steps)


def _nested_path(parent: Site, attribute: str) -> str | None:
    model: Any = parent.model.body if isinstance(parent.model, Definition) else parent.model
    enters = vars(type(model)).get("kind") in ("nested", "reverse_nested") or parent.attribute == "nested"
    return model.path if enters and attribute != "body" else parent.nested_path


def _places(json: Any) -> Iterator[tuple[int, JsonPath]]:
    """The identity and the path of each object."""
    pending: list[tuple[Any, JsonPath]] = [(json, ())]
    while pending:
        json, at = pending.pop()
        yield id(json), at
        members = json.items() if isinstance(json, dict) else enumerate(json)
        pending += [(child, (*at, step)) for step, child in members if isinstance(child, dict | list)]
