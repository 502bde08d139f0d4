"""Mappings as JSON: checked, and put in the form that Elasticsearch prints."""

from __future__ import annotations

from typing import Any, TypeVar

from esplan.grammar import faults
from esplan.grammar.mappings import (
    DynamicTemplate,
    LookupOptions,
    ObjectOptions,
    Options,
    RootOptions,
    RuntimeOptions,
)
from esplan.runtime.errors import EsplanError, JsonPath, Unsupported
from esplan.runtime.json import Json
from esplan.schema.fields.base import FIELD_TYPES
from esplan.schema.merging import CHILDREN, OBJECT_TYPES, merge, model_of, type_of
from esplan.schema.numbers import as_text

M = TypeVar("M", bound=Options)

RUNTIME_TYPES = ("keyword", "long", "double", "date", "boolean", "ip", "geo_point")
MAX_DEPTH = 100  # Whatever `index.mapping.depth.limit` says.
UNSUPPORTED_TYPES = frozenset(
    {
        "geo_shape",
        "shape",
        "point",
        "histogram",
        "exponential_histogram",
        "tdigest",
        "aggregate_metric_double",
    }
    | {"semantic_text", "rank_vectors", "version", "counted_keyword", "pattern_text", "murmur3"}
    | {"annotated_text", "icu_collation_keyword"}
)


def bad_mapping(reason: str, at: JsonPath = (), **details: Any) -> EsplanError:
    return EsplanError(reason, "mapper_parsing_exception", at=at, **{"code": "bad-mapping", **details})


def parse_options(
    model: type[M],
    definition: Json,
    name: str = "_doc",
    at: JsonPath = (),
    children: tuple[str, ...] = CHILDREN,
) -> M:
    """A definition's own parameters, without its children."""
    try:
        return faults.parse(model, {k: v for k, v in definition.items() if k not in children}, *at, name=name)
    except EsplanError as fault:
        if fault.code == "unsupported":
            raise
        reason = fault.reason
        if fault.code == "unknown-key" and len(fault.at) == len(at) + 1:
            reason = _unknown_parameter(model, definition, name, str(fault.at[-1]))
        raise bad_mapping(reason, fault.at, code=fault.code, help=fault.help) from None


def _unknown_parameter(model: type[Options], definition: Json, name: str, key: str) -> str:
    if model is RootOptions or model is ObjectOptions:
        owner = "Root mapping definition" if model is RootOptions else f"Mapping definition for [{name}]"
        return f"{owner} has unsupported parameters:  [{key} : {as_text(definition[key])}]"
    if model is DynamicTemplate:
        return f"Illegal dynamic template parameter: [{key}]"
    return f"unknown parameter [{key}] on mapper [{name}] of type [{type_of(definition)}]"


def canonical_root(mappings: Any, current: Json) -> Json:
    """`mappings`, which will be merged into `current`, checked and with dotted names expanded."""
    if not isinstance(mappings, dict):
        raise bad_mapping("malformed mapping, the root must be an object")
    options = parse_options(RootOptions, mappings)
    if options.source.mode == "synthetic":
        raise Unsupported("Synthetic [_source]", at=("_source", "mode"))
    root = _with_stated_defaults(options)
    if "runtime" in mappings:
        root["runtime"] = canonical_runtime(mappings["runtime"], ("runtime",))
    return root | _properties(mappings, current, ())


def _with_stated_defaults(options: Options) -> Json:
    """A default that is stated may conflict with the existing mapping, so it stays until the merge."""
    stated = options.model_fields_set & {"enabled", "subobjects"}
    return options.canonical() | {key: getattr(options, key) for key in stated}


def canonical_runtime(section: Any, at: JsonPath) -> Json:
    """A field that is to be removed is None."""
    if not isinstance(section, dict):
        raise bad_mapping("runtime must be a map type", at)
    return {name: _runtime_field(name, definition, (*at, name)) for name, definition in section.items()}


def _runtime_field(name: str, definition: Any, at: JsonPath) -> Json | None:
    if definition is None:
        return None
    if not isinstance(definition, dict):
        raise bad_mapping(f"Expected map for runtime field [{name}] definition", at)
    if "type" not in definition:
        raise bad_mapping(f"No type specified for runtime field [{name}]", at)
    if (kind := type_of(definition)) == "lookup":
        return parse_options(LookupOptions, definition, name, at).canonical()
    if kind == "composite":
        raise Unsupported(f"A runtime field of type [{kind}]", at=(*at, "type"))
    if kind not in RUNTIME_TYPES:
        raise _unknown_type(kind, f"runtime field [{name}]", RUNTIME_TYPES, at)
    options = parse_options(RuntimeOptions, definition, name, at)
    for key in ("format", "locale"):
        if kind != "date" and key in definition:
            raise bad_mapping(
                f"unknown parameter [{key}] on runtime field [{name}] of type [{kind}]", (*at, key)
            )
    if options.script and options.script.id:
        raise bad_mapping(f"stored scripts are not supported for runtime field [{name}]", (*at, "script"))
    shown = options.canonical()
    return shown | {"script": {"lang": "painless"} | shown["script"]} if options.script else shown


