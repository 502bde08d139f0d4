"""All that a node knows besides documents, as one immutable value. A change replaces it whole."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from esplan.engine.index import Index
from esplan.engine.targets import IndicesOptions, Target
from esplan.runtime.json import Json


@dataclass(frozen=True, slots=True)
class Entry:
    index: Index
    aliases: Mapping[str, Json] = field(default_factory=dict)  # Each as `GET /_alias` shows it.
    closed: bool = False

    @property
    def hidden(self) -> bool:
        return bool(self.index.settings["hidden"])


@dataclass(frozen=True)
class Catalog:
    node_id: str
    entries: Mapping[str, Entry] = field(default_factory=dict)
    templates: Mapping[str, Json] = field(default_factory=dict)
    index_templates: Mapping[str, Json] = field(default_factory=dict)
    component_templates: Mapping[str, Json] = field(default_factory=dict)
    scripts: Mapping[str, Json] = field(default_factory=dict)
    persistent_settings: Mapping[str, Any] = field(default_factory=dict)
    transient_settings: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def aliases(self) -> dict[str, dict[str, Json]]:
        """For each alias, its definition on each of its indices."""
        aliases: dict[str, dict[str, Json]] = {}
        for index, entry in self.entries.items():
            for name, definition in entry.aliases.items():
                aliases.setdefault(name, {})[index] = definition
        return aliases

    @cached_property
    def resolved(self) -> dict[tuple[str, IndicesOptions], list[Target]]:
        """What expressions have been found to mean."""
        return {}

    def with_entries(self, changed: Mapping[str, Entry | None]) -> "Catalog":
        """None removes an index."""
        entries = {**self.entries, **changed}
        return replace(self, entries={name: entry for name, entry in entries.items() if entry})
