"""Field values read from a source, as `fields` and `stored_fields` return them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches_any
from esplan.schema.fields.base import IGNORED, FieldType
from esplan.schema.mapping import Mapping
from esplan.schema.source import leaves_of, objects_at, values_at


@dataclass(frozen=True, slots=True)
class FieldReader:
    name: str  # As it was asked for, which may be an alias.
    field: FieldType
    read: Callable[[Any], Any]

    def values(self, source: Json, prefix: str = "") -> tuple[list[Any], list[Any]]:
        """The values, and those that the field ignores. `source` is the object whose paths have `prefix`."""
        kept: list[Any] = []
        ignored = []
        for value in self._given(source, prefix):
            try:
                shown = self.read(value)
            except EsplanError:
                shown = None if type(value) is dict else IGNORED
            if shown is IGNORED:
                ignored.append(value)
            elif shown is not None:
                kept.extend(shown) if self.field.kind == "dense_vector" else kept.append(shown)
        return kept, ignored

    def _given(self, source: Json, prefix: str) -> Iterator[Any]:
        field = self.field
        for path in field.source_paths:
            for held in values_at(source, path.removeprefix(prefix)) if path.startswith(prefix) else ():
                for value in field.split(held):
                    if (value := field.null_value if value is None else value) is not None:
                        yield value


@dataclass(slots=True)
class Level:
    """What `fields` reads from the root, or from each object of one nested field."""

    mapping: Mapping
    prefix: str = ""
    readers: dict[str, FieldReader] = field(default_factory=dict)
    unmapped: list[str] = field(default_factory=list)  # patterns
    children: dict[str, Level] = field(default_factory=dict)

    def level_of(self, nested_path: str | None) -> Level:
        """Call it on the root."""
        if nested_path is None:
            return self
        parent = self.level_of(self.mapping.nested_parent(nested_path))
        level = Level(self.mapping, f"{nested_path}.", unmapped=self.unmapped)
        return parent.children.setdefault(nested_path.removeprefix(parent.prefix), level)

    def read(self, source: Json) -> tuple[Json, Json]:
        """The values by field, and the ignored values by field."""
        found, ignored = {}, {}
        for name, reader in self.readers.items():
            found[name.removeprefix(self.prefix)], ignored[name] = reader.values(source, self.prefix)
        for path, value in self._unmapped(source, self.prefix) if self.unmapped else ():
            found.setdefault(path.removeprefix(self.prefix), []).append(value)
        for key, child in self.children.items():
            found[key] = [values for inner in objects_at(source, key) if (values := child.read(inner)[0])]
        return _filled(found), _filled(ignored)

    def _unmapped(self, source: Json, prefix: str) -> Iterator[tuple[str, Any]]:
        mapping = self.mapping
        for key, held in source.items():
            path = prefix + key
            if path in mapping.fields or path in mapping.runtime_fields or path in mapping.nested_paths:
                continue
            for value in leaves_of(held):
                if type(value) is dict and path not in self.unmapped:
                    yield from self._unmapped(value, f"{path}.")
                elif value is not None and path not in self.readers and matches_any(self.unmapped, path):
                    yield path, value


def _filled(values: Json) -> Json:
    return {name: held for name, held in values.items() if held}


def stored_readers(mapping: Mapping, patterns: Iterable[str]) -> list[FieldReader]:
    """For the fields with `store: true` that the patterns cover. Their values come from the source too."""
    fields = dict(pair for pattern in patterns for pair in mapping.fields_matching(pattern).items())
    return [FieldReader(name, found, _stored_form(found)) for name, found in fields.items() if found.stored]


def _stored_form(stored: FieldType) -> Callable[[Any], Any]:
    if stored.kind == "geo_point":
        return lambda value: stored.value_format().format(stored.parse(value))
    return stored.source_reader(None)


def stored_values(readers: list[FieldReader], source: Json, nested_path: str | None = None) -> Json:
    """For a nested hit, `source` holds its object alone."""
    own = (reader for reader in readers if reader.field.nested_path == nested_path)
    return _filled({reader.name: reader.values(source)[0] for reader in own})
