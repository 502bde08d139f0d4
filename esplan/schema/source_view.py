"""The `_source` that a response shows."""

from __future__ import annotations

import re
from typing import Any

import orjson

from esplan.grammar import hits
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.mapping import Mapping
from esplan.schema.source import SourceFilter

_ARRAY_START = re.compile(rb"\s*:\s*\[")


class SourceView:
    """The mapping's filter, then the request's, which also drops vectors unless they are asked for."""

    def __init__(self, mapping: Mapping, request: hits.SourceFilter | None) -> None:
        asked = SourceFilter(request.includes, request.excludes) if request else None
        exclude = request.exclude_vectors if request else None
        if exclude is None:
            exclude = mapping.settings["mapping.exclude_source_vectors"]
        self._vectors = [
            path for path in mapping.vector_paths if exclude and not (asked and asked.names(path))
        ]
        self._filters = [mapping.source_filter] if mapping.source_filter else []
        if asked and (asked.includes or asked.excludes):
            self._filters.append(asked)
        if self._vectors:
            self._filters.append(SourceFilter((), self._vectors))

    @classmethod
    def of(cls, mapping: Mapping, request: hits.SourceFilter | None) -> SourceView | None:
        """None if no source is shown."""
        if request and not request.enabled:
            return None
        if mapping.source_enabled:
            return cls(mapping, request)
        if request and (request.includes or request.excludes):
            raise EsplanError(
                "unable to fetch fields from _source field: _source is disabled in the mappings for index "
                f"[{mapping.settings['provided_name']}]"
            )
        return None

    def show_all(self, sources: list[bytes]) -> list[Any]:
        """A source that nothing filters is never parsed."""
        if not self._filters:
            return list(map(orjson.Fragment, sources))
        return [self.filter(self._load(source)) for source in sources]

    def filter(self, source: Json) -> Json:
        for step in self._filters:
            source = step.apply(source)
        return source

    def _load(self, source: bytes) -> Json:
        """Parsing a vector only to drop it is most of a hit's cost, so its numbers are cut out first."""
        shorter = _without_numbers(source, self._vectors[0]) if len(self._vectors) == 1 else None
        loaded: Json = orjson.loads(shorter or source)
        if shorter and loaded.get(self._vectors[0]) != []:  # That array belonged to another field.
            loaded = orjson.loads(source)
        return loaded


def _without_numbers(source: bytes, key: str) -> bytes | None:
    """The source with the array under `key` emptied, if the key is there once and the array is flat."""
    quoted = orjson.dumps(key)
    at = source.find(quoted)
    if at < 1 or source[at - 1] == ord("\\") or not (start := _ARRAY_START.match(source, at + len(quoted))):
        return None
    numbers, _, rest = source[start.end() :].partition(b"]")
    flat = not (b"[" in numbers or b'"' in numbers or b"{" in numbers)
    return source[: start.end()] + b"]" + rest if flat and quoted not in rest else None
