"""What a backend is, and how a request gets from it Elasticsearch's response."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from time import perf_counter_ns
from typing import Any, NamedTuple, Protocol

from esplan.backends.compiling import compiled, context_without_data
from esplan.engine.search.checks import check_request
from esplan.engine.search.coordinator import empty_response, total_of
from esplan.engine.search.options import DEFAULT_OPTIONS, SearchOptions
from esplan.executor.aggregations import Partial, reduce
from esplan.grammar.base import INT_MAX
from esplan.grammar.request import parse_request
from esplan.planner.fetch import FetchPlan, compile_fetch
from esplan.planner.form import CompiledForm, Refusal
from esplan.planner.tree import Value
from esplan.runtime.clock import Clock
from esplan.runtime.json import Json, plain
from esplan.schema.fields import FieldType
from esplan.schema.mapping import Mapping
from esplan.schema.retrieval import FieldReader

__all__ = ["Backend", "CompiledForm", "Found", "Hit", "Refusal", "require_supported", "search"]

_ONE_SHARD = {"total": 1, "successful": 1, "skipped": 0, "failed": 0}


class Hit(NamedTuple):
    id: str
    source: Json
    score: Any = None
    sort: Sequence[Value | None] = ()
    """A value for each key of the sort, in the form that `search_after` has."""


class Found(NamedTuple):
    total: int
    """Of the matches. It need not count further than one past the form's `count_up_to`."""
    hits: Sequence[Hit]
    """Those of the page."""
    max_score: Any = None
    aggregations: Json | Partial | None = None
    """As the response shows them, or as a shard collects them."""


class Backend(Protocol):
    @property
    def name(self) -> str:
        """What hits show as their `_index`."""

    @property
    def mapping(self) -> Mapping: ...

    @property
    def supports(self) -> Collection[type | str]:
        """The classes of the nodes that it runs, and the optional parts: see `CompiledForm.nodes`."""

    def run(self, form: CompiledForm) -> Found:
        """It gets supported nodes only, and raises `Refusal` for any that it cannot run faithfully."""


def search(
    backend: Backend, body: Json, options: SearchOptions = DEFAULT_OPTIONS, *, clock: Clock | None = None
) -> Json:
    """Elasticsearch's response, or a `Refusal` with the node and its JSON path."""
    started = perf_counter_ns()
    if options.scroll is not None:
        raise Refusal("scroll", "a backend keeps no snapshot", help="page with `search_after`")
    request = check_request(parse_request(body), options)
    ctx = context_without_data(body, backend.mapping, backend.name, clock)
    with compiled(ctx, request) as form:
        require_supported(form, backend.supports)
        found = backend.run(form)
    total = total_of(found.total, form.count_up_to, options.total_as_int)
    has_best = form.size and (form.track_scores if form.sort else found.hits or form.start)
    response = empty_response(total, found.max_score if has_best else None)
    fetch = compile_fetch(request, ctx)
    limited = [field for field in backend.mapping.fields.values() if field.ignore_above < INT_MAX]
    response["hits"]["hits"] = [
        _shown(hit, backend.name, form, fetch) | _ignored(hit, limited) for hit in found.hits
    ]
    if isinstance(partial := found.aggregations, Partial):
        response["aggregations"] = reduce(partial.plan, [partial], options.typed_keys)
    elif partial is not None:
        response["aggregations"] = partial
    return plain(response | {"took": (perf_counter_ns() - started) // 1_000_000, "_shards": _ONE_SHARD})


def require_supported(form: CompiledForm, supports: Collection[type | str]) -> None:
    for node in form.nodes():
        if (node if isinstance(node, str) else type(node)) not in supports:
            raise Refusal(node, "this backend does not support it")


def _ignored(hit: Hit, limited: Sequence[FieldType]) -> Json:
    names = sorted(each.name for each in limited if FieldReader("", each, each.parse).values(hit.source)[1])
    return {"_ignored": names} if names else {}


def _shown(hit: Hit, index: str, form: CompiledForm, fetch: FetchPlan) -> Json:
    shown: Json = {"_index": index, "_id": hit.id, "_score": hit.score if form.shows_scores else None}
    if fetch.source:
        shown["_source"] = fetch.source.filter(hit.source)
    fields, ignored = fetch.fields.read(hit.source) if fetch.fields else ({}, {})
    for column in fetch.columns:  # The metadata and the constants that `fields` names.
        known = {"_id": hit.id, "_index": index, "_version": 1}
        if value := known.get(column.field.name) or getattr(column.field.options, "value", None):
            fields[column.name] = [value]
    shown |= {key: held for key, held in (("fields", fields), ("ignored_field_values", ignored)) if held}
    if form.sort:
        shown["sort"] = [key.render(value) for key, value in zip(form.sort, hit.sort, strict=True)]
    return shown
