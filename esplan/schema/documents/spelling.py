"""Numbers as a source spells them, which is what a text or keyword field indexes: `1.10` is not `1.1`."""

import json
from functools import cached_property
from typing import Any

from esplan.runtime.json import Json


class Spellings:
    """`document` is the parsed `source`. The source is only read again once a float is asked about."""

    def __init__(self, document: Json, source: bytes) -> None:
        self._document, self._source = document, source

    def apply(self, value: Any) -> Any:
        """A part of the document, with its floats as text."""
        if type(value) is float:
            return self._by_identity.get(id(value), value)
        if type(value) is dict:
            return {key: self.apply(held) for key, held in value.items()}
        return list(map(self.apply, value)) if type(value) is list else value

    @cached_property
    def _by_identity(self) -> dict[int, str]:
        texts = {}
        pairs: list[tuple[Any, Any]] = [
            (self._document, json.loads(self._source, parse_float=str, parse_int=str))
        ]
        for value, written in pairs:
            if type(value) is float:
                texts[id(value)] = written
            elif type(value) is dict:
                pairs += zip(value.values(), written.values(), strict=True)
            elif type(value) is list:
                pairs += zip(value, written, strict=True)
        return texts
