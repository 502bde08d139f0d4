"""What can be done with each field across several indices."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from esplan.engine.index import Index
from esplan.engine.search.compiling import context_for
from esplan.engine.targets import Target
from esplan.executor.searcher import Searcher
from esplan.grammar.base import Model, OneOrMany
from esplan.grammar.faults import invalid_request, parse
from esplan.grammar.queries import parse_query
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches_any
from esplan.schema.fields import FieldType
from esplan.schema.fields.metadata import METADATA_NAMES
from esplan.schema.mapping import Mapping

if TYPE_CHECKING:
    from esplan.engine.node import Engine

_FAMILIES = {
    "constant_keyword": "keyword",
    "wildcard": "keyword",
    "match_only_text": "text",
    "token_count": "integer",
}
_METADATA_TYPES = {"_doc_count": "integer", "_tier": "keyword"}  # Each of the others is a type of its own.
_FILTERS: dict[str, Callable[[FieldType, Mapping], bool]] = {
    "+metadata": lambda field, mapping: field.metadata,
    "-metadata": lambda field, mapping: not field.metadata,
    "-nested": lambda field, mapping: field.nested_path is None,
    "-multifield": lambda field, mapping: (
        field.name in mapping.layout.nodes or field.name not in mapping.fields
    ),
    "parent": lambda field, mapping: True,
    "-parent": lambda field, mapping: True,
}


class _Body(Model):
    fields: OneOrMany[str] = ()
    index_filter: Json | None = None
    runtime_mappings: Json | None = None


class FieldCapsOptions(NamedTuple):
    fields: Sequence[str] = ()
    types: Sequence[str] = ()
    filters: Sequence[str] = ()
    include_unmapped: bool = False
    include_empty_fields: bool = True


class _Caps(NamedTuple):
    type: str
    searchable: bool = False
    aggregatable: bool = False
    metadata: bool = False
    meta: dict[str, str] | None = None


def field_caps(engine: Engine, targets: Sequence[Target], body: Json, options: FieldCapsOptions) -> Json:
    request = parse(_Body, body, name="field_caps_request")
    options = _checked(options, request)
    by_index = {}
    for index in sorted((target.index for target in targets), key=lambda index: index.name):
        ctx = context_for(engine, index, engine.clock.millis(), body, request.runtime_mappings)
        if request.index_filter is None or _can_match(index, request.index_filter, ctx):
            by_index[index.name] = dict(_index_caps(index, ctx.mapping, options))
    names = sorted({name for caps in by_index.values() for name in caps})
    fields = {name: _across(by_index, name, options.include_unmapped) for name in names}
    return {"indices": list(by_index), "fields": fields}


def _checked(options: FieldCapsOptions, request: _Body) -> FieldCapsOptions:
    if options.fields and request.fields:
        raise EsplanError(
            "can't specify a request body and [fields] request parameter, either specify a request body or "
            "the [fields] request parameter"
        )
    if not options.fields and not request.fields:
        raise invalid_request("no fields specified")
    if unknown := set(options.filters) - _FILTERS.keys():
        raise EsplanError(f"Unknown field caps filter [{min(unknown)}]")
    return options._replace(fields=options.fields or request.fields)


def _can_match(index: Index, query: Json, ctx: Context) -> bool:
    tree = compile_query(parse_query(query), ctx)
    searchers = (Searcher(shard.snapshot(), ctx.mapping, index.name, now=ctx.now) for shard in index.shards)
    return query == {"match_all": {}} or any(searcher.plan(tree, scores=False).cost for searcher in searchers)


def _index_caps(index: Index, mapping: Mapping, options: FieldCapsOptions) -> Iterator[tuple[str, _Caps]]:
    names = {name for pattern in options.fields for name in mapping.matching(pattern)}
    filled = None if options.include_empty_fields else _filled_fields(index)
    for name in names | {name for name in METADATA_NAMES if matches_any(options.fields, name)}:
        field = mapping.field(name)
        assert field
        caps = _caps_of(field)
        is_computed = field.metadata or field.runtime or field.kind == "constant"
        if (
            (filled is None or is_computed or field.name in filled)
            and (not options.types or caps.type in options.types)
            and all(_FILTERS[rule](field, mapping) for rule in options.filters)
        ):
            yield name, caps
            if "-parent" not in options.filters and not field.runtime:
                yield from _parents(name, mapping)


def _caps_of(field: FieldType) -> _Caps:
    family = (
        _METADATA_TYPES.get(field.name, field.name)
        if field.metadata
        else _FAMILIES.get(field.type, field.type)
    )
    searchable = field.searchable or (field.kind == "dense_vector" and field.indexed)
    return _Caps(family, searchable, field.aggregatable, field.metadata, field.options.meta)


def _parents(name: str, mapping: Mapping) -> Iterator[tuple[str, _Caps]]:
    while name := name.rpartition(".")[0]:
        if name in mapping.objects:
            yield name, _Caps("nested" if name in mapping.nested_paths else "object")


def _filled_fields(index: Index) -> set[str]:
    segments = [leaf.segment for shard in index.shards for leaf in shard.snapshot().leaves]
    return {name for segment in segments for name in (*segment.postings, *segment.columns, *segment.vectors)}


def _across(by_index: dict[str, dict[str, _Caps]], name: str, include_unmapped: bool) -> Json:
    by_type: dict[str, dict[str, _Caps]] = {}
    for index, fields in by_index.items():
        if name in fields or include_unmapped:
            caps = fields.get(name, _Caps("unmapped"))
            by_type.setdefault(caps.type, {})[index] = caps
    return {kind: _summary(kind, found, len(by_type) > 1) for kind, found in by_type.items()}


def _summary(kind: str, by_index: dict[str, _Caps], name_indices: bool) -> Json:
    summary: Json = {"type": kind, "metadata_field": any(caps.metadata for caps in by_index.values())}
    for ability in ("searchable", "aggregatable"):
        unable = [index for index, caps in by_index.items() if not getattr(caps, ability)]
        summary[ability] = not unable
        if 0 < len(unable) < len(by_index):
            summary[f"non_{ability}_indices"] = unable
    if name_indices:
        summary["indices"] = list(by_index)
    for key, value in sorted({entry for caps in by_index.values() for entry in (caps.meta or {}).items()}):
        summary.setdefault("meta", {}).setdefault(key, []).append(value)
    return summary
