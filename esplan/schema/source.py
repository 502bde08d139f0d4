"""Picking parts of a document's source."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches

_DROPPED: Any = object()


class SourceFilter:
    """Keeps what `includes` names, or everything if it is empty, less what `excludes` names."""

    def __init__(self, includes: Iterable[str] = (), excludes: Iterable[str] = ()) -> None:
        self.includes, self.excludes = tuple(includes), tuple(excludes)
        self._verdicts: dict[str, tuple[bool, bool, bool, bool]] = {}

    def apply(self, source: Json) -> Json:
        return self._object(source, "", not self.includes)

    def names(self, path: str) -> bool:
        """Whether `includes` asks for this path, or for an object above it."""
        return any(_covers(pattern, path) for pattern in self.includes)

    def _judge(self, path: str) -> tuple[bool, bool, bool, bool]:
        """Is the path included, is it excluded, and may something below it be either?"""
        if path not in self._verdicts:
            self._verdicts[path] = (
                self.names(path),
                any(_covers(pattern, path) for pattern in self.excludes),
                any(_reaches_below(pattern, path) for pattern in self.includes),
                any(_reaches_below(pattern, path) for pattern in self.excludes),
            )
        return self._verdicts[path]

    def _object(self, source: Json, prefix: str, inside_included: bool) -> Json:
        kept = {}
        for key, value in source.items():
            included, excluded, includes_below, excludes_below = self._judge(prefix + key)
            included = included or inside_included
            if excluded or not (included or includes_below):
                continue
            if excludes_below or not included:
                value = self._value(value, f"{prefix}{key}.", included)
            if value is not _DROPPED:
                kept[key] = value
        return kept

    def _value(self, value: Any, prefix: str, included: bool) -> Any:
        if isinstance(value, dict):
            kept = self._object(value, prefix, included)
            return kept if kept or included else _DROPPED
        if isinstance(value, list):
            items = [self._value(item, prefix, included) for item in value]
            items = [item for item in items if item is not _DROPPED and item != {}]
            return items if items or included else _DROPPED
        return value if included else _DROPPED


def _covers(pattern: str, path: str) -> bool:
    return matches(pattern, path) or matches(f"{pattern}.*", path)


def _reaches_below(pattern: str, path: str) -> bool:
    head, star, _ = pattern.partition("*")
    return head.startswith(f"{path}.") or bool(star and f"{path}.".startswith(head))


def values_at(source: Any, path: str) -> Iterator[Any]:
    """What stands at a dotted path, through arrays of objects and keys that hold dots themselves."""
    if isinstance(source, list):
        for item in source:
            yield from values_at(item, path)
    elif isinstance(source, dict):
        dot = path.find(".")
        while dot >= 0:
            if path[:dot] in source:
                yield from values_at(source[path[:dot]], path[dot + 1 :])
            dot = path.find(".", dot + 1)
        if path in source:
            yield source[path]


def objects_at(source: Any, path: str) -> list[Json]:
    """The objects of a nested field, in the order of their rows."""
    return [item for value in values_at(source, path) for item in leaves_of(value) if isinstance(item, dict)]


def leaves_of(value: Any) -> Iterator[Any]:
    """The items of an array, however deep it nests, or the value itself."""
    if type(value) is list:
        for item in value:
            yield from leaves_of(item)
    else:
        yield value
