"""Finding the documents that repeat a key, which orjson accepts and Elasticsearch refuses."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import orjson

from esplan.runtime.errors import EsplanError
from esplan.schema.documents.faults import DocumentFault


def repeated_key_errors(sources: Sequence[bytes], documents: list[Any]) -> dict[int, EsplanError]:
    """`documents` are the parsed `sources`. Only those that lost a colon are read again."""
    errors = {}
    if _may_have_lost_keys(b"".join(sources), documents):
        for at, (source, document) in enumerate(zip(sources, documents, strict=True)):
            try:
                if type(document) is dict and _may_have_lost_keys(source, document):
                    with suppress(RecursionError):  # The mapping's depth limit refuses it.
                        json.loads(source, object_pairs_hook=_refuse_repeats)
            except DocumentFault as fault:
                errors[at] = fault.placed_in(source)
    return errors


def _may_have_lost_keys(text: bytes, parsed: Any) -> bool:
    try:
        return orjson.dumps(parsed).count(b":") != text.count(b":")
    except orjson.JSONEncodeError:
        return True


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            cause = EsplanError(f"Duplicate field '{key}'", "x_content_parse_exception")
            raise DocumentFault.wrapping(cause, key)
