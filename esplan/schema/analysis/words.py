"""Finding the words of many texts, and giving equal words one number."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from esplan.runtime.arrays import I32, I64, U8, U64
from esplan.runtime.intrinsics import wrapping_mul
from esplan.runtime.kernel import KERNELS, kernel, launch
from esplan.runtime.ragged import pack
from esplan.schema.analysis.scanner import Automaton, Scanner, scan_texts
from esplan.schema.analysis.tokens import lowercase

_MULTIPLIER = np.uint64(secrets.randbits(64) | 1)  # Unknown to senders, so they cannot choose collisions.
_ASCII = bytes(range(0x80))
_PADDING = 8  # Bytes are read eight at a time.


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """Strings end to end in UTF-8: number i is `blob[starts[i]:starts[i + 1]]`."""

    blob: U8
    starts: I64

    @classmethod
    def of(cls, strings: Sequence[str]) -> Vocabulary:
        return cls(*pack([string.encode(errors="replace") for string in strings]))

    def strings(self) -> list[str]:
        blob = self.blob.tobytes()
        return [blob[start:end].decode() for start, end in pairwise(self.starts.tolist())]


def number_words(scanner: Scanner, texts: Sequence[str]) -> tuple[list[str], I32, I64]:
    """The distinct words, the number of each word in the texts, and each text's count of words."""
    ids: dict[str, int] = {}
    found = [scanner.words(text) for text in texts]
    word_ids = [ids.setdefault(word, len(ids)) for words in found for word in words]
    KERNELS[scan_texts].steps_interpreted += len(word_ids)  # Enough small jobs make compiling worth while.
    return list(ids), np.array(word_ids, np.int32), np.array(list(map(len, found)), np.int64)


def number_words_in_kernels(
    scanner: Scanner, texts: Sequence[str], lowered: bool
) -> tuple[Vocabulary, I32, I64]:
    """As `number_words`. Words that are `lowered` may then repeat in the vocabulary."""
    encoded = [text.encode(errors="replace") for text in texts]
    stops = np.fromiter(map(len, encoded), np.int64, len(encoded)).cumsum()
    data, automaton = b"".join([*encoded, bytes(_PADDING)]), scanner.automaton
    spans, counts = np.empty(2 * len(data), np.int32), np.empty(len(texts), np.int64)
    tables = np.frombuffer(automaton.moves, np.uint8), np.frombuffer(automaton.finals, np.uint8)
    total = launch(scan_texts, len(data))(
        _kinds(automaton, data), stops, *tables, scanner.limit, spans, counts
    )

    source = np.frombuffer(data.lower() if lowered else data, np.uint8)
    blob, starts = np.empty(len(data), np.uint8), np.empty(total + 1, np.int64)
    word_ids, slots = np.empty(total, np.int32), np.zeros(2 << total.bit_length(), np.int32)
    number = launch(number_spans, len(data) + KERNELS[scan_texts].steps_interpreted)
    distinct = number(_eights(source), spans, _MULTIPLIER, slots, _eights(blob), starts, word_ids)
    words = Vocabulary(blob[: starts[distinct]], starts[: distinct + 1])
    return _lower_beyond_ascii(words) if lowered else words, word_ids, counts


def _kinds(automaton: Automaton, data: bytes) -> U8:
    """A character's kind at its first byte, and the kind of a continuation at its others."""
    kinds = np.frombuffer(bytearray(data).translate(automaton.kind_of_byte), np.uint8)
    if not data.isascii():
        chars = data.translate(None, _ASCII).decode()
        firsts = np.frombuffer(data, np.uint8) >= 0xC0
        kinds[firsts] = np.frombuffer(chars.translate(automaton.kinds).encode(), np.uint8)
    return kinds


def _eights(data: U8) -> U64:
    """The eight bytes that start at each byte."""
    return np.ndarray(len(data) - _PADDING + 1, "<u8", data, strides=(1,))


def _lower_beyond_ascii(words: Vocabulary) -> Vocabulary:
    beyond = words.blob >= 0x80
    old = words.blob[beyond]
    new = np.frombuffer(lowercase(old.tobytes().decode()).encode(), np.uint8)
    if not np.array_equal(old >> 6, new >> 6):  # A character changes its size.
        return Vocabulary.of([lowercase(word) for word in words.strings()])
    words.blob[beyond] = new
    return words


@kernel
def number_spans(
    source: U64, spans: I32, multiplier: np.uint64, slots: I32, blob: U64, starts: I64, ids: I32
) -> int:
    """Number each span of `source`, append each new word to `blob`, and count the distinct ones.

    `slots` is an empty hash table whose size is a power of two above the number of spans.
    """
    mask, distinct = len(slots) - 1, 0
    starts[0] = 0
    for token in range(len(ids)):
        start = int(spans[2 * token])
        length = int(spans[2 * token + 1]) - start
        digest = np.uint64(length)
        for at in range(0, length, 8):
            digest = wrapping_mul(digest ^ _leading(source, start + at, length - at), multiplier)
            digest ^= digest >> np.uint64(32)
        slot = int(np.int64(wrapping_mul(digest, multiplier) >> np.uint64(33))) & mask
        while slots[slot] and not _is_word(source, start, length, blob, starts, int(slots[slot]) - 1):
            slot = (slot + 1) & mask
        if not slots[slot]:
            for at in range(0, length, 8):
                blob[starts[distinct] + at] = source[start + at]
            starts[distinct + 1] = starts[distinct] + length
            distinct += 1
            slots[slot] = distinct
        ids[token] = slots[slot] - 1
    return distinct


@kernel(inline=True)
def _leading(eights: U64, start: int, count: int) -> np.uint64:
    """The first `count` bytes from `start`, or eight if that is fewer. Requires count > 0."""
    return np.uint64(eights[np.uint64(start)] << np.uint64(64 - 8 * min(count, 8)))


@kernel(inline=True)
def _is_word(source: U64, start: int, length: int, blob: U64, starts: I64, word: int) -> bool:
    known = int(starts[word])
    if int(starts[word + 1]) - known != length:
        return False
    at = 0
    while at < length and _leading(source, start + at, length - at) == _leading(
        blob, known + at, length - at
    ):
        at += 8
    return at >= length
