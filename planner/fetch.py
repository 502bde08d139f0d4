"""What to show of each hit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from esplan.grammar.faults import invalid_request
from esplan.grammar.hits import FieldAndFormat, HitOptions, SourceFilter
from esplan.grammar.mappings import LookupOptions
from esplan.planner.context import Context
from esplan.planner.tree import MatchAll, Query
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json
from esplan.schema.fields import FieldType, ValueFormat
from esplan.schema.mapping import Mapping
from esplan.schema.retrieval import FieldReader, Level, stored_readers
from esplan.schema.source_view import SourceView

if TYPE_CHECKING:
    from esplan.planner.highlight import HighlightPlan
    from esplan.planner.scripts.compiled import CompiledScript

_FETCHABLE_METADATA = ("_id", "_index", "_version", "_routing", "_ignored", "_doc_count")


class ColumnFetch(NamedTuple):
    name: str
    field: FieldType
    format: ValueFormat


class ScriptFetch(NamedTuple):
    name: str
    script: CompiledScript
    ignore_failure: bool


class LookupFetch(NamedTuple):
    name: str
    keys: FetchPlan  # Fetches the input field alone.
    find: Callable[[Any], Json | None]  # The fields of the document that a key refers to.


@dataclass(slots=True)
class FetchPlan:
    source: SourceView | None
    identified: bool = True  # `stored_fields: _none_` drops even the id.
    version: bool = False
    seq_no: bool = False
    stored: list[FieldReader] = field(default_factory=list)
    fields: Level | None = None
    columns: list[ColumnFetch] = field(default_factory=list)
    lookups: list[LookupFetch] = field(default_factory=list)
    scripts: list[ScriptFetch] = field(default_factory=list)
    highlight: HighlightPlan | None = None
    inner_hits: dict[str, Any] = field(default_factory=dict)


def compile_fetch(model: HitOptions, ctx: Context, query: Query | None = None) -> FetchPlan:
    """`query`, compiled with `ctx` already, is what highlights mark. Its inner hits are in `ctx`."""
    plan = FetchPlan(
        source_view(ctx.mapping, model.source, model.stored_fields, by_default=not model.script_fields),
        version=model.version,
        seq_no=model.seq_no_primary_term,
        inner_hits=dict(ctx.inner_hits),
    )
    if model.stored_fields is not None:
        _add_stored(plan, model, ctx)
    if model.docvalue_fields:
        _add_doc_values(plan, model.docvalue_fields, ctx)
    if model.fields:
        _add_fields(plan, model.fields, ctx)
    if model.script_fields:
        _add_scripts(plan, model, ctx)
    if model.highlight:
        from esplan.planner.highlight import compile_highlight

        plan.highlight = compile_highlight(model.highlight, query or MatchAll(), ctx)
    return plan


def marking(plan: FetchPlan, query: Query, ctx: Context) -> FetchPlan:
    """The plan with its highlights made for another query."""
    from esplan.planner.highlight import for_query

    assert plan.highlight
    return replace(plan, highlight=for_query(plan.highlight, query, ctx))


def source_view(
    mapping: Mapping,
    request: SourceFilter | None,
    stored_fields: Sequence[str] | None,
    *,
    by_default: bool = True,
) -> SourceView | None:
    """Asking for stored fields turns the source off, unless it is asked for as well."""
    implied = by_default if stored_fields is None else "_source" in stored_fields
    return SourceView.of(mapping, request) if request or implied else None


def _add_stored(plan: FetchPlan, model: HitOptions, ctx: Context) -> None:
    patterns = model.stored_fields or ()
    if "_none_" not in patterns:
        plan.stored = stored_readers(ctx.mapping, patterns)
        return
    plan.identified = False
    with ctx.inside("stored_fields"):
        if len(patterns) > 1:
            raise EsplanError("cannot combine _none_ with other fields")
        if model.source and model.source.enabled:
            raise invalid_request("[stored_fields] cannot be disabled if [_source] is requested")
        if model.fields:
            raise invalid_request("[stored_fields] cannot be disabled when using the [fields] option")


def _add_fields(plan: FetchPlan, requests: tuple[FieldAndFormat, ...], ctx: Context) -> None:
    mapping = ctx.mapping
    root = Level(mapping, unmapped=[request.field for request in requests if request.include_unmapped])
    for path in mapping.nested_paths if root.unmapped else ():
        root.level_of(path)
    for place, request in enumerate(requests):
        for name, found in mapping.fields_matching(request.field).items():
            try:
                if found.type == "lookup":
                    plan.lookups.append(_lookup(name, found.options, ctx))
                else:
                    _add_field(plan, root, name, found, request.format)
            except EsplanError as fault:
                matched = "" if name == request.field else f" which matched [{request.field}]"
                reason = f"error fetching [{name}]{matched}: {fault.reason}"
                raise EsplanError(reason, code=fault.code, at=(*ctx.at, "fields", place)) from None
    plan.fields = root if mapping.source_enabled else None


def _add_field(plan: FetchPlan, root: Level, name: str, found: FieldType, format: str | None) -> None:
    if found.metadata and found.name not in _FETCHABLE_METADATA:
        raise EsplanError(f"Cannot fetch values for internal field [{name}].")
    read = found.source_reader(format)
    if found.runtime and found.kind == "geo_point":
        plan.columns.append(ColumnFetch(name, found, _Reread(found.value_format(), read)))
    elif found.runtime or found.kind == "constant" or (found.metadata and found.name != "_doc_count"):
        plan.columns.append(ColumnFetch(name, found, found.value_format(format)))
    else:
        root.level_of(found.nested_path).readers[name] = FieldReader(name, found, read)


def _lookup(name: str, options: LookupOptions, ctx: Context) -> LookupFetch:
    ctx.require_expensive_queries("lookup fields")
    keys = FetchPlan(None, identified=False)
    for found in ctx.mapping.fields_matching(options.input_field).values():
        if found.type == "lookup":
            raise EsplanError(f"input field [{options.input_field}] can't be a lookup field")
    _add_fields(keys, (FieldAndFormat(field=options.input_field),), ctx)

    def find(key: Any) -> Json | None:
        body = {"query": {"term": {options.target_field: key}}, "fields": options.fetch_fields}
        hits = ctx.search(options.target_index, body | {"size": 1, "_source": False}) if ctx.search else []
        return next((hit.get("fields") for hit in hits), None)

    return LookupFetch(name, keys, find)


@dataclass(frozen=True, slots=True)
class _Reread(ValueFormat):
    """A column's value, shown as if the source had held it."""

    written: ValueFormat
    read: Callable[[Any], Any]

    def format(self, value: Any) -> Any:
        return self.read(self.written.format(value))


