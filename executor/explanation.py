"""Why a document has its score, in Lucene's shape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from esplan.runtime.json import Json, plain

_PRINTED_AS_IS: set[type] = {int, np.float32}


class Explanation(NamedTuple):
    matched: bool
    value: Any
    """An int prints as one, and any other number as a float32."""
    description: str
    details: Sequence[Explanation] = ()
    json: Json | None = None

    def shared(self) -> Explanation:
        """For a part that many hits have in common, so that its JSON is made once.

        Its numbers become Python's own, which print several times quicker than a float32.
        """
        return tuple.__new__(Explanation, (*self[:-1], plain(self.to_json())))

    def to_json(self) -> Json:
        return self.json or {
            "value": self.value if type(self.value) in _PRINTED_AS_IS else np.float32(self.value),
            "description": self.description,
            "details": [detail.json or detail.to_json() for detail in self.details] if self.details else [],
        }


def match(value: Any, description: str, *details: Explanation) -> Explanation:
    return tuple.__new__(Explanation, (True, value, description, details, None))  # Twice as quick to make.


def no_match(description: str, *details: Explanation) -> Explanation:
    return Explanation(False, 0.0, description, details)
