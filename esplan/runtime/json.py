"""Responses as bytes. They may hold float32 scores, and sources that were never parsed."""

from typing import Any, TypeAlias

import orjson

Json: TypeAlias = dict[str, Any]


def dumps(value: Any, *, pretty: bool = False) -> bytes:
    """A float32 prints in its shortest form, as in Java, and an `orjson.Fragment` as it is."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY | (orjson.OPT_INDENT_2 if pretty else 0))


def plain(response: Json) -> Json:
    """The response as a client would receive it."""
    received: Json = orjson.loads(dumps(response))
    return received
