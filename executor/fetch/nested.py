"""Where in its document a nested object stands."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from esplan.executor.nesting import child_spans, level_rows, parents_of
from esplan.runtime.json import Json
from esplan.schema.fields.metadata import NESTED_PATH_FIELD
from esplan.schema.mapping import Mapping
from esplan.schema.source import objects_at
from esplan.storage.segment import Segment


class Place(NamedTuple):
    """Each step is a nested field, named from the one before, and an offset among its objects."""

    path: str | None = None
    steps: tuple[tuple[str, int], ...] = ()

    def identity(self) -> Json:
        """The `_nested` of a hit."""
        inner: Json = {}
        for field, offset in reversed(self.steps):
            inner = {"field": field, "offset": offset} | ({"_nested": inner} if inner else {})
        return inner

    def isolate(self, source: Json) -> Json:
        for field, offset in self.steps:
            source = next(iter(objects_at(source, field)[offset:]), {})
        for key in reversed(self._keys()):
            source = {key: source}
        return source

    def unwrap(self, isolated: Json) -> Json:
        for key in self._keys():
            isolated = isolated.get(key, {})
        return isolated

    def _keys(self) -> list[str]:
        return self.path.split(".") if self.path else []


def place_of(mapping: Mapping, segment: Segment, row: int) -> Place:
    own = next(map(bytes.decode, segment.columns[NESTED_PATH_FIELD].values_of(row)), None)
    steps, path = [], own
    while path is not None:
        level = mapping.nested_parent(path)
        holder = parents_of(segment, np.array([row]), level)
        first = child_spans(segment, holder, level, path)[0][0]
        offset = int(level_rows(segment, path).searchsorted(np.int32(row)) - first)
        steps.append((path.removeprefix(f"{level}.") if level else path, offset))
        row, path = int(holder[0]), level
    return Place(own, tuple(reversed(steps)))
