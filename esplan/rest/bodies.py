"""JSON bodies as Elasticsearch reads them: comments are allowed, and a key may not be repeated."""

import json
import re
from codecs import BOM_UTF8
from collections import Counter
from typing import Any

import orjson

from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json

_STRING_OR_COMMENT = re.compile(rb'("(?:[^"\\]++|\\.?)*+"?)|//[^\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)


def parse_object(text: bytes) -> Json:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        text = _STRING_OR_COMMENT.sub(_blanked, text.removeprefix(BOM_UTF8))
        value = _parse_strictly(text)
    if not isinstance(value, dict):
        raise EsplanError("Expected [START_OBJECT] at the start of the request body", "parsing_exception")
    try:
        # orjson keeps the last of two equal keys in silence, but the lost key takes a colon with it.
        complete = orjson.dumps(value).count(b":") == text.count(b":")
    except orjson.JSONEncodeError:
        raise EsplanError("the request body is nested too deeply", "x_content_parse_exception") from None
    if not complete:
        json.loads(text, object_pairs_hook=_refuse_duplicates)
    return value


def _blanked(found: re.Match[bytes]) -> bytes:
    """A comment gives way to spaces, so that what follows keeps its line and column."""
    return found[1] or re.sub(rb"[^\n]", b" ", found[0])


def _parse_strictly(text: bytes) -> Any:
    try:
        return orjson.loads(text if text.strip() else b"{}")
    except orjson.JSONDecodeError as error:
        raise EsplanError(
            f"[{error.lineno}:{error.colno}] {error.msg}", "x_content_parse_exception"
        ) from None


def _refuse_duplicates(pairs: list[tuple[str, Any]]) -> None:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise EsplanError(f"Duplicate field '{key}'", "x_content_parse_exception")
