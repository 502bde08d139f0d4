"""Why a document is refused, and where in its source."""

import re
from typing import Any

import orjson

from esplan.runtime.errors import EsplanError

PARSING = "document_parsing_exception"


def document_error(reason: str, cause: EsplanError | None = None, type: str = PARSING) -> EsplanError:
    return EsplanError(reason, type, code="bad-document", caused_by=cause)


class DocumentFault(Exception):
    """It becomes an error once its place is known. `value` stands at `path`."""

    def __init__(
        self,
        reason: str,
        path: str = "",
        value: Any = None,
        *,
        cause: EsplanError | None = None,
        type: str = PARSING,
    ) -> None:
        self.reason, self.path, self.value, self.cause, self.type = reason, path, value, cause, type

    @classmethod
    def wrapping(cls, cause: EsplanError, path: str = "") -> "DocumentFault":
        if cause.code in ("immense-term", "unsupported"):
            return cls(cause.reason, type=cause.type)
        return cls(f"failed to parse: {cause.reason}", path, cause=cause)

    def placed_in(self, source: bytes) -> EsplanError:
        if self.type == "illegal_argument_exception":
            return document_error(self.reason, type=self.type)
        before = source[: self._offset(source)]
        line, column = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
        return document_error(f"[{line}:{column}] {self.reason}", self.cause, self.type)

    def _offset(self, source: bytes) -> int:
        """The source was parsed without positions, so this looks for each key and then for the value."""
        offset = 0
        for key in self.path.split(".") if self.path else ():
            if found := re.compile(rb'[".]%b(?:"\s*:\s*|(?=\.))' % re.escape(key.encode())).search(
                source, offset
            ):
                offset = found.end()
        if self.value is None or isinstance(self.value, dict | list):
            return offset
        return max(source.find(orjson.dumps(self.value), offset), offset)
