"""Defining aliases, and the atomic changes of `POST /_aliases`."""

from dataclasses import replace
from typing import Any

from esplan.engine.catalog import Catalog
from esplan.engine.names import check_alias_name, invalid_alias_name, resolve_date_math
from esplan.engine.resolution import resolve
from esplan.engine.targets import IndicesOptions
from esplan.grammar.administration import AliasAction, AliasActions, AliasDefinition
from esplan.grammar.faults import parse
from esplan.grammar.queries import parse_query
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches_any

_CONCRETE_INDICES = IndicesOptions(
    allow_no_indices=False,
    expand_wildcards=frozenset({"open", "closed"}),
    forbid_closed=False,
    ignore_aliases=True,
)


def alias_json(name: str, alias: AliasDefinition) -> Json:
    """A definition as it is kept and shown."""
    shown: dict[str, Any] = {
        "filter": alias.filter or None,
        "index_routing": alias.index_routing or alias.routing or None,
        "search_routing": alias.search_routing or alias.routing or None,
        "is_write_index": alias.is_write_index,
        "is_hidden": alias.is_hidden,
    }
    if "," in (shown["index_routing"] or ""):
        raise EsplanError(f"alias [{name}] has several index routing values associated with it")
    if alias.filter:
        try:
            parse_query(alias.filter)
        except EsplanError as error:
            raise EsplanError(f"failed to parse filter for alias [{name}]", caused_by=error) from None
    return {key: value for key, value in shown.items() if value is not None}


def apply_actions(catalog: Catalog, body: Json, now: int) -> Catalog:
    steps = parse(AliasActions, body, name="aliases").actions
    if not steps:
        raise EsplanError("No action specified")
    changed, missing = catalog, []
    for kind, action in (step.chosen() for step in steps):
        indices = [
            t.index.name for t in resolve(catalog, ",".join(action.all_indices), _CONCRETE_INDICES, now)
        ]
        names = [resolve_date_math(name, now) for name in action.all_aliases]
        if kind == "add":
            changed = _add(changed, indices, names, action)
        elif kind == "remove_index":
            changed = changed.with_entries(dict.fromkeys(indices))
        elif (without := _remove(changed, indices, names)) != changed:
            changed = without
        elif action.must_exist:
            raise _aliases_missing(names)
        else:
            missing.append(names)
    if len(missing) == len(steps):
        raise _aliases_missing([name for names in missing for name in names])
    check_aliases(changed)
    return changed


def check_aliases(catalog: Catalog) -> None:
    for name, members in catalog.aliases.items():
        check_alias_name(name)
        if name in catalog.entries:
            raise invalid_alias_name(name, "an index or data stream exists with the same name as the alias")
        writers = [index for index, alias in members.items() if alias.get("is_write_index")]
        if len(writers) > 1:
            raise EsplanError(f"alias [{name}] has more than one write index [{','.join(writers)}]")
        if len({bool(alias.get("is_hidden")) for alias in members.values()}) > 1:
            raise EsplanError(f"alias [{name}] must have the same is_hidden setting on all indices")


def _add(catalog: Catalog, indices: list[str], names: list[str], action: AliasAction) -> Catalog:
    added = {name: alias_json(name, action) for name in names}
    entries = {index: catalog.entries[index] for index in indices if index in catalog.entries}
    return catalog.with_entries(
        {index: replace(entry, aliases={**entry.aliases, **added}) for index, entry in entries.items()}
    )


def _remove(catalog: Catalog, indices: list[str], patterns: list[str]) -> Catalog:
    patterns = ["*" if pattern == "_all" else pattern for pattern in patterns]
    entries = {index: catalog.entries[index] for index in indices if index in catalog.entries}
    return catalog.with_entries(
        {
            index: replace(
                entry, aliases={n: a for n, a in entry.aliases.items() if not matches_any(patterns, n)}
            )
            for index, entry in entries.items()
        }
    )


def _aliases_missing(names: list[str]) -> EsplanError:
    return EsplanError(f"aliases [{', '.join(names)}] missing", "aliases_not_found_exception", 404)
