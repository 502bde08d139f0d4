"""Document ids, each of which has a 64-bit key.

A generated id spells out its key, which is not negative, so only the key is stored. Any other id has
a hash of its text as a negative key.
"""

from __future__ import annotations

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from binascii import b2a_base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import mmh3
import numpy as np

from esplan.runtime.arrays import I32, I64, U8, Array
from esplan.runtime.ragged import gather, lengths_of, narrowed, pack, spans, starts_of

GENERATED_LENGTH = 20  # as in Elasticsearch: 15 bytes in URL-safe base64

_FEW_IDS = 24  # More are spelled quicker as an array.
_SCRAMBLE = 0x9E3779B97F4A7C15
_CHECK_MASK = (1 << 56) - 1
_SIGN = -(1 << 63)
_BASE64 = re.compile(r"[A-Za-z0-9_-]+")
_URL_SAFE = bytes.maketrans(b"+/", b"-_")


def spell(key: int) -> str:
    """A generated id: 7 bytes that tell it from other text, and the key's 8."""
    number = (key * _SCRAMBLE & _CHECK_MASK) << 64 | key
    return b2a_base64(number.to_bytes(15), newline=False).translate(_URL_SAFE).decode()


def spell_all(keys: I64) -> list[str]:
    words = np.empty((len(keys), 2), ">u8")
    words[:, 0], words[:, 1] = keys.view(np.uint64) * np.uint64(_SCRAMBLE), keys
    text = np.frombuffer(urlsafe_b64encode(words.view(np.uint8)[:, 1:].tobytes()), np.uint8)
    ids: list[str] = text.astype(np.uint32).view(f"U{GENERATED_LENGTH}").tolist()
    return ids


def key_of(id: str) -> int:
    if len(id) == GENERATED_LENGTH and _BASE64.fullmatch(id):
        key = int.from_bytes(urlsafe_b64decode(id)[7:], signed=True)
        if key >= 0 and spell(key) == id:
            return key
    return mmh3.hash64(id.encode())[0] | _SIGN


def keys_of(ids: Sequence[str]) -> I64:
    return np.fromiter(map(key_of, ids), np.int64, len(ids))


@dataclass(frozen=True, slots=True, eq=False)
class Ids:
    """The ids of a segment's documents, by document number.

    `keys` ascend. Key i belongs to document `documents[i]`, and document d has key `places[d]`; both are
    None if the documents are in the order of their keys. `text_starts` is None if all ids are generated.
    """

    keys: I64
    documents: I32 | None
    places: I32 | None
    text: U8
    text_starts: Array | None
    _views: tuple[Any, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        # A memoryview gives Python's own ints, but takes a while to make.
        places = range(len(self.keys)) if self.places is None else self.places.data
        starts = None if self.text_starts is None else self.text_starts.data
        object.__setattr__(self, "_views", (self.keys.data, places, self.text.data, starts))

    @classmethod
    def build(cls, keys: I64, ids: Sequence[str]) -> Ids:
        if keys.min() >= 0:
            return cls._sorted(keys, np.empty(0, np.uint8), np.zeros(1, np.int64))
        texts = [id.encode() if key < 0 else b"" for id, key in zip(ids, keys.tolist(), strict=True)]
        return cls._sorted(keys, *pack(texts))

    @classmethod
    def merge(cls, parts: Sequence[tuple[Ids, Array]]) -> Ids:
        """The chosen documents of each part, in turn."""
        keys, text, lengths = zip(*(ids._select(chosen) for ids, chosen in parts), strict=True)
        return cls._sorted(np.concatenate(keys), np.concatenate(text), starts_of(np.concatenate(lengths)))

    @classmethod
    def _sorted(cls, keys: I64, text: U8, starts: I64) -> Ids:
        text_starts = narrowed(starts) if len(text) else None
        if (keys[1:] >= keys[:-1]).all():
            return cls(keys, None, None, text, text_starts)
        documents, places = keys.argsort().astype(np.int32), np.empty(len(keys), np.int32)
        places[documents] = np.arange(len(keys))
        return cls(keys[documents], documents, places, text, text_starts)

    def _select(self, documents: Array) -> tuple[I64, U8, Array]:
        keys = self.keys[documents if self.places is None else self.places[documents]]
        if self.text_starts is None:
            return keys, self.text, np.zeros(len(keys), np.int64)
        text, starts = gather(self.text, self.text_starts, documents)
        return keys, text, lengths_of(starts)

    def take(self, documents: Sequence[int]) -> list[str]:
        keys, places, text, starts = self._views
        if self.text_starts is None and len(documents) > _FEW_IDS:
            return spell_all(
                self.keys.take(documents if self.places is None else self.places.take(documents))
            )
        if self.text_starts is None:
            return [spell(keys[places[d]]) for d in documents]
        return [str(text[starts[d] : starts[d + 1]], "utf-8") or spell(keys[places[d]]) for d in documents]

    def find(self, ids: Sequence[str], keys: I64) -> list[tuple[int, int]]:
        """An (index into `ids`, document) pair for every document that has one of them."""
        firsts = self.keys.searchsorted(keys)
        asked = (self.keys.take(firsts, mode="clip") == keys).nonzero()[0]
        if not len(asked):
            return []
        counts = self.keys.searchsorted(keys[asked], side="right") - firsts[asked]
        places = spans(firsts[asked], counts)
        documents = (places if self.documents is None else self.documents[places]).tolist()
        found = zip(asked.repeat(counts).tolist(), documents, self.take(documents), strict=True)
        return [(index, document) for index, document, id in found if id == ids[index]]
