"""The compiled form: all that another engine needs to know of a search."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from esplan.grammar.request import DEFAULT_TRACKED_HITS, SearchRequest
from esplan.grammar.sort import FieldSort
from esplan.planner.aggregations.sources import Format
from esplan.planner.aggregations.tree import Aggregation, AggregationsPlan
from esplan.planner.request import CompiledSearch
from esplan.planner.rewrite import rewrite
from esplan.planner.sort import ByField, Sort, SortKey, needs_scores
from esplan.planner.tree import MatchAll, Query, Value
from esplan.runtime.errors import EsplanError, JsonPath
from esplan.runtime.json import Json
from esplan.schema.mapping import Mapping

_CARRIED = {"query", "post_filter", "sort", "search_after", "from_", "size", "track_total_hits", "aggs"}
_CARRIED |= {"track_scores", "min_score", "source", "fields"}
_CHANGE_NO_ANSWER = {"timeout", "stats"}
_EVERYTHING = MatchAll()


class Refusal(EsplanError):
    """What cannot be answered faithfully. `node` is a part of the form, or the name of a request's key."""

    def __init__(self, node: object, why: str, *, at: JsonPath = (), help: str | None = None) -> None:
        super().__init__(f"{_named(node)} is refused: {why}", code="unsupported", at=at, help=help)
        self.node, self.why = node, why


def _named(node: object) -> str:
    if isinstance(node, Query):
        return f"the {type(node).__name__} node [{node}]"
    if isinstance(node, SortKey):
        return f"the {type(node).__name__} sort key"
    if hasattr(node, "kind") and hasattr(node, "name"):
        return f"the {node.kind} aggregation [{node.name}]"
    return f"[{node if isinstance(node, str) else type(node).__name__}]"


@dataclass(frozen=True, slots=True)
class SourceShown:
    """The patterns that cut each hit's `_source` down."""

    enabled: bool = True
    includes: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    exclude_vectors: bool | None = None


@dataclass(frozen=True, slots=True)
class FieldShown:
    """An entry of `fields`."""

    field: str
    format: str | None = None
    include_unmapped: bool = False


@dataclass(frozen=True, slots=True)
class CompiledForm:
    """A search, with its text analysed, its dates resolved and its queries rewritten."""

    query: Query = _EVERYTHING
    post_filter: Query | None = None
    sort: Sort = ()
    sort_formats: tuple[Format | None, ...] = ()
    """Beside `sort`: how the values of each field's key print."""
    search_after: tuple[Value | None, ...] | None = None
    start: int = 0
    size: int = 10
    count_up_to: int = DEFAULT_TRACKED_HITS
    track_scores: bool = False
    min_score: float | None = None
    aggregations: AggregationsPlan | None = None
    source: SourceShown | None = None
    fields: tuple[FieldShown, ...] = ()

    @property
    def needs_scores(self) -> bool:
        return self.min_score is not None or (self.size > 0 and self.shows_scores)

    @property
    def shows_scores(self) -> bool:
        return self.track_scores or needs_scores(self.sort)

    def nodes(self) -> Iterator[object]:
        """Every query node, sort key and aggregation, and the name of each optional part that is in use."""
        for query in (self.query, self.post_filter):
            yield from query.walk() if query else ()
        yield from self.sort
        for part in ("post_filter", "search_after", "min_score"):
            if getattr(self, part) is not None:
                yield part
        if self.track_scores and self.sort:
            yield "track_scores"
        if self.aggregations:
            yield from _aggregation_nodes(self.aggregations)

    def shown(self) -> Json:
        """The keys of a request that shows the same of each hit."""
        fields = {"fields": [_values(field) for field in self.fields]} if self.fields else {}
        return fields | ({"_source": _values(self.source)} if self.source else {})

    def with_formats(self) -> CompiledForm:
        """With sort keys that print their own values, as those read from JSON do not."""
        keys = (
            replace(key, format=format.codec) if format and isinstance(key, ByField) else key
            for key, format in zip(self.sort, self.sort_formats, strict=True)
        )
        return replace(self, sort=tuple(keys))

    def to_json(self) -> Json:
        from esplan.planner.form_json import dump

        return dump(self)

    @staticmethod
    def from_json(json: Any) -> CompiledForm:
        from esplan.planner.form_json import load

        return load(json)

    @staticmethod
    def json_schema() -> Json:
        from esplan.planner.form_json import json_schema

        return json_schema()


def form_of(request: SearchRequest, search: CompiledSearch, mapping: Mapping) -> CompiledForm:
    """`search` is `request`, compiled for `mapping`."""
    for name in sorted(request.model_fields_set - _CARRIED - _CHANGE_NO_ANSWER):
        if getattr(request, name) != SearchRequest.model_fields[name].default:
            raise Refusal(name, "the compiled form has no place for it", at=(name,))
    for name, used in (("_name", search.named), ("inner_hits", search.fetch.inner_hits)):
        if used:
            raise Refusal(name, "the compiled form has no place for it", at=("query",))
    source = request.source
    form = CompiledForm(
        post_filter=search.post_filter and rewrite(search.post_filter, False)[0],
        sort=search.sort,
        sort_formats=tuple(_format(*pair, mapping) for pair in zip(search.sort, request.sort, strict=False)),
        search_after=search.after,
        start=search.start,
        size=search.size,
        count_up_to=search.count_up_to,
        track_scores=search.track_scores,
        min_score=search.min_score,
        aggregations=search.aggregations,
        source=SourceShown(source.enabled, source.includes, source.excludes, source.exclude_vectors)
        if source
        else None,
        fields=tuple(
            FieldShown(each.field, each.format, each.include_unmapped) for each in request.fields or ()
        ),
    )
    # top_hits and the samplers rank by the query's scores even where the hits do not.
    ranks = search.aggregations and any(
        getattr(node, "kind", "") in ("top_hits", "top_metrics", "sampler", "diversified_sampler")
        for node in _aggregation_nodes(search.aggregations)
    )
    return replace(form, query=rewrite(search.query, form.needs_scores or bool(ranks))[0])


def _format(key: SortKey, written: object, mapping: Mapping) -> Format | None:
    if not isinstance(key, ByField) or not isinstance(written, FieldSort):
        return None
    field = mapping.field(key.field)
    if key.type in ("date", "date_nanos"):
        own = field.options if field and field.type == key.type else None
        return Format(key.type, written.format or (own and own.format), None, own and own.locale)
    kind = field.kind if field else written.unmapped_type
    plain = "keyword" if key.type == "string" else "double"
    return Format(kind if kind in ("boolean", "ip", "binary") else plain, written.format)


def _aggregation_nodes(parent: Aggregation | AggregationsPlan) -> Iterator[object]:
    yield from parent.pipelines
    for node in parent.subs:
        yield node
        for query in (getattr(node, "query", None), *getattr(node, "queries", ())):
            yield from query.walk() if query else ()
        yield from _aggregation_nodes(node)


def _values(part: SourceShown | FieldShown) -> Json:
    return {name: value for name in part.__slots__ if (value := getattr(part, name)) is not None}
