"""From names, aliases and wildcards to indices."""

from collections.abc import Iterator

from esplan.engine.catalog import Catalog, Entry
from esplan.engine.names import invalid_index_name, resolve_date_math
from esplan.engine.targets import DocumentTarget, IndicesOptions, Target
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches


def index_not_found(name: str, why: str = "") -> EsplanError:
    fields = {"resource.type": "index_or_alias", "resource.id": name, "index_uuid": "_na_", "index": name}
    error = EsplanError(f"no such index [{name}]{why}", "index_not_found_exception", 404)
    error.fields = fields
    return error


def index_closed(entry: Entry) -> EsplanError:
    return EsplanError(
        "closed", "index_closed_exception", index_uuid=entry.index.uuid, index=entry.index.name
    )


def resolve(catalog: Catalog, expression: str, options: IndicesOptions, now: int) -> list[Target]:
    """The targets in order of their names."""
    ways_in: dict[str, list[Json]] = {}  # An index named directly is reached as if by an empty alias.
    for name in expand(catalog, expression, options, now):
        for index, alias in (catalog.aliases.get(name) or {name: {}}).items():
            ways_in.setdefault(index, []).append(alias)
    targets = []
    for index, aliases in sorted(ways_in.items()):
        entry = catalog.entries[index]
        if not (entry.closed and options.forbid_closed):
            targets.append(Target(entry.index, _any_filter(aliases), _any_routing(aliases)))
        elif not options.ignore_unavailable:
            raise index_closed(entry)
    if not targets and not options.allow_no_indices:
        raise index_not_found(expression or "_all")
    return targets


def expand(catalog: Catalog, expression: str, options: IndicesOptions, now: int) -> list[str]:
    """The names of the indices and aliases that an expression takes in."""
    if expression in ("", "_all", "*"):
        return [name for name, entry in catalog.entries.items() if _is_expanded(entry, options)]
    names: dict[str, None] = {}
    seen_wildcard = False
    for part in filter(None, expression.split(",")):
        excludes = seen_wildcard and part.startswith("-")
        name = resolve_date_math(part[1:] if excludes else part, now)
        seen_wildcard = seen_wildcard or "*" in name
        if excludes:
            names = {kept: None for kept in names if not matches(name, kept)}
        elif "*" in name and options.expand_wildcards:
            names |= dict.fromkeys(_expand_wildcard(catalog, name, options))
        elif _is_available(catalog, name, options):
            names[name] = None
    return list(names)


def resolve_one(catalog: Catalog, name: str, routing: str | None, *, to_write: bool) -> DocumentTarget | None:
    """The index in which `name` keeps a document, or None if nothing has that name."""
    if members := catalog.aliases.get(name):
        index = _write_index(name, members) if to_write else _only_index(name, members)
        routing = _alias_routing(name, members[index], routing)
        name = index
    entry = catalog.entries.get(name)
    if entry and entry.closed:
        raise index_closed(entry)
    return DocumentTarget(entry.index, routing) if entry else None


def _expand_wildcard(catalog: Catalog, pattern: str, options: IndicesOptions) -> list[str]:
    _refuse_remote(pattern)
    dotted = pattern.startswith(".")  # Such a pattern also finds hidden indices.
    found = [
        name
        for name, entry in catalog.entries.items()
        if matches(pattern, name) and _is_expanded(entry, options, also_hidden=dotted)
    ]
    if not options.ignore_aliases:
        found += _matching_aliases(catalog, pattern, options, also_hidden=dotted)
    if not found and not options.allow_no_indices:
        raise index_not_found(pattern)
    return found


def _matching_aliases(
    catalog: Catalog, pattern: str, options: IndicesOptions, also_hidden: bool
) -> Iterator[str]:
    also_hidden = also_hidden or "hidden" in options.expand_wildcards
    for name, members in catalog.aliases.items():
        if matches(pattern, name) and (also_hidden or not any(a.get("is_hidden") for a in members.values())):
            wanted = [index for index in members if _is_expanded(catalog.entries[index], options, True)]
            plain = not any(
                members[index].get("filter") or members[index].get("search_routing") for index in wanted
            )
            yield from wanted if plain else [name]


def _is_expanded(entry: Entry, options: IndicesOptions, also_hidden: bool = False) -> bool:
    states = options.expand_wildcards
    visible = also_hidden or "hidden" in states or not entry.hidden
    return visible and ("closed" if entry.closed else "open") in states


def _is_available(catalog: Catalog, name: str, options: IndicesOptions) -> bool:
    if name in catalog.entries or (name in catalog.aliases and not options.ignore_aliases):
        return True
    _refuse_remote(name)
    if name.startswith("_"):
        raise invalid_index_name(name, "must not start with '_'.")
    if options.ignore_unavailable:
        return False
    if name in catalog.aliases:
        advice = "specify the corresponding concrete indices instead."
        raise EsplanError(f"The provided expression [{name}] matches an alias, {advice}")
    raise index_not_found(name)


def _refuse_remote(name: str) -> None:
    if ":" in name:
        raise Unsupported(f"the remote cluster or selector in [{name}]")


def _any_filter(aliases: list[Json]) -> Json | None:
    if not all("filter" in alias for alias in aliases):
        return None
    filters: list[Json] = [alias["filter"] for alias in aliases]
    return filters[0] if len(filters) == 1 else {"bool": {"should": filters}}


def _any_routing(aliases: list[Json]) -> frozenset[str] | None:
    if not all("search_routing" in alias for alias in aliases):
        return None
    return frozenset(value for alias in aliases for value in alias["search_routing"].split(","))


def _write_index(alias: str, members: dict[str, Json]) -> str:
    for index, definition in members.items():
        if definition.get("is_write_index", len(members) == 1):
            return index
    raise EsplanError(
        f"no write index is defined for alias [{alias}]. The write index may be explicitly disabled using "
        "is_write_index=false or the alias points to multiple indices without one being designated as a "
        "write index"
    )


def _only_index(alias: str, members: dict[str, Json]) -> str:
    if len(members) > 1:
        raise EsplanError(
            f"alias [{alias}] has more than one index associated with it [{', '.join(members)}], "
            "can't execute a single index op"
        )
    return next(iter(members))


def _alias_routing(alias: str, definition: Json, requested: str | None) -> str | None:
    routing: str | None = definition.get("index_routing")
    if routing is not None and requested not in (None, routing):
        raise EsplanError(
            f"Alias [{alias}] has index routing associated with it [{routing}], "
            f"and was provided with routing value [{requested}], rejecting operation"
        )
    return requested if routing is None else routing
