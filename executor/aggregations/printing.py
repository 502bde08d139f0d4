"""Buckets as JSON."""

from functools import lru_cache
from typing import Any

import orjson

from esplan.planner.aggregations.sources import Format
from esplan.runtime.arrays import Array
from esplan.runtime.json import Json
from esplan.runtime.remembering import Remembered

# Printing a date takes microseconds, and a dashboard asks for the same ones again and again.
_REMEMBERED = 20_000


@lru_cache(maxsize=16)
def _texts(format: Format) -> dict[Any, str]:
    return Remembered(format.text, _REMEMBERED)


@lru_cache(maxsize=16)
def _templates(format: Format) -> dict[int, bytes]:
    def template(key: int) -> bytes:
        head = orjson.dumps({"key_as_string": format.text(key), "key": key})
        return head[:-1].replace(b"%", b"%%") + b',"doc_count":%d}'

    return Remembered(template, _REMEMBERED)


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
