"""Buckets as JSON."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import orjson

from esplan.planner.aggregations.sources import Format
from esplan.runtime.arrays import Array
from esplan.runtime.json import Json

_REMEMBERED = 20_000  # Keys, for each of a few formats.


class _Memo(dict[Any, Any]):
    """Printing a date takes microseconds, and a dashboard asks for the same ones again and again."""

    def __init__(self, make: Callable[[Any], Any]) -> None:
        self.make = make

    def __missing__(self, key: Any) -> Any:
        if len(self) >= _REMEMBERED:
            self.clear()
        made = self[key] = self.make(key)
        return made


@lru_cache(maxsize=16)
def _texts(format: Format) -> _Memo:
    return _Memo(format.text)


@lru_cache(maxsize=16)
def _templates(format: Format) -> _Memo:
    def template(key: int) -> bytes:
        head = orjson.dumps({"key_as_string": format.text(key), "key": key})
        return head[:-1].replace(b"%", b"%%") + b',"doc_count":%d}'

    return _Memo(template)


def keyed_buckets(keys: list[Any], counts: Array, format: Format) -> list[Json]:
    """A bucket for each of the numbers or terms in `keys`."""
    if keys and isinstance(keys[0], bytes):
        keys = list(map(format.codec.format, keys))
    elif not format.codec.raw:
        texts = map(_texts(format).__getitem__, keys)
        return [
            {"key_as_string": text, "key": key, "doc_count": count}
            for text, key, count in zip(texts, keys, counts.tolist(), strict=True)
        ]
    return [{"key": key, "doc_count": count} for key, count in zip(keys, counts.tolist(), strict=True)]


def written_date_buckets(keys: Array, counts: Array, format: Format) -> orjson.Fragment:
    """`keyed_buckets` as finished text, which takes a third of the time of making and dumping them."""
    template = b",".join(map(_templates(format).__getitem__, keys.tolist()))
    return orjson.Fragment(b"[%b]" % (template % tuple(counts.tolist())))
