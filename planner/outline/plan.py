"""A plan as a plain value, with a text form and a JSON form."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from typing import TYPE_CHECKING, Any

from esplan.planner.outline.display import plan_sections
from esplan.planner.tree import Query
from esplan.runtime.json import Json
from esplan.runtime.pages import as_text

if TYPE_CHECKING:
    from esplan.planner.aggregations.description import Description
    from esplan.planner.form import CompiledForm


@dataclass(frozen=True)
class Tokens:
    """What one field's analyzer made of a query's text."""

    text: str
    field: str
    analyzer: str
    tokens: tuple[str, ...]


@dataclass(frozen=True)
class Rewrite:
    rule: str
    before: Query
    after: Query


@dataclass(frozen=True)
class Step:
    """An operator of the physical plan. `role` is what it does for its parent."""

    operator: str
    role: str
    query: str
    boost: float | None
    estimate: int | None
    reason: str
    inputs: tuple[Step, ...]


@dataclass(frozen=True)
class ShardPlan:
    shard: str | None
    """None where there is only a mapping."""
    root: Step
    strategy: str
    reason: str


@dataclass(frozen=True)
class Filter:
    """What the filter cache does with a clause that only selects."""

    query: str
    cacheable: bool
    reason: str


@dataclass(frozen=True)
class QueryPlan:
    """One of a request's queries. `name` says where it stands, such as `post_filter`."""

    name: str
    written: Query
    rewrites: tuple[Rewrite, ...]
    rewritten: Query
    shards: tuple[ShardPlan, ...]
    filters: tuple[Filter, ...]


@dataclass(frozen=True)
class Phase:
    name: str
    work: str


@dataclass(frozen=True)
class Plan:
    tokens: tuple[Tokens, ...]
    queries: tuple[QueryPlan, ...]
    aggregations: tuple[Description, ...]
    phases: tuple[Phase, ...]
    waiting: tuple[str, ...]
    """The choices that wait for statistics."""
    make_form: Callable[[], CompiledForm] = field(compare=False, repr=False)

    @property
    def form(self) -> CompiledForm:
        """What another engine needs. It raises `Refusal` if the request has parts that the form lacks."""
        return self.make_form()

    @property
    def query(self) -> Query:
        """The rewritten tree of the first query."""
        return self.queries[0].rewritten

    def to_json(self) -> Json:
        described: Json = _plain(self)
        return described

    def __str__(self) -> str:
        return as_text(plan_sections(self))


def _plain(value: Any) -> Any:
    if isinstance(value, Query):
        return str(value)
    if is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value) if each.repr}
    return list(map(_plain, value)) if isinstance(value, tuple) else value
