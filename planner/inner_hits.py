"""Inner hits: the objects, children or parent that made a hit match."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import singledispatch
from typing import TYPE_CHECKING, Any

from esplan.grammar.hits import InnerHits
from esplan.planner.context import Context
from esplan.planner.fetch import FetchPlan, compile_fetch
from esplan.planner.sort import Sort, compile_sort
from esplan.planner.tree import Query
from esplan.runtime.errors import EsplanError, Unsupported

if TYPE_CHECKING:
    from esplan.planner.queries.joins import Join, Nested


@dataclass(slots=True)
class InnerScope:
    """What the queries under a joining query add to its inner hits."""

    path: str | None
    inner_hits: dict[str, Any] = field(default_factory=dict)
    named: dict[str, Query] = field(default_factory=dict)

    @contextmanager
    def entered(self, ctx: Context) -> Iterator[None]:
        outer = ctx.inner_hits, ctx.named
        ctx.inner_hits, ctx.named = self.inner_hits, self.named
        try:
            with ctx.nested(self.path):
                yield
        finally:
            ctx.inner_hits, ctx.named = outer


@dataclass(frozen=True, slots=True)
class InnerHitsPlan:
    join: Nested | Join
    options: InnerHits
    sort: Sort
    fetch: FetchPlan
    named: dict[str, Query]


def add_inner_hits(
    options: InnerHits | None, default_name: str, join: Nested | Join, scope: InnerScope, ctx: Context
) -> None:
    if options is None:
        return
    name = options.name or default_name
    with ctx.inside("inner_hits"):
        _check(options, name, ctx)
        with scope.entered(ctx):
            sort, fetch = compile_sort(options.sort, ctx), compile_fetch(options, ctx, join.query)
    ctx.inner_hits[name] = InnerHitsPlan(
        replace(join, query=every_match(join.query)), options, sort, fetch, scope.named
    )


@singledispatch
def every_match(query: Query) -> Query:
    """The query for inner hits, in which a search for the best few becomes one for all."""
    return query.map_children(lambda child, _: every_match(child))


def _check(options: InnerHits, name: str, ctx: Context) -> None:
    if name in ctx.inner_hits:
        help = "give one of them another `name`"
        raise EsplanError(f"[inner_hits] already contains an entry for key [{name}]", help=help)
    if options.collapse:
        raise Unsupported("[collapse] in the inner hits of a query")
    window, limit = options.from_ + options.size, ctx.mapping.settings["max_inner_result_window"]
    if window > limit:
        raise EsplanError(
            f"Inner result window is too large, the inner hit definition's [{name}]'s from + size must be "
            f"less than or equal to: [{limit}] but was [{window}]. This limit can be set by changing the "
            "[index.max_inner_result_window] index level setting."
        )
