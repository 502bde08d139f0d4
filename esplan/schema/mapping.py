"""An index's mapping."""

from __future__ import annotations

from typing import TYPE_CHECKING

from esplan.runtime.json import Json
from esplan.schema.fields import FieldType
from esplan.schema.settings import IndexSettings

if TYPE_CHECKING:
    from esplan.schema.analysis import Analysis


class Mapping:
    """Immutable: `merge`, `with_runtime` and `with_settings` return a new one."""

    settings: IndexSettings
    analysis: Analysis
    fields: dict[str, FieldType]  # The concrete fields by full name: no aliases, runtime or metadata fields.
    objects: frozenset[str]  # The paths of objects, nested or not.
    nested_paths: frozenset[str]
    routing_required: bool

    @classmethod
    def parse(cls, mappings: Json | None = None, settings: IndexSettings | None = None) -> Mapping:
        raise NotImplementedError

    def merge(self, mappings: Json) -> Mapping:
        raise NotImplementedError

    def with_runtime(self, runtime_mappings: Json) -> Mapping:
        raise NotImplementedError

    def with_settings(self, settings: IndexSettings) -> Mapping:
        raise NotImplementedError

    def to_json(self) -> Json:
        raise NotImplementedError

    def field(self, name: str) -> FieldType | None:
        """The field that a request means by `name`. For an alias, its `name` is the target's."""
        raise NotImplementedError

    def stored_field(self, name: str) -> FieldType:
        """The field behind a name in a Batch or a segment, even if a runtime field shadows it."""
        raise NotImplementedError

    def matching(self, pattern: str) -> list[str]:
        """The names that a pattern with `*` covers, each of which `field` resolves."""
        raise NotImplementedError

    def nested_parent(self, path: str) -> str | None:
        """The innermost nested object strictly above `path`."""
        raise NotImplementedError
