"""Deleting, closing, opening, changing and resizing indices."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

from esplan.engine.blocks import require_unblocked
from esplan.engine.catalog import Catalog, Entry
from esplan.engine.index import Index
from esplan.engine.node import Engine
from esplan.engine.resize import check_resize, copy_documents
from esplan.engine.targets import IndicesOptions
from esplan.grammar.administration import IndexDefinition
from esplan.grammar.faults import invalid_request, parse
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.known_settings import lookup
from esplan.schema.mapping import Mapping
from esplan.schema.settings import flatten

CONCRETE = IndicesOptions(
    expand_wildcards=frozenset({"open", "closed"}), forbid_closed=False, ignore_aliases=True
)


def delete_indices(engine: Engine, expression: str, options: IndicesOptions = CONCRETE) -> None:
    def change(catalog: Catalog) -> Catalog:
        entries = _named_outright(engine, expression, options)
        return catalog.with_entries(dict.fromkeys(_unblocked(entry).index.name for entry in entries))

    engine.change(change)


def set_closed(engine: Engine, expression: str, options: IndicesOptions, *, closed: bool) -> list[str]:
    """Close or open indices, and return their names."""
    if closed and not engine.settings["cluster.indices.close.enable"]:
        raise EsplanError(
            "closing indices is disabled - set [cluster.indices.close.enable: true] to enable it."
        )
    changed: dict[str, Entry] = {}

    def change(catalog: Catalog) -> Catalog:
        for entry in _named_outright(engine, expression, options):
            entry.index.flush()
            entry.index.refresh()
            if entry.closed and not closed:
                entry.index.reopen()
            changed[entry.index.name] = replace(_unblocked(entry), closed=closed)
        return catalog.with_entries(changed)

    engine.change(change)
    return list(changed)


def put_mapping(engine: Engine, entries: list[Entry], mappings: Json) -> None:
    if "_doc" in mappings:
        raise EsplanError("Types cannot be provided in put mapping requests")
    _change_all(
        engine, [_unblocked(entry) for entry in entries], lambda entry, mapping: mapping.merge(mappings)
    )


def put_settings(
    engine: Engine,
    entries: list[Entry],
    changes: Json,
    *,
    preserve_existing: bool = False,
    reopen: bool = False,
) -> None:
    keys = flatten(changes)
    if not keys:
        raise invalid_request("no settings to update")
    if not all(key.startswith("index.blocks.") for key in keys):
        entries = [_unblocked(entry) for entry in entries]

    def updated(entry: Entry, mapping: Mapping) -> Mapping:
        closed = entry.closed or reopen
        return mapping.with_settings(
            mapping.settings.update(changes, closed=closed, preserve_existing=preserve_existing)
        )

    _change_all(engine, entries, updated)


def resize(
    engine: Engine, kind: Literal["split", "shrink", "clone"], name: str, target: str, body: Json
) -> str:
    """Copy an index into a new one, and return that one's name."""
    source = engine.read_target(name).index
    given = parse(IndexDefinition, body, name=kind)
    if given.mappings is not None:
        raise EsplanError(
            "mappings are not allowed when resizing indices, all mappings are copied from the source index"
        )
    settings = {key: text for key, text in source.settings.flat.items() if lookup(key).scope != "private"}
    settings.pop("index.number_of_routing_shards", None)
    if kind == "shrink":
        settings["index.number_of_shards"] = "1"
    elif kind == "split" and "index.number_of_shards" not in flatten(given.settings):
        raise invalid_request("index.number_of_shards is required for split operations")
    definition = body | {"settings": settings | flatten(given.settings), "mappings": source.mapping.to_json()}

    def fill(index: Index) -> None:
        check_resize(source, index.settings, kind)
        copy_documents(source, index)

    return engine.create_index(target, definition, copy_in=fill).name


def _change_all(engine: Engine, entries: list[Entry], changed: Callable[[Entry, Mapping], Mapping]) -> None:
    """If one index refuses the change, none takes it."""

    def change(catalog: Catalog) -> Catalog:
        for entry in entries:
            changed(entry, entry.index.mapping)
        for entry in entries:
            entry.index.change_mapping(partial(changed, entry))
        return catalog

    engine.change(change)


def _named_outright(engine: Engine, expression: str, options: IndicesOptions) -> list[Entry]:
    sweeping = expression != "*,-*" and ("*" in expression or expression in ("", "_all"))
    if sweeping and engine.settings["action.destructive_requires_name"]:
        help = "name each index, or set the cluster setting [action.destructive_requires_name] to false"
        raise EsplanError("Wildcard expressions or all indices are not allowed", help=help)
    return engine.entries(expression, options)


def _unblocked(entry: Entry) -> Entry:
    require_unblocked(entry.index, "read_only", "metadata")
    return entry
