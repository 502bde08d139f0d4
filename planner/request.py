"""A whole search request, compiled for one index."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from esplan.grammar.faults import invalid_request
from esplan.grammar.hits import Collapse, HitOptions, InnerHits
from esplan.grammar.request import SearchRequest
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.planner.fetch import FetchPlan, compile_fetch
from esplan.planner.rescore import Rescorers, compile_rescorers
from esplan.planner.sort import ByField, Sort, compile_sort, needs_scores, parse_search_after
from esplan.planner.tree import MatchAll, MatchNone, Query, Value
from esplan.runtime.errors import EsplanError
from esplan.runtime.units import parse_millis

if TYPE_CHECKING:
    from esplan.planner.aggregations import AggregationsPlan
    from esplan.planner.queries.knn import KnnSection
    from esplan.planner.retrievers import RetrieverPlan
    from esplan.planner.suggest import SuggestPlan

_EVERYTHING = MatchAll()


class CompiledCollapse(NamedTuple):
    field: str
    name: str
    """The field as the request names it."""
    inner_hits: tuple[tuple[str, CompiledSearch], ...]


class CompiledSearch(NamedTuple):
    query: Query
    """As written; a shard rewrites it. With `knn` and no query, or with a `retriever`, it matches nothing."""
    sort: Sort
    start: int
    size: int
    count_up_to: int
    fetch: FetchPlan
    named: dict[str, Query]
    explain: bool = False
    track_scores: bool = False
    after: tuple[Value | None, ...] | None = None
    post_filter: Query | None = None
    min_score: float | None = None
    terminate_after: int = 0
    timeout: int | None = None
    """For each shard's query phase, in milliseconds."""
    aggregations: AggregationsPlan | None = None
    knn: tuple[KnnSection, ...] = ()
    retriever: RetrieverPlan | None = None
    rescorers: Rescorers = ()
    collapse: CompiledCollapse | None = None
    suggest: SuggestPlan | None = None

    @property
    def hits_wanted(self) -> int:
        """From each shard."""
        if not self.size:
            return 0
        return max([self.start + self.size, *[rescore.window for rescore in self.rescorers]])

    @property
    def needs_scores(self) -> bool:
        return self.min_score is not None or (self.size > 0 and needs_scores(self.sort))


def compile_request(request: SearchRequest, ctx: Context) -> CompiledSearch:
    """`ctx.mapping` must already have the request's runtime fields."""
    if request.retriever:
        from esplan.planner.retrievers import compile_retriever_request

        return compile_retriever_request(request, ctx)
    ctx.size = request.size
    if request.runtime_mappings:
        from esplan.planner.scripts.compiled import check_runtime_fields

        check_runtime_fields(ctx.mapping, "runtime_mappings")
    _check_window(request, ctx)
    if request.search_after and request.from_:
        raise invalid_search("[from] parameter must be set to 0 when [search_after] is used", "from")
    query = compile_query(request.query, ctx) if request.query else _implied_query(request)
    parts = dict(_optional_parts(request, query, ctx))
    compiled = _compile_hits(request, query, ctx, request.track_total_hits)
    if request.search_after is not None:
        parts["after"] = parse_search_after(request.search_after, compiled.sort)
    if request.collapse:
        parts["collapse"] = _compile_collapse(request.collapse, query, parts.get("post_filter"), ctx)
    if request.timeout is not None:
        with ctx.inside("timeout"):
            millis = parse_millis(request.timeout, "timeout")
        parts["timeout"] = millis if millis > 0 else None
    return _checked(compiled._replace(**parts)) if parts else compiled


def _implied_query(request: SearchRequest) -> Query:
    only_suggests = request.suggest is not None and not request.aggs
    return MatchNone() if request.knn or only_suggests else _EVERYTHING