def _unknown_type(kind: str, owner: str, known: Any, at: JsonPath) -> EsplanError:
    return bad_mapping(
        f"The mapper type [{kind}] declared on {owner} does not exist. It might have been created within a "
        "future version or requires a plugin to be installed. Check the documentation.",
        (*at, "type"),
        help=faults.did_you_mean(kind, known),
    )


def _entries(definition: Json, section: str, at: JsonPath) -> list[tuple[str, Json, JsonPath]]:
    children = definition.get(section) or {}
    if not isinstance(children, dict):
        raise bad_mapping(f"{section} must be a map type", (*at, section))
    for name, child in children.items():
        place = (*at, section, name)
        if not isinstance(child, dict):
            raise bad_mapping(
                f"Expected map for property [fields] on field [{name}] but got {as_text(child)}", place
            )
        if not name.strip(" ."):
            raise EsplanError(f"field name cannot be an empty string or only whitespace: [{name}]", at=place)
        if len(place) // 2 + name.count(".") > MAX_DEPTH:
            raise EsplanError(f"Limit of mapping depth [{MAX_DEPTH}] has been exceeded", at=place[:2])
    return [(name, child, (*at, section, name)) for name, child in children.items()]


def holds_objects(definition: Json) -> bool:
    """If not, the names of its properties keep their dots."""
    return definition.get("subobjects") not in (False, "false") and type_of(definition) in (
        "object",
        "nested",
    )


def _properties(definition: Json, current: Json, at: JsonPath) -> Json:
    properties: Json = {}
    expands = holds_objects(definition) and holds_objects(current)
    for name, child, place in _entries(definition, "properties", at):
        head, _, rest = name.rstrip(".").partition(".") if expands else (name, "", "")
        existing = current.get("properties", {}).get(head, {})
        if not head.strip():
            raise EsplanError(f"field name cannot be an empty string or only whitespace: [{name}]", at=place)
        if rest:
            kind = {"type": existing["type"]} if existing.get("type") in OBJECT_TYPES else {}
            child = kind | {"properties": {rest: child}}
        found = {head: canonical_field(head, child, existing, place)}
        for key, own in (found if expands else _without_objects(found)).items():
            properties[key] = merge(properties[key], own, key) if key in properties else own
    return {"properties": properties} if properties else {}


def _without_objects(properties: Json, prefix: str = "") -> Json:
    flat: Json = {}
    for name, child in properties.items():
        if type_of(child) != "object":
            flat[prefix + name] = child
        elif child.keys() <= {"type", "properties"}:
            flat |= _without_objects(child.get("properties", {}), f"{prefix}{name}.")
        else:
            raise bad_mapping(
                f"Object mapper [{prefix}{name}] was found in a context where subobjects is set to false"
            )
    return flat


def canonical_field(name: str, definition: Json, current: Json, at: JsonPath) -> Json:
    kind = type_of(definition)
    if not definition.keys() & {"type", "properties"} and list(definition) != ["enabled"]:
        raise bad_mapping(f"No type specified for field [{name}]", at)
    if kind in UNSUPPORTED_TYPES:
        raise Unsupported(f"The field type [{kind}]", at=(*at, "type"))
    if kind not in (*OBJECT_TYPES, "alias") and kind not in FIELD_TYPES:
        raise _unknown_type(kind, f"field [{name}]", [*FIELD_TYPES, *OBJECT_TYPES], at)
    allowed = {"alias": "", "flattened": "properties"}.get(
        kind, "properties" if kind in OBJECT_TYPES else "fields"
    )
    for key in definition.keys() & set(CHILDREN) - {allowed}:
        raise bad_mapping(_unknown_parameter(model_of(kind), definition, name, key), (*at, key))
    options = parse_options(model_of(kind), definition, name, at)
    if allowed == "properties":
        return {"type": kind} | _with_stated_defaults(options) | _properties(definition, current, at)
    fields = {
        sub: _multi_field(name, sub, child, place) for sub, child, place in _entries(definition, "fields", at)
    }
    return options.canonical() | ({"fields": fields} if fields else {})


def _multi_field(owner: str, name: str, definition: Json, at: JsonPath) -> Json:
    if "." in name:
        raise bad_mapping(f"Field name [{name}] which is a multi field of [{owner}] cannot contain '.'", at)
    if "type" not in definition:
        raise bad_mapping(f"No type specified for property [{name}]", at)
    if (kind := type_of(definition)) in (*OBJECT_TYPES, "alias"):
        raise bad_mapping(f"Type [{kind}] cannot be used in multi field", at)
    if definition.get("copy_to"):
        raise bad_mapping(f"[copy_to] may not be used to copy from a multi-field: [{owner}.{name}]", at)
    return canonical_field(name, definition, {}, at)


def printed(definition: Json) -> Json:
    """Children in order of name, and `object` named only where nothing else shows it."""
    shown = {k: v for k, v in definition.items() if not (k in ("enabled", "subobjects") and v)}
    if shown.get("type") == "object" and "properties" in shown:
        del shown["type"]
    for section in CHILDREN[::-1]:
        if children := shown.pop(section, None):
            shown[section] = {name: printed(children[name]) for name in sorted(children)}
    return shown
