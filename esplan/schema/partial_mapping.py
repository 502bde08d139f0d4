"""As much of a real cluster's index as esplan can read, so that the rest of a request is still checked."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json
from esplan.schema.mapping import Mapping
from esplan.schema.saved_index import IndexDefinition
from esplan.schema.settings import IndexSettings, flatten

_FROM_PLUGIN = re.compile(r"\[(icu|ik|kuromoji|nori|smartcn|phonetic|pinyin|polish|stempel|ukrainian)[_\]]")
_FROM_SETTINGS = ("analyzer", "search_analyzer", "search_quote_analyzer", "normalizer", "similarity")
_COMPONENT = re.compile(r"index\.(analysis\.\w+|similarity)\.[^.]+")


@dataclass
class PartialMapping:
    mapping: Mapping
    unread: set[str] = field(default_factory=set)
    """Fields that stand as keywords, since their definitions could not be read."""
    unanalysed: set[str] = field(default_factory=set)
    """Fields that have their own types, but the default analysis."""


def checkable_mapping(definition: IndexDefinition) -> Mapping | PartialMapping:
    """Raises only for what Elasticsearch would refuse too."""
    try:
        return definition.mapping()
    except EsplanError as error:
        if not _may_be_valid(error, definition):
            raise
    partial = PartialMapping(Mapping.parse({}, _readable_settings(definition.settings)))
    mappings = {key: value for key, value in definition.mappings.items() if _reads(partial, {key: value})}
    mappings["properties"] = _readable_fields(definition.mappings.get("properties", {}), "", partial)
    partial.mapping = definition._replace(settings=partial.mapping.settings.flat, mappings=mappings).mapping()
    return partial


def _may_be_valid(error: EsplanError, definition: IndexDefinition) -> bool:
    needs_more = error.code == "word-list-file" or _FROM_PLUGIN.search(error.reason) is not None
    lacks_settings = not definition.settings and any(word in error.reason.lower() for word in _FROM_SETTINGS)
    return isinstance(error, Unsupported) or needs_more or lacks_settings or definition.from_cluster


def _readable_settings(settings: Json) -> IndexSettings:
    """Each setting and each component of analysis that works with those before it."""
    units: dict[str, Json] = {}
    for key, value in flatten(settings).items():
        units.setdefault(found[0] if (found := _COMPONENT.match(key)) else key, {})[key] = value
    kept: Json = {}
    for name in sorted(units, key=lambda name: ".analyzer." in name or ".normalizer." in name):
        if _succeeds(lambda flat: Mapping.parse({}, IndexSettings.parse(flat)), kept | units[name]):
            kept |= units[name]
    return IndexSettings.parse(kept)


def _readable_fields(fields: Any, prefix: str, partial: PartialMapping) -> Any:
    if not isinstance(fields, dict):
        return fields
    return {name: _readable_field(held, prefix + name, partial) for name, held in fields.items()}


def _readable_field(definition: Any, name: str, partial: PartialMapping) -> Any:
    if not isinstance(definition, dict) or definition.get("type") == "alias":
        return definition
    parts = [key for key in ("properties", "fields") if key in definition]
    inner = {key: _readable_fields(definition[key], f"{name}.", partial) for key in parts}
    own = {key: value for key, value in definition.items() if key not in (*parts, "copy_to")}
    plain = {key: value for key, value in own.items() if key not in _FROM_SETTINGS}
    if _reads(partial, {"properties": {"field": own}}):
        return own | inner
    if _reads(partial, {"properties": {"field": plain}}):
        partial.unanalysed.add(name)
        return plain | inner
    if "properties" in inner:
        return {"type": "nested" if own.get("type") == "nested" else "object", **inner}
    partial.unread.add(name)
    return {"type": "keyword", **inner}


def _reads(partial: PartialMapping, mappings: Json) -> bool:
    return _succeeds(partial.mapping.merge, mappings)


def _succeeds(read: Callable[[Json], object], json: Json) -> bool:
    try:
        read(json)
    except EsplanError:
        return False
    return True
