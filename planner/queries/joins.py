"""Queries that match a document by others: its nested objects, its children or its parent."""

from __future__ import annotations

from dataclasses import dataclass

from esplan.grammar.base import INT_MAX
from esplan.grammar.queries import joining as models
from esplan.planner import physical
from esplan.planner.compiler import compile_query, compiles
from esplan.planner.context import Context
from esplan.planner.inner_hits import InnerScope, add_inner_hits
from esplan.planner.lower import Lowering, lower
from esplan.planner.tree import Bool, Boost, ConstantScore, MatchNone, Query, Term
from esplan.schema.fields.special import JoinField


@dataclass(frozen=True, slots=True)
class Nested(Query):
    """The rows of `level`, which is None for whole documents, with an object at `path` that matches."""

    query: Query
    path: str
    level: str | None
    score_mode: str

    def __str__(self) -> str:
        return f"ToParentBlockJoinQuery ({self.query})"


@dataclass(frozen=True, slots=True)
class Join(Query):
    """The documents that `target` matches and that share their `key` with enough of those that `query` does.

    `key` is the field that holds a parent's own id, and in its children the parent's.
    """

    unscored = ("target",)

    query: Query
    target: Query
    key: str
    score_mode: str
    least: int = 1
    most: int = INT_MAX

    def __str__(self) -> str:
        sizes = f", {self.least} to {self.most}" if (self.least, self.most) != (1, INT_MAX) else ""
        return f"Join({self.key}, from ({self.query}) to ({self.target}), {self.score_mode}{sizes})"


@lower.register
def _lower_nested(query: Nested, lowering: Lowering) -> physical.Operator:
    child = lower(
        Boost(ConstantScore(query.query), 0.0) if query.score_mode == "none" else query.query, lowering
    )
    return physical.Computed(query, child.cost, (child,), lowering.boost, lowering.scores)


@lower.register
def _lower_join(query: Join, lowering: Lowering) -> physical.Operator:
    scored = lowering.scores and query.score_mode != "none"
    source = lower(query.query, lowering.unboosted() if scored else lowering.unscored())
    target = lower(query.target, lowering.unscored())
    return physical.Computed(
        query, source.cost and target.cost, (source, target), lowering.boost, lowering.scores
    )


@compiles(models.NestedQuery)
def _nested(model: models.NestedQuery, ctx: Context) -> Query:
    ctx.require_expensive_queries("[joining] queries")
    path, level = model.path, ctx.nested_path
    if path not in ctx.mapping.nested_paths:
        if model.ignore_unmapped:
            return MatchNone(f"unmapped path [{path}]")
        help = (
            "map it with the type `nested`, or query its fields directly"
            if path in ctx.mapping.objects
            else None
        )
        reason = f"failed to create query: [nested] failed to find nested object under path [{path}]"
        raise ctx.fault(reason, "path", code="not-nested", help=help)
    inner, scope = _inner_query(model, path, ctx)
    if level is not None and not path.startswith(f"{level}."):
        return MatchNone(f"[{path}] is not inside [{level}]")
    nested = Nested(inner, path, level, model.score_mode)
    add_inner_hits(model.inner_hits, path, nested, scope, ctx)
    return nested


@compiles(models.HasChildQuery)
def _has_child(model: models.HasChildQuery, ctx: Context) -> Query:
    field = _join_field(model.kind, model.ignore_unmapped, ctx)
    parent = field.parent_of.get(model.type) if field else None
    if field is None or parent is None:
        return _no_relation(model, field, f"doesn't hold [{model.type}] as a child", ctx)
    inner, scope = _inner_query(model, None, ctx)
    children = Bool(must=(inner,), filter=(Term(field.name, model.type),))
    parents, key = Term(field.name, parent), f"{field.name}#{parent}"
    join = Join(children, parents, key, model.score_mode, model.min_children, model.max_children)
    add_inner_hits(model.inner_hits, model.type, join, scope, ctx)
    return join


@compiles(models.HasParentQuery)
def _has_parent(model: models.HasParentQuery, ctx: Context) -> Query:
    field, parent = _join_field(model.kind, model.ignore_unmapped, ctx), model.parent_type
    if field is None or parent not in field.relations:
        return _no_relation(model, field, f"doesn't hold [{parent}] as a parent", ctx)
    inner, scope = _inner_query(model, None, ctx)
    parents = Bool(must=(inner,), filter=(Term(field.name, parent),))
    kinds = tuple(Term(field.name, child) for child in field.relations[parent])
    children = kinds[0] if len(kinds) == 1 else Bool(should=kinds)
    join = Join(parents, children, f"{field.name}#{parent}", "max" if model.score else "none")
    add_inner_hits(model.inner_hits, parent, join, scope, ctx)
    return join


@compiles(models.ParentIdQuery)
def _parent_id(model: models.ParentIdQuery, ctx: Context) -> Query:
    field = _join_field(model.kind, model.ignore_unmapped, ctx)
    parent = field.parent_of.get(model.type) if field else None
    if field is None or parent is None:
        return _no_relation(model, field, f"doesn't hold [{model.type}] as a child", ctx)
    return Bool(must=(Term(f"{field.name}#{parent}", model.id),), filter=(Term(field.name, model.type),))


def _join_field(kind: str, ignore_unmapped: bool, ctx: Context) -> JoinField | None:
    ctx.require_expensive_queries("[joining] queries")
    field = next((field for field in ctx.mapping.fields.values() if isinstance(field, JoinField)), None)
    if field is None and not ignore_unmapped:
        raise ctx.fault(f"[{kind}] no join field has been configured", code="no-join-field")
    return field


def _inner_query(model: models.JoinOptions, path: str | None, ctx: Context) -> tuple[Query, InnerScope]:
    scope = InnerScope(path)
    with scope.entered(ctx):
        inner = compile_query(model.query, ctx)
    ctx.named.update(scope.named)
    return inner, scope


def _no_relation(
    model: models.JoinOptions | models.ParentIdQuery, field: JoinField | None, lack: str, ctx: Context
) -> Query:
    if field is None or model.ignore_unmapped:
        return MatchNone("unmapped relation")
    raise ctx.fault(f"[{model.kind}] join field [{field.name}] {lack}", code="unknown-relation")
