"""Which fields to highlight, with which options, and which clauses of the query can mark each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, NamedTuple

from esplan.grammar.highlight import Highlight, HighlightField, HighlightOptions
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.planner.queries.combined_fields import CombinedTerm
from esplan.planner.queries.function_score import FunctionScore
from esplan.planner.queries.joins import Join, Nested
from esplan.planner.queries.knn import Knn, ScoredDocs
from esplan.planner.queries.more_like_this import MoreLikeThis
from esplan.planner.tree import Bool, Boost, Boosting, Query
from esplan.runtime.errors import EsplanError
from esplan.schema.fields import FieldType

_STYLED = tuple(f'<em class="hlt{number}">' for number in range(1, 11))
_SCHEMAS = {"default": (("<em>",), ("</em>",)), "styled": (_STYLED, ("</em>",))}
_SMALLEST_FVH_FRAGMENT = 18


class Style(NamedTuple):
    """A field's options, with the defaults filled in."""

    type: str = "unified"
    pre_tags: tuple[str, ...] = ("<em>",)
    post_tags: tuple[str, ...] = ("</em>",)
    encoder: str = "default"
    order: str = "none"
    fragment_size: int = 100
    fragment_offset: int = -1
    number_of_fragments: int = 5
    no_match_size: int = 0
    fragmenter: str = "span"
    boundary_scanner: str | None = None
    boundary_max_scan: int = 20
    boundary_chars: str = ".,!? \t\n"
    require_field_match: bool = True
    matched_fields: tuple[str, ...] = ()
    max_analyzed_offset: int | None = None
    phrase_limit: int = 256


_STYLE_KEYS = frozenset(Style._fields)


@dataclass(frozen=True, slots=True, eq=False)
class Clause:
    """A leaf of the query. It takes part in a hit only if the hit matches all its `conditions`."""

    query: Query
    field: str
    boost: float = 1.0
    conditions: tuple[Query, ...] = ()


@dataclass(frozen=True, slots=True)
class FieldPlan:
    """`readings` pairs each field whose analyzer reads the text with the clauses that it serves.

    With `whole_matches`, a phrase gets one mark, and clauses that did not help the hit get none.
    """

    name: str
    field: FieldType
    style: Style
    readings: tuple[tuple[FieldType, tuple[Clause, ...]], ...]
    whole_matches: bool


HighlightPlan = tuple[FieldPlan, ...]


def compile_highlight(model: Highlight, query: Query, ctx: Context) -> HighlightPlan:
    """`query` is the one that all the hits match."""
    plans: dict[str, FieldPlan] = {}
    with ctx.inside("highlight"):
        shared = _chosen(model, ctx)
        for pattern, options in model.fields.items():
            with ctx.inside("fields", pattern):
                chosen = shared | _chosen(options, ctx)
                own_query = chosen.pop("highlight_query", None)
                style = Style(**chosen)
                _check(style)
                for name, field in _fields(pattern, style, ctx):
                    plans[name] = _field_plan(name, field, style, own_query or query, not own_query, ctx)
    return tuple(plans.values())


def for_query(plan: HighlightPlan, query: Query, ctx: Context) -> HighlightPlan:
    """The same fields and styles for another query. Requires that none has a `highlight_query`."""
    return tuple([_field_plan(each.name, each.field, each.style, query, True, ctx) for each in plan])


def _chosen(options: HighlightOptions | HighlightField, ctx: Context) -> dict[str, Any]:
    chosen: dict[str, Any] = {}
    if options.tags_schema:
        chosen["pre_tags"], chosen["post_tags"] = _SCHEMAS[options.tags_schema]
    for key in options.model_fields_set & _STYLE_KEYS:
        if (value := getattr(options, key)) is not None:
            chosen[key] = value
    if options.highlight_query:
        chosen["highlight_query"] = compile_query(options.highlight_query, ctx)
    return chosen


