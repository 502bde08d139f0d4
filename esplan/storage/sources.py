"""Each document's `_source`: the user's own bytes, compressed one by one against a shared dictionary."""

from __future__ import annotations

import random
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from esplan.runtime.arrays import I64, U8, Array
from esplan.runtime.json import Json
from esplan.runtime.ragged import changes, lengths_of, narrowed, pack, portions, run_starts, starts_of
from esplan.storage.file import FileWriter

if TYPE_CHECKING:
    from zstandard import ZstdDecompressor

LEVEL = 2
DICTIONARY_BYTES = 64 << 10
TRAINING_BYTES = 1 << 20  # Less than this is stored as it is: it is too little to learn from, or to matter.
SAMPLE_BYTES = 4096
RECOMPRESSED_BYTES = 8 << 20  # at a time


@dataclass(frozen=True, slots=True, eq=False)
class Sources:
    """Document d is `data[starts[d]:starts[d + 1]]`: a zstd frame, or without a dictionary plain bytes."""

    data: U8
    starts: Array
    dictionary: U8
    _thread: threading.local = field(default_factory=threading.local, init=False, repr=False)

    def take(self, documents: Sequence[int]) -> list[bytes]:
        data, starts = self.data.data, self.starts.data
        read = self._decompressor().decompress if len(self.dictionary) else bytes
        return [read(data[starts[d] : starts[d + 1]]) for d in documents]

    def _decompressor(self) -> ZstdDecompressor:
        decompressor: ZstdDecompressor | None = getattr(self._thread, "decompressor", None)
        if decompressor is None:
            import zstandard

            dictionary = zstandard.ZstdCompressionDict(self.dictionary.tobytes())
            decompressor = self._thread.decompressor = zstandard.ZstdDecompressor(dictionary)
        return decompressor


def train(sources: Sequence[bytes]) -> bytes:
    """A dictionary for documents like these, or none if there is too little of them."""
    size = sum(map(len, sources))
    if size < TRAINING_BYTES:
        return b""
    import zstandard

    # Training wants many samples, so a long document gives several.
    cut = [source[at : at + SAMPLE_BYTES] for source in sources for at in range(0, len(source), SAMPLE_BYTES)]
    samples: list[Any] = random.Random(0).sample(cut, len(cut) * TRAINING_BYTES // size)
    try:
        return zstandard.train_dictionary(DICTIONARY_BYTES, samples, k=200, d=8, level=LEVEL).as_bytes()
    except zstandard.ZstdError:  # They are too odd to learn from.
        return b""


def encode(sources: Sequence[bytes], dictionary: bytes) -> Json:
    """The contents of a segment's part."""
    data, starts = _compress(sources, dictionary)
    return {"data": data, "starts": narrowed(starts), "dictionary": np.frombuffer(dictionary, np.uint8)}


def merge(writer: FileWriter, parts: Sequence[tuple[Sources, Array]]) -> Json:
    """The chosen documents of each part, in turn. Those under the commonest dictionary are only copied."""
    dictionary = _choose_dictionary(parts)
    data, lengths = writer.spool(np.uint8), []
    for sources, documents in parts:
        starts = sources.starts.astype(np.int64)
        sizes = lengths_of(starts)[documents]
        if sources.dictionary.tobytes() == dictionary:
            lengths.append(sizes)
            for first, end in pairwise(run_starts(changes(documents - np.arange(len(documents)))).tolist()):
                data.append(sources.data[starts[documents[first]] : starts[documents[end - 1] + 1]])
            continue
        for first, end in portions(sizes, RECOMPRESSED_BYTES):
            frames, frame_starts = _compress(sources.take(documents[first:end].tolist()), dictionary)
            data.append(frames)
            lengths.append(lengths_of(frame_starts))
    new_starts = narrowed(starts_of(np.concatenate(lengths)))
    return {"data": data, "starts": new_starts, "dictionary": np.frombuffer(dictionary, np.uint8)}


def _choose_dictionary(parts: Sequence[tuple[Sources, Array]]) -> bytes:
    if compressed := [sources for sources, _ in parts if len(sources.dictionary)]:
        return max(compressed, key=lambda sources: len(sources.data)).dictionary.tobytes()
    step = 1 + sum(len(sources.data) for sources, _ in parts) // RECOMPRESSED_BYTES
    return train([source for sources, chosen in parts for source in sources.take(chosen[::step].tolist())])


def _compress(sources: Sequence[bytes], dictionary: bytes) -> tuple[U8, I64]:
    if not dictionary:
        return pack(sources)
    import zstandard

    prepared = zstandard.ZstdCompressionDict(dictionary)
    prepared.precompute_compress(level=LEVEL)
    compressor = zstandard.ZstdCompressor(level=LEVEL, dict_data=prepared, write_dict_id=False)
    frames: Any = compressor.multi_compress_to_buffer(list(sources))  # One call, without the GIL.
    return pack(frames)