def _optional_parts(request: SearchRequest, query: Query, ctx: Context) -> Iterator[tuple[str, Any]]:
    """Fields of `CompiledSearch`. Their modules are imported only by the requests that use them."""
    if request.post_filter:
        yield "post_filter", compile_query(request.post_filter, ctx)
    if request.min_score is not None:
        yield "min_score", request.min_score
    if request.terminate_after:
        yield "terminate_after", request.terminate_after
    if request.knn:
        from esplan.planner.queries.knn import compile_sections

        yield "knn", compile_sections(request.knn, ctx)
    if request.aggs:
        from esplan.planner.aggregations import compile_aggregations

        yield "aggregations", compile_aggregations(request.aggs, ctx, query, request.fields)
    if request.rescore:
        yield "rescorers", compile_rescorers(request.rescore, ctx)
    if request.suggest:
        from esplan.planner.suggest import compile_suggest

        yield "suggest", compile_suggest(request.suggest, ctx)


def _compile_hits(options: HitOptions, query: Query, ctx: Context, count_up_to: int) -> CompiledSearch:
    sort = compile_sort(options.sort, ctx) if options.sort else ()
    fetch, start, size = compile_fetch(options, ctx, query), options.from_, options.size
    return CompiledSearch(
        query, sort, start, size, count_up_to, fetch, ctx.named, options.explain, options.track_scores
    )


def _compile_collapse(
    model: Collapse, query: Query, post_filter: Query | None, ctx: Context
) -> CompiledCollapse:
    with ctx.inside("collapse", "field"):
        field = _collapse_field(model.field, ctx)
    with ctx.inside("collapse", "inner_hits"):
        inner_hits = [_compile_group_hits(options, query, post_filter, ctx) for options in model.inner_hits]
    return CompiledCollapse(field, model.field, tuple(inner_hits))


def _compile_group_hits(
    options: InnerHits, query: Query, post_filter: Query | None, ctx: Context
) -> tuple[str, CompiledSearch]:
    """Each group gets a search of its own, so the window of a search applies."""
    if options.name is None:
        help = "give the inner hits a `name`"
        raise EsplanError("Field name cannot be null", code="missing-key", help=help)
    _check_window(options, ctx)
    second = options.collapse
    collapse = CompiledCollapse(_collapse_field(second.field, ctx), second.field, ()) if second else None
    inner = _compile_hits(options, query, ctx, 1 << 31)
    return options.name, inner._replace(post_filter=post_filter, collapse=collapse)


def _collapse_field(name: str, ctx: Context) -> str:
    field = ctx.mapping.field(name)
    if field is None:
        raise EsplanError(f"no mapping found for `{name}` in order to collapse on", code="unknown-field")
    if field.kind not in ("keyword", "number", "constant"):
        reason = f"collapse is not supported for the field [{name}] of the type [{field.type}]"
        raise EsplanError(reason, code="wrong-type")
    if not field.doc_values:
        raise EsplanError(f"cannot collapse on field `{name}` without `doc_values`", code="no-doc-values")
    return field.name


def _check_window(options: HitOptions, ctx: Context) -> None:
    window, limit = options.from_ + options.size, ctx.mapping.settings["max_result_window"]
    if window > limit:
        raise EsplanError(
            f"Result window is too large, from + size must be less than or equal to: [{limit}] but was "
            f"[{window}]. See the scroll api for a more efficient way to request large data sets. This limit "
            "can be set by changing the [index.max_result_window] index level setting.",
            code="over-limit",
            at=(*ctx.at, "from" if options.from_ else "size"),
            help="page with `search_after`",
        )


def _checked(compiled: CompiledSearch) -> CompiledSearch:
    """Refuse parts that do not go together."""
    if compiled.rescorers and compiled.sort:
        raise EsplanError("Cannot use [sort] option in conjunction with [rescore].", at=("rescore",))
    if compiled.collapse and compiled.after is not None:
        fields = [key.field if isinstance(key, ByField) else None for key in compiled.sort]
        if fields != [compiled.collapse.field]:
            raise EsplanError(
                "Cannot use [collapse] in conjunction with [search_after] unless the search is sorted on "
                "the same field. Multiple sort fields are not allowed.",
                at=("search_after",),
            )
    return compiled


def invalid_search(reason: str, *at: str) -> EsplanError:
    return invalid_request(reason, at=at)
