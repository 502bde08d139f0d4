"""An index's settings and mappings, from any of the JSON forms in which people keep them."""

from typing import Any, NamedTuple

from esplan.runtime.errors import EsplanError, JsonPath
from esplan.runtime.json import Json
from esplan.schema.known_settings import KNOWN
from esplan.schema.mapping import Mapping
from esplan.schema.settings import IndexSettings, flatten

_DEFINITION_KEYS = frozenset({"settings", "mappings", "aliases"})
_MAPPING_KEYS = frozenset({"properties", "dynamic", "dynamic_templates", "runtime"})
_TEMPLATE_LISTS = {"index_templates": "index_template", "component_templates": "component_template"}


class IndexDefinition(NamedTuple):
    """`name` is the index's or the template's, if the JSON gives one."""

    name: str | None
    settings: Json
    mappings: Json
    settings_at: JsonPath
    mappings_at: JsonPath
    from_cluster: bool = False
    """Whether its settings show that a cluster has accepted it."""

    def body(self) -> Json:
        """What creates this index."""
        return {"settings": self.settings, "mappings": self.mappings}

    def mapping(self) -> Mapping:
        """The places of its faults are paths in the JSON that the definition was found in."""
        try:
            return Mapping.parse(self.mappings, IndexSettings.parse(self.settings))
        except EsplanError as error:
            roots: dict[JsonPath, JsonPath] = {
                ("settings",): self.settings_at,
                ("mappings",): self.mappings_at,
            }
            root = roots.get(error.at[:1])
            error.at = (*self.mappings_at, *error.at) if root is None else (*root, *error.at[1:])
            raise


def find_definitions(json: Any, name: str | None = None, at: JsonPath = ()) -> list[IndexDefinition]:
    """Those in a create-index body, a template, bare mappings, or the reply to a GET of any of them."""
    if not isinstance(json, dict):
        return []
    if _holds_only_fields(json):
        return [IndexDefinition(name, {}, {"properties": json}, at, at)]
    if json.keys() & _MAPPING_KEYS and not _is_definition(json.get("properties")):
        return [IndexDefinition(name, {}, json, at, at)]
    if isinstance(json.get("template"), dict) and "mappings" not in json:
        return find_definitions(json["template"], name, (*at, "template"))
    if _is_definition(json):
        settings, mappings = json.get("settings") or {}, json.get("mappings") or {}
        accepted = isinstance(settings, dict) and "index.uuid" in flatten(settings)
        return [
            IndexDefinition(
                name, _portable(settings), mappings, (*at, "settings"), (*at, "mappings"), accepted
            )
        ]
    return [] if at else [found for inner in _named(json) for found in find_definitions(*inner)]


def definition_of(json: Any) -> IndexDefinition:
    """The one index that `json` defines."""
    if json != {}:
        return choose_definition(find_definitions(json), None)
    return IndexDefinition(None, {}, {}, (), ())


def mapping_of(json: Any) -> Mapping:
    return definition_of(json).mapping()


def choose_definition(definitions: list[IndexDefinition], index: str | None) -> IndexDefinition:
    """The only one, the one of that name, or any of several that have the same mappings."""
    if not definitions:
        help = "give a create-index body, a template, `properties`, or the reply to `GET /books`"
        raise EsplanError("found no mapping here", code="no-mapping", help=help)
    chosen = [definition for definition in definitions if definition.name == index] or definitions
    if any(definition.mappings != chosen[0].mappings for definition in chosen):
        names = ", ".join(str(definition.name) for definition in chosen)
        help = "keep one, or start the request with a line such as `GET /books/_search`"
        raise EsplanError(f"found the different mappings of [{names}]", code="no-mapping", help=help)
    return chosen[0]


def _is_definition(json: Any) -> bool:
    keys = json.keys() & _DEFINITION_KEYS if isinstance(json, dict) else ()
    return bool(keys) and not any(_is_field(json[key]) or _names_definition(json[key]) for key in keys)


def _names_definition(json: Any) -> bool:
    """An index may itself be called `settings`."""
    return isinstance(json, dict) and "mappings" in json


def _is_field(json: Any) -> bool:
    return isinstance(json, dict) and isinstance(json.get("type"), str)


def _holds_only_fields(json: Json) -> bool:
    """The inside of `properties`."""
    return any(map(_is_field, json.values())) and all(
        _is_field(value) or (isinstance(value, dict) and "properties" in value) for value in json.values()
    )


def _named(json: Json) -> list[tuple[Any, str | None, JsonPath]]:
    for plural, singular in _TEMPLATE_LISTS.items():
        if isinstance(json.get(plural), list):
            entries = [(i, entry) for i, entry in enumerate(json[plural]) if isinstance(entry, dict)]
            return [(entry.get(singular), entry.get("name"), (plural, i, singular)) for i, entry in entries]
    return [(value, name, (name,)) for name, value in json.items() if _is_definition(value)]


def _portable(settings: Any) -> Any:
    """Without what a cluster adds to an index's settings."""
    if not isinstance(settings, dict):
        return settings
    private = {name for name, setting in KNOWN.items() if setting.scope == "private"}
    added = tuple(f"index.{name.partition('.')[0]}" for name in (*private, "history", "resize"))
    return {key: value for key, value in flatten(settings).items() if not key.startswith(added)}
