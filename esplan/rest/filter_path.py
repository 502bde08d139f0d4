"""The `filter_path` parameter, which keeps or drops parts of a response."""

import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import orjson

from esplan.runtime.wildcards import matches

Path: TypeAlias = tuple[str, ...]

_NOTHING = object()


def filter_response(response: Any, filter_path: str) -> Any:
    patterns = [pattern.strip() for pattern in filter_path.split(",")]
    includes = {_parts(pattern) for pattern in patterns if pattern and not pattern.startswith("-")}
    excludes = {_parts(pattern[1:]) for pattern in patterns if pattern.startswith("-")}
    for paths, keep in ((excludes, False), (includes, True)):
        if paths:
            response = _filtered(response, paths, keep)
    return {} if response is _NOTHING else response


def _parts(pattern: str) -> Path:
    return tuple(part.replace("\\.", ".") for part in re.split(r"(?<!\\)\.", pattern))


def _filtered(value: Any, paths: set[Path], keep: bool) -> Any:
    """`value` with only what the paths lead to, or without it. What this leaves empty goes too."""
    if () in paths:
        return value if keep else _NOTHING
    if not paths:
        return _NOTHING if keep else value
    if isinstance(value, orjson.Fragment):
        value = orjson.loads(orjson.dumps(value))
    if isinstance(value, dict) and value:
        children = ((key, _filtered(child, set(_below(paths, key)), keep)) for key, child in value.items())
        return {key: child for key, child in children if child is not _NOTHING} or _NOTHING
    if isinstance(value, list | tuple) and value:
        items = (_filtered(item, paths, keep) for item in value)
        return [item for item in items if item is not _NOTHING] or _NOTHING
    return _NOTHING if keep else value


def _below(paths: set[Path], key: str) -> Iterator[Path]:
    """What is left of each path that leads through `key`."""
    for path in paths:
        rest = path
        while rest[:1] == ("**",):
            yield rest
            rest = rest[1:]
        if not rest:
            yield ()
        elif matches(rest[0], key):
            yield rest[1:]
