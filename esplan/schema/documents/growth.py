"""The fields that one document adds to a mapping."""

from __future__ import annotations

from typing import Any

from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.definitions import canonical_field
from esplan.schema.dynamic import Choice
from esplan.schema.fields import FieldType
from esplan.schema.layout import ObjectType
from esplan.schema.mapping import Mapping
from esplan.schema.mapping_checks import check_depth


class Growth:
    """`layout` has the new fields at once. The mapping gets them only if the whole document is accepted."""

    def __init__(self, mapping: Mapping) -> None:
        self._mapping = mapping
        self._update: Json = {}
        self.layout = mapping.layout.copy()
        self.runtime: Json = {}
        self.chosen: dict[str, str] = {}  # The type that each new field's first value gave it.

    def add(self, parent: ObjectType, key: str, choice: Choice) -> FieldType | ObjectType | None:
        """The new node, or None if there is nothing to index."""
        path = parent.prefix + key
        if not self._has_room(1 + len(choice.definition.get("fields") or ())):
            return None
        if choice.runtime:
            self.runtime[path] = choice.definition
            return None
        if not choice.whole:
            self.chosen[path] = choice.definition["type"]
        check_depth(
            self._mapping.settings, path if choice.definition["type"] in ("object", "nested") else parent.path
        )
        return self._define(parent, key, choice.definition)

    def settle(self, parent: ObjectType, field: FieldType, value: Any) -> FieldType:
        """The field with the parameters that its first value fixes."""
        definition = self.layout.remove(field.name) | (field.settled_by(value) or {})
        settled = self._define(parent, field.name.removeprefix(parent.prefix), definition)
        assert isinstance(settled, FieldType)
        return settled

    def mapping(self) -> Mapping:
        return self._mapping.merge(self._update | {"runtime": self.runtime})

    def _has_room(self, count: int) -> bool:
        settings = self._mapping.settings
        added = self.layout.size + len(self.runtime) + count - self._mapping.layout.size
        if self._mapping.size + added <= (limit := settings["mapping.total_fields.limit"]):
            return True
        if settings["mapping.total_fields.ignore_dynamic_beyond_limit"]:
            return False
        raise EsplanError(
            f"Limit of total fields [{limit}] has been exceeded while adding new fields [{added}]"
        )

    def _define(self, parent: ObjectType, key: str, definition: Json) -> FieldType | ObjectType | None:
        self._children_of(parent)[key] = canonical = canonical_field(key, definition, {}, ())
        self.layout.add_children(parent, {"properties": {key: canonical}}, ())
        return self.layout.nodes.get(parent.prefix + key)

    def _children_of(self, node: ObjectType) -> Json:
        patch = self._update
        if node.parent is not None:
            key = node.path.removeprefix(node.parent.prefix)
            patch = self._children_of(node.parent).setdefault(key, {"type": node.type})
        children: Json = patch.setdefault("properties", {})
        return children
