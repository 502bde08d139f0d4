"""Working out what a new index will be."""

from collections.abc import Mapping as Settings
from typing import Any, NamedTuple

from esplan.engine import templates
from esplan.engine.aliases import check_aliases
from esplan.engine.catalog import Catalog, Entry
from esplan.engine.names import check_index_name, invalid_index_name, resolve_date_math
from esplan.engine.options import EngineOptions
from esplan.engine.resolution import index_not_found
from esplan.grammar.administration import IndexDefinition
from esplan.grammar.faults import invalid_request, parse
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches
from esplan.schema.known_settings import lookup
from esplan.schema.mapping import Mapping
from esplan.schema.settings import IndexSettings

_INDEX_VERSIONS = {8: "8536000", 9: "9070000"}


class Blueprint(NamedTuple):
    name: str
    mapping: Mapping
    aliases: dict[str, Json]


def draft(
    catalog: Catalog,
    provided_name: str,
    uuid: str,
    body: Json,
    options: EngineOptions,
    cluster: Settings[str, Any],
) -> Blueprint:
    now = options.clock.millis()
    name = resolve_date_math(provided_name, now)
    _check_name_is_free(catalog, name)
    given = templates.definition_json(parse(IndexDefinition, body, name="create index"))
    definition = templates.combine([*templates.layers_for(catalog, name), given])
    for key in definition["settings"]:
        if lookup(key).scope == "private":
            raise invalid_request(f"private index setting [{key}] can not be set explicitly")
    definition["settings"] |= {
        "index.uuid": uuid,
        "index.provided_name": provided_name,
        "index.creation_date": str(now),
        "index.version.created": _INDEX_VERSIONS[options.compat],
    }
    mapping = mapping_of(definition, options)
    _check_shard_limit(catalog, mapping.settings, cluster["cluster.max_shards_per_node"])
    aliases = definition["aliases"].items()
    return Blueprint(
        name, mapping, {resolve_date_math(a.replace("{index}", name), now): d for a, d in aliases}
    )


def mapping_of(definition: Json, options: EngineOptions) -> Mapping:
    settings = definition["settings"]
    if options.compat == 8:
        settings = {"index.mapping.exclude_source_vectors": "false"} | settings
    return Mapping.parse(definition["mappings"], IndexSettings.parse(settings))


def add(catalog: Catalog, entry: Entry) -> Catalog:
    catalog = catalog.with_entries({entry.index.name: entry})
    check_aliases(catalog)
    return catalog


def check_auto_create(catalog: Catalog, name: str, rules: list[str]) -> None:
    """`rules` is `action.auto_create_index`: true, false, or patterns of which the first to match decides."""
    allowed = (templates.composable_for(catalog, name) or {}).get("allow_auto_create")
    if allowed is False:
        raise index_not_found(name, " and its composable template forbids index auto creation")
    deciding = next((rule for rule in rules if matches(rule.lstrip("+-"), name)), "-")
    if not allowed and rules != ["true"] and deciding.startswith("-"):
        raise index_not_found(name, f" and [action.auto_create_index] is [{','.join(rules)}]")


def _check_name_is_free(catalog: Catalog, name: str) -> None:
    check_index_name(name)
    if entry := catalog.entries.get(name):
        uuid = entry.index.uuid
        reason = f"index [{name}/{uuid}] already exists"
        raise EsplanError(reason, "resource_already_exists_exception", index_uuid=uuid, index=name)
    if name in catalog.aliases:
        raise invalid_index_name(name, "already exists as alias")


def _check_shard_limit(catalog: Catalog, settings: IndexSettings, limit: int) -> None:
    held = sum(entry.index.settings.number_of_shards for entry in catalog.entries.values())
    if held + settings.number_of_shards > limit:
        raise invalid_request(
            f"this action would add [{settings.number_of_shards}] shards, but this cluster currently has "
            f"[{held}]/[{limit}] maximum normal shards open"
        )