def _add_doc_values(plan: FetchPlan, requests: tuple[FieldAndFormat, ...], ctx: Context) -> None:
    columns = {}
    for place, request in enumerate(requests):
        with ctx.inside("docvalue_fields", place):
            for name, found in ctx.mapping.fields_matching(request.field).items():
                found.require_column()
                if found.kind == "range":
                    raise Unsupported(f"[docvalue_fields] on the range field [{name}]", help="use [fields]")
                format = None if request.format == "use_field_mapping" else request.format
                columns[name] = ColumnFetch(name, found, found.value_format(format))
    _check_count(len(columns), "docvalue_fields", "max_docvalue_fields_search", ctx)
    plan.columns += columns.values()


def _add_scripts(plan: FetchPlan, model: HitOptions, ctx: Context) -> None:
    from esplan.planner.scripts.compiled import Purpose, compile_script

    requests = model.script_fields or {}
    _check_count(len(requests), "script_fields", "max_script_fields", ctx)
    for name, request in requests.items():
        with ctx.inside("script_fields", name, "script"):
            script = compile_script(request.script, ctx, Purpose.FIELD)
        plan.scripts.append(ScriptFetch(name, script, request.ignore_failure))


def _check_count(count: int, section: str, setting: str, ctx: Context) -> None:
    if count > (limit := ctx.mapping.settings[setting]):
        raise EsplanError(
            f"Trying to retrieve too many {section}. Must be less than or equal to: [{limit}] but was "
            f"[{count}]. This limit can be set by changing the [index.{setting}] index level setting.",
            at=(*ctx.at, section),
        )
