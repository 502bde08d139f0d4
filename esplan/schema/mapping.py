"""An index's mapping."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from esplan.grammar.base import INT_MAX
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches
from esplan.schema import definitions
from esplan.schema.analysis import Analysis
from esplan.schema.definitions import bad_mapping
from esplan.schema.dynamic import DynamicRules
from esplan.schema.fields.base import Environment, FieldType
from esplan.schema.fields.metadata import METADATA_NAMES, metadata_field
from esplan.schema.fields.special import LookupField
from esplan.schema.layout import Layout, build_field
from esplan.schema.mapping_checks import check_mapping
from esplan.schema.merging import merge_root
from esplan.schema.settings import IndexSettings
from esplan.schema.source import SourceFilter


class Mapping:
    """Immutable: `merge`, `with_runtime` and `with_settings` return a new one."""

    def __init__(self, definition: Json, environment: Environment, previous: Layout | None = None) -> None:
        self.definition = definition  # In canonical form.
        self.environment = environment
        self.settings, self.analysis = environment
        self.layout = Layout(definition, environment, previous)
        self.fields = self.layout.fields  # The concrete ones: no aliases, runtime or metadata fields.
        self.objects = self.layout.objects  # By path, nested or not.
        self.nested_paths = frozenset(path for path, node in self.objects.items() if node.type == "nested")
        self.routing_required: bool = definition.get("_routing", {}).get("required", False)
        self.dynamic_rules = DynamicRules(definition)
        self.runtime_fields = self._runtime_fields(definition.get("runtime", {}))
        self._by_name = self._index()

    @classmethod
    def parse(cls, mappings: Json | None = None, settings: IndexSettings | None = None) -> Mapping:
        mapping = cls.restore(mappings, settings or IndexSettings({}))
        check_mapping(mapping)
        return mapping

    @classmethod
    def restore(cls, mappings: Json | None, settings: IndexSettings) -> Mapping:
        """A saved mapping, which stays valid even if a limit has been lowered below it since."""
        environment = _environment(settings)
        if isinstance(mappings, dict) and list(mappings) == ["_doc"]:
            mappings = mappings["_doc"]
        with _parsing():
            definition = merge_root({}, definitions.canonical_root(mappings or {}, {}))
            return cls(definition, environment)

    def merge(self, mappings: Json) -> Mapping:
        """The mapping after `PUT _mapping`."""
        if isinstance(mappings, dict) and list(mappings) == ["_doc"]:
            raise EsplanError("Types cannot be provided in put mapping requests")
        with _parsing():
            update = definitions.canonical_root(mappings, self.definition)
        definition = merge_root(self.definition, update)
        if definition == self.definition:
            return self
        with _parsing():
            merged = Mapping(definition, self.environment, self.layout)
        check_mapping(merged)
        return merged

    def with_runtime(self, runtime_mappings: Json | None) -> Mapping:
        """The mapping as one search sees it."""
        if not runtime_mappings:
            return self
        section = definitions.canonical_runtime(runtime_mappings, ("runtime_mappings",))
        for name in (name for name, definition in section.items() if definition is None):
            raise bad_mapping(
                f"Runtime field [{name}] was set to null but its removal is not supported in this context"
            )
        seen = copy.copy(self)
        seen.runtime_fields = self.runtime_fields | self._runtime_fields(section)
        seen._by_name = seen._index()
        return seen

    def with_settings(self, settings: IndexSettings) -> Mapping:
        return Mapping(self.definition, _environment(settings))

    def to_json(self) -> Json:
        return copy.deepcopy(definitions.printed(self.definition))

    def field(self, name: str) -> FieldType | None:
        """The field that a request means by `name`. For an alias, its `name` is the target's."""
        return self._by_name.get(name) or self._unlisted(name)

    def stored_field(self, name: str) -> FieldType:
        """The field behind a name in a Batch or a segment, even if a runtime field shadows it."""
        found = self.fields.get(name) or self._unlisted(name)
        if found is None:
            raise KeyError(name)
        return found

    def matching(self, pattern: str) -> list[str]:
        """The names that a pattern covers, each of which `field` resolves. No `*` covers metadata."""
        if "*" not in pattern:
            return [pattern] if self.field(pattern) else []
        return [name for name in self._by_name if matches(pattern, name)]

    def fields_matching(self, pattern: str) -> dict[str, FieldType]:
        """The same names, each with its field."""
        return {name: field for name in self.matching(pattern) if (field := self.field(name))}

    def nested_parent(self, path: str) -> str | None:
        """The innermost nested object strictly above `path`."""
        return self.layout.nested_parent(path)

    @cached_property
    def source_enabled(self) -> bool:
        options = self.definition.get("_source", {})
        modes = (options.get("mode"), self.settings["mapping.source.mode"])
        return bool(options.get("enabled", True)) and "disabled" not in modes

    @cached_property
    def source_filter(self) -> SourceFilter | None:
        """What the mapping's `_source` keeps of each document, if not all of it."""
        options = self.definition.get("_source", {})
        includes, excludes = options.get("includes", ()), options.get("excludes", ())
        return SourceFilter(includes, excludes) if includes or excludes else None

    @cached_property
    def may_ignore(self) -> bool:
        """Whether a document can have an `_ignored`."""
        return any(field.ignore_malformed or field.ignore_above < INT_MAX for field in self.fields.values())

    @cached_property
    def vector_paths(self) -> tuple[str, ...]:
        return tuple(name for name, f in self.fields.items() if f.type in ("dense_vector", "sparse_vector"))

    @cached_property
    def percolator_fields(self) -> tuple[str, ...]:
        return tuple(name for name, field in self.fields.items() if field.kind == "percolator")

    @property
    def size(self) -> int:
        """What `index.mapping.total_fields.limit` counts."""
        return self.layout.size + len(self.runtime_fields)

    def _index(self) -> dict[str, FieldType]:
        aliases = {name: self.stored_field(target) for name, target in self.layout.aliases.items()}
        return self.fields | aliases | self.runtime_fields

    def _unlisted(self, name: str) -> FieldType | None:
        if name in METADATA_NAMES:
            return metadata_field(name)
        for end, character in enumerate(name[:1024]):
            if character in ".#" and (owner := self.fields.get(name[:end])) and (found := owner.member(name)):
                return found
        return None

    def _runtime_fields(self, section: Json) -> dict[str, FieldType]:
        fields: dict[str, FieldType] = {}
        for name, definition in section.items():
            if definition["type"] == "lookup":
                options = definitions.parse_options(LookupField.model, definition, name)
                fields[name] = LookupField(name, options, self.environment)
                continue
            own = {key: definition[key] for key in ("type", "format", "locale", "meta") if key in definition}
            field = fields[name] = build_field(name, own | {"index": False}, self.environment, None)
            field.runtime, field.script = definition, definition.get("script")
        return fields


def _environment(settings: IndexSettings) -> Environment:
    analysis = Analysis(
        settings.analysis,
        max_ngram_diff=settings["max_ngram_diff"],
        max_shingle_diff=settings["max_shingle_diff"],
        max_token_count=settings["analyze.max_token_count"],
    )
    return Environment(settings, analysis)


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except EsplanError as fault:
        if fault.code == "unsupported":
            raise
        reason = f"Failed to parse mapping: {fault.reason}"
        raise bad_mapping(reason, fault.at, code=fault.code, help=fault.help, caused_by=fault) from None
