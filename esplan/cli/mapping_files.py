"""The file behind `--mapping`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from esplan.cli.console import Entry, read_entries
from esplan.cli.sources import FileFault, Source
from esplan.grammar.diagnostics import diagnose
from esplan.grammar.faults import each_fault
from esplan.runtime.errors import EsplanError
from esplan.schema.mapping import Mapping
from esplan.schema.partial_mapping import PartialMapping, checkable_mapping
from esplan.schema.saved_index import IndexDefinition, choose_definition, find_definitions


@dataclass
class MappingFile:
    """It may define several indices. A request that names one gets that one. Faults raise `FileFault`."""

    source: Source
    definitions: list[tuple[IndexDefinition, Entry]]
    _checkable: dict[str | None, Mapping | PartialMapping] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        source = Source.read(path)
        return cls.among(source, read_entries(source))

    @classmethod
    def among(cls, source: Source, entries: Iterable[Entry]) -> Self:
        definitions = []
        for entry in entries:
            if entry.json and (entry.line is None or defines_index(entry)):
                name = next((part for part in entry.path if not part.startswith("_")), None)
                definitions += [(found, entry) for found in find_definitions(entry.json.value, name)]
        return cls(source, definitions)

    def names(self, index: str | None) -> bool:
        return any(definition.name == index for definition, _ in self.definitions)

    def definition(self, index: str | None = None) -> IndexDefinition:
        try:
            return choose_definition([definition for definition, _ in self.definitions], index)
        except EsplanError as error:
            raise self.source.fault(error) from None

    def mapping(self, index: str | None = None) -> Mapping:
        with self._placing_faults(definition := self.definition(index)):
            return definition.mapping()

    def checkable(self, index: str | None = None) -> Mapping | PartialMapping:
        """For `validate`, which does without what esplan cannot read."""
        if index not in self._checkable:
            with self._placing_faults(definition := self.definition(index)):
                self._checkable[index] = checkable_mapping(definition)
        return self._checkable[index]

    @contextmanager
    def _placing_faults(self, definition: IndexDefinition) -> Iterator[None]:
        try:
            yield
        except EsplanError as error:
            entry = next(entry for found, entry in self.definitions if found is definition)
            raise FileFault([entry.report(diagnose(fault)) for fault in each_fault(error)]) from None


def defines_index(entry: Entry) -> bool:
    """Whether its request line creates an index or a template, puts a mapping, or gets one."""
    endpoints = {part for part in entry.path if part.startswith("_")}
    return endpoints <= {"_mapping", "_index_template", "_component_template", "_template"}
