"""Merging canonical definitions, as `PUT _mapping` does."""

from esplan.grammar.mappings import AliasOptions, ObjectOptions, Options
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.fields.base import FIELD_TYPES
from esplan.schema.numbers import as_text

OBJECT_TYPES = ("object", "nested", "passthrough")
CHILDREN = ("properties", "fields", "runtime")  # The sections of a definition that hold others.


def type_of(definition: Json) -> str:
    return str(definition.get("type", "object"))


def model_of(type_name: str) -> type[Options]:
    if type_name in OBJECT_TYPES:
        return ObjectOptions
    return AliasOptions if type_name == "alias" else FIELD_TYPES[type_name].model


def merge_root(current: Json, update: Json) -> Json:
    """Both are canonical. Definitions that `update` leaves alone stay the same objects."""
    for section in ("_source", "_routing"):
        if current.get("properties") and section in update and update[section] != current.get(section):
            raise EsplanError(
                f"Mapper for [{section}] conflicts with existing mapper:\n\tCannot update parameter "
                f"[{min(update[section])}]"
            )
    merged = _merge_object(current, update, "") if current else update
    runtime = {k: v for k, v in (current.get("runtime", {}) | update.get("runtime", {})).items() if v}
    return {k: v for k, v in merged.items() if k != "runtime"} | ({"runtime": runtime} if runtime else {})


def _merge_children(current: Json, update: Json, prefix: str) -> Json:
    return current | {
        name: merge(current[name], child, prefix + name) if name in current else child
        for name, child in update.items()
    }


def merge(current: Json, update: Json, path: str) -> Json:
    old, new = type_of(current), type_of(update)
    if old in OBJECT_TYPES and new in OBJECT_TYPES:
        if (old == "nested") != (new == "nested"):
            raise EsplanError(f"can't merge a non-nested mapping [{path}] with a nested mapping")
        return _merge_object(current, update, path)
    if old in OBJECT_TYPES or new in OBJECT_TYPES:
        raise EsplanError(f"can't merge a non object mapping [{path}] with an object mapping")
    if old != new:
        raise EsplanError(f"mapper [{path}] cannot be changed from type [{old}] to [{new}]")
    merged = {key: current[key] for key in ("value", "dims") if key in current} | update
    if conflicts := _conflicts(current, merged):
        raise EsplanError("\n\t".join([f"Mapper for [{path}] conflicts with existing mapper:", *conflicts]))
    for section in current.keys() & set(CHILDREN):
        merged[section] = _merge_children(current[section], update.get(section, {}), f"{path}.")
    return merged


def _merge_object(current: Json, update: Json, path: str) -> Json:
    for key in ("enabled", "subobjects", "include_in_parent", "include_in_root"):
        if key in update and update[key] != current.get(key, key in ("enabled", "subobjects")):
            reason = f"the [{key}] parameter can't be updated for the object mapping [{path or '_doc'}]"
            raise EsplanError(reason, "mapper_exception")
    prefix = f"{path}." if path else ""
    properties = _merge_children(current.get("properties", {}), update.get("properties", {}), prefix)
    kept = {"type": "passthrough"} if type_of(current) == "passthrough" else {}
    return current | update | kept | ({"properties": properties} if properties else {})


def _conflicts(current: Json, update: Json) -> list[str]:
    model = model_of(type_of(current))
    conflicts = []
    for key, field in model.model_fields.items():
        old, new = current.get(key, field.default), update.get(key, field.default)
        if key == "analyzer":
            old, new = old or "default", new or "default"
        first_set = key in ("value", "dims") and old is None
        if old != new and not (key in model.updatable or first_set or (key == "norms" and old)):
            conflicts.append(f"Cannot update parameter [{key}] from [{as_text(old)}] to [{as_text(new)}]")
    return conflicts
