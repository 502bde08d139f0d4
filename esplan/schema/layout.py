"""A canonical mapping as flat tables of fields and objects, by full name."""

from __future__ import annotations

import copy
from dataclasses import dataclass

from esplan.runtime.errors import EsplanError, JsonPath, Unsupported
from esplan.runtime.json import Json
from esplan.schema.definitions import bad_mapping, holds_objects, parse_options
from esplan.schema.fields.base import FIELD_TYPES, Environment, FieldType
from esplan.schema.fields.keywords import FlattenedField
from esplan.schema.fields.metadata import METADATA_NAMES
from esplan.schema.merging import OBJECT_TYPES, type_of


@dataclass(frozen=True, slots=True)
class ObjectType:
    path: str
    prefix: str  # What its children's names start with.
    type: str
    dynamic: str  # Its own setting, or the one that it inherits.
    enabled: bool = True
    subobjects: bool = True
    nested_path: str | None = None  # Its own path, if it is nested.
    include_in_parent: bool = False
    include_in_root: bool = False
    parent: ObjectType | None = None

    @classmethod
    def of(cls, path: str, definition: Json, parent: ObjectType | None = None) -> ObjectType:
        kind = type_of(definition)
        return cls(
            path,
            f"{path}." if path else "",
            kind,
            definition.get("dynamic", parent.dynamic if parent else "true"),
            definition.get("enabled", True),
            holds_objects(definition),
            path if kind == "nested" else parent.nested_path if parent else None,
            definition.get("include_in_parent", False),
            definition.get("include_in_root", False),
            parent,
        )


def build_field(name: str, definition: Json, environment: Environment, nested_path: str | None) -> FieldType:
    """A field with all that hangs on it."""
    cls = FIELD_TYPES[definition["type"]]
    field = cls(name, parse_options(cls.model, definition, name), environment)
    field.nested_path = nested_path
    if field.null_value is not None and not field.compound:
        field.parse(field.null_value)

    def children(section: str) -> list[FieldType]:
        found = definition.get(section, {}).items()
        return [build_field(f"{name}.{key}", child, environment, nested_path) for key, child in found]

    field.multi_fields = (*children("fields"), *field.derived_fields())
    for multi_field in with_multi_fields(field):
        multi_field.source_paths, multi_field.nested_path = field.source_paths, nested_path
    if isinstance(field, FlattenedField):
        field.properties = {child.name: child for child in children("properties")}
    return field


def with_multi_fields(field: FieldType) -> list[FieldType]:
    return [field, *(inner for sub in field.multi_fields for inner in with_multi_fields(sub))]


class Layout:
    """Fields whose definition is the same object as in `previous` are not built again."""

    def __init__(self, definition: Json, environment: Environment, previous: Layout | None = None) -> None:
        self._environment = environment
        self._reusable = previous._built if previous else {}
        self._built: dict[str, tuple[Json, list[FieldType]]] = {}
        self._passed_through: list[tuple[int, str, str]] = []
        self.root = ObjectType.of("", definition)
        self.nodes: dict[str, FieldType | ObjectType] = {}  # What a path in a document may reach.
        self.objects: dict[str, ObjectType] = {}
        self.fields: dict[str, FieldType] = {}
        self.aliases: dict[str, str] = {}
        self.add_children(self.root, definition, ())
        self._reusable = {}
        self.declared_aliases = frozenset(self.aliases)
        self._check_aliases()
        self._link_copies()
        for _, name, target in sorted(self._passed_through, reverse=True):
            if name not in self.fields:
                self.aliases.setdefault(name, target)

    @property
    def size(self) -> int:
        return len(self.objects) + len(self.fields) + len(self.declared_aliases)

    def copy(self) -> Layout:
        """One that may be added to."""
        other = copy.copy(self)
        vars(other).update(
            {key: held.copy() for key, held in vars(self).items() if isinstance(held, dict | list)}
        )
        return other

    def remove(self, name: str) -> Json:
        """Take a field out, and return its definition."""
        definition, fields = self._built.pop(name)
        for field in fields:
            del self.fields[field.name]
        return definition

    def add_children(self, parent: ObjectType, definition: Json, at: JsonPath) -> None:
        for key, child in definition.get("properties", {}).items():
            name, kind, place = parent.prefix + key, child.get("type", "object"), (*at, "properties", key)
            if name in METADATA_NAMES or name in self.fields:
                raise bad_mapping(f"Field [{name}] is defined more than once", place)
            if kind in OBJECT_TYPES:
                node = self.nodes[name] = self.objects[name] = ObjectType.of(name, child, parent)
                if node.enabled:
                    self.add_children(node, child, place)
            elif kind == "alias":
                self.aliases[name] = child["path"]
            else:
                self._add_field(name, child, parent, place)
            if kind == "passthrough" or "passthrough" in child:
                priority = child.get("passthrough", child).get("priority", 0)
                self._passed_through += [
                    (priority, leaf, f"{name}.{leaf}") for leaf in child.get("properties", ())
                ]

    def _add_field(self, name: str, definition: Json, parent: ObjectType, at: JsonPath) -> None:
        built = self._reusable.get(name)
        if built is None or built[0] is not definition:
            try:
                field = build_field(name, definition, self._environment, parent.nested_path)
            except EsplanError as fault:
                fault.at = at
                raise
            properties = field.properties.values() if isinstance(field, FlattenedField) else ()
            if any(inner.compound or inner.multi_fields or inner.copy_to for inner in properties):
                raise Unsupported(
                    f"A property of the flattened field [{name}] that is not a plain value", at=at
                )
            built = definition, [*with_multi_fields(field), *properties]
        self._built[name] = built
        self.nodes[name] = built[1][0]
        for field in built[1]:
            self.fields[field.name] = field

    def nested_parent(self, path: str) -> str | None:
        while path := path.rpartition(".")[0]:
            if path in self.objects:
                return self.objects[path].nested_path
        return None

    def _check_aliases(self) -> None:
        for name, target in self.aliases.items():
            if target in self.aliases:
                rule = "an alias cannot refer to " + ("itself" if target == name else "another alias")
            elif target not in self.fields and target not in METADATA_NAMES:
                rule = "an alias must refer to an existing field in the mappings"
            elif self.nested_parent(name) != self.nested_parent(target):
                rule = "an alias must have the same nested scope as its target"
            else:
                continue
            raise bad_mapping(f"Invalid [path] value [{target}] for field alias [{name}]: {rule}.")

    def _link_copies(self) -> None:
        """Tell each target of `copy_to`, and its multi-fields, where else its values stand."""
        for source in [field for field in self.fields.values() if field.copy_to]:
            for target in source.copy_to:
                self._check_copy(source, target)
                for field in self._built[target][1] if target in self._built else ():
                    linked = self.fields[field.name] = copy.copy(self.fields[field.name])
                    linked.source_paths = (*linked.source_paths, source.name)

    def _check_copy(self, source: FieldType, target: str) -> None:
        if target in self.objects:
            raise EsplanError(f"Cannot copy to field [{target}] since it is mapped as an object")
        if target in self.fields and target not in self.nodes:
            raise EsplanError(f"[copy_to] may not be used to copy to a multi-field: [{target}]")
        level = self.nested_parent(target)
        if level is not None and not f"{source.nested_path}.".startswith(f"{level}."):
            raise EsplanError(
                "Illegal combination of [copy_to] and [nested] mappings: [copy_to] may only copy data to the "
                "current nested document or any of its parents, however one [copy_to] directive is trying to "
                f"copy data from nested object [{source.nested_path or 'null'}] to [{level}]"
            )