def _check(style: Style) -> None:
    if style.type not in ("unified", "plain", "fvh"):
        raise EsplanError(f"unknown highlighter type [{style.type}]", help="use unified, plain or fvh")
    if style.type == "unified" and style.boundary_scanner == "chars":
        raise EsplanError("Invalid boundary scanner type: chars", help="it belongs to the fvh highlighter")
    if style.type == "unified" and style.matched_fields and not style.require_field_match:
        raise EsplanError("Matched fields are not supported when [require_field_match] is set to [false]")
    smallest = max(_SMALLEST_FVH_FRAGMENT, 3 * style.fragment_offset)
    if style.type == "fvh" and style.number_of_fragments and style.fragment_size < smallest:
        raise EsplanError(
            f"fragCharSize({style.fragment_size}) is too small. It must be {smallest} or higher."
        )


def _fields(pattern: str, style: Style, ctx: Context) -> Iterator[tuple[str, FieldType]]:
    for name, field in ctx.mapping.fields_matching(pattern).items():
        if field.kind not in ("text", "keyword") or (name[0] == "_" and "*" in pattern):
            continue
        if style.type != "fvh" or "positions_offsets" in getattr(field.options, "term_vector", ""):
            yield name, field
        elif "*" not in pattern:
            raise EsplanError(
                f"the field [{name}] should be indexed with term vector with position offsets to be used "
                "with fast vector highlighter"
            )


def _field_plan(
    name: str, field: FieldType, style: Style, query: Query, certain: bool, ctx: Context
) -> FieldPlan:
    clauses = list(clauses_of(query, 1.0, (), certain))
    if style.matched_fields and style.type != "plain":
        names = [field.name] * (style.type == "unified") + list(style.matched_fields)
        readers = [reader for reader in map(ctx.mapping.field, dict.fromkeys(names)) if reader]
    else:
        readers = [field]
    readings = tuple(
        (reader, tuple(c for c in clauses if c.field == reader.name or not style.require_field_match))
        for reader in readers
    )
    whole = (
        style.type == "unified"
        and style.require_field_match
        and ctx.mapping.settings["highlight.weight_matches_mode.enabled"]
        and not any(isinstance(node, Nested | Join | Knn | ScoredDocs) for node in query.walk())
    )
    return FieldPlan(name, field, style, readings, whole)


@singledispatch
def clauses_of(node: Query, boost: float, conditions: tuple[Query, ...], certain: bool) -> Iterator[Clause]:
    """The leaves that can mark text. If `certain`, a hit that meets `conditions` matches `node`."""
    children = node.children()
    if not children and isinstance(field := getattr(node, "field", None), str):
        yield Clause(node, field, boost, conditions)
    for child in children:
        yield from clauses_of(child, boost, conditions, certain and len(children) == 1)


@clauses_of.register
def _(node: Boost, boost: float, conditions: tuple[Query, ...], certain: bool) -> Iterator[Clause]:
    return clauses_of(node.query, boost * node.boost, conditions, certain)


@clauses_of.register
def _(node: Boosting, boost: float, conditions: tuple[Query, ...], certain: bool) -> Iterator[Clause]:
    return clauses_of(node.positive, boost, conditions, certain)


@clauses_of.register
def _(node: Bool, boost: float, conditions: tuple[Query, ...], certain: bool) -> Iterator[Clause]:
    required = node.must + node.filter
    one_is_enough = not node.must_not and len(required) + max(node.min_should_match, bool(node.should)) <= 1
    if not (certain or one_is_enough):
        conditions, certain = (*conditions, node), True
    for child in required:
        yield from clauses_of(child, boost, conditions, certain)
    for child in node.should:
        yield from clauses_of(child, boost, conditions, False)


@clauses_of.register
def _(node: FunctionScore, boost: float, conditions: tuple[Query, ...], certain: bool) -> Iterator[Clause]:
    return clauses_of(node.query, boost, conditions, certain)


@clauses_of.register
def _(node: Join | Knn, boost: float, conditions: tuple[Query, ...], certain: bool) -> Iterator[Clause]:
    return iter(())


@clauses_of.register
def _(node: CombinedTerm, boost: float, conditions: tuple[Query, ...], certain: bool) -> Iterator[Clause]:
    return (Clause(term, term.field, boost, conditions) for term in node.terms())


@clauses_of.register
def _(node: MoreLikeThis, boost: float, conditions: tuple[Query, ...], certain: bool) -> Iterator[Clause]:
    """Its terms are chosen on the shard."""
    names = dict.fromkeys(name for sample in node.samples for name in sample.fields)
    return (Clause(node, name, boost, conditions) for name in names)
