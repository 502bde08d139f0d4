"""Random scores that are the same as Elasticsearch's for a seed, an index and a shard."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import mmh3
import numpy as np

from esplan.runtime.arrays import F64, Array
from esplan.runtime.hashes import java_string_hash
from esplan.runtime.patience import PYTHON_STEP, spend

if TYPE_CHECKING:
    from esplan.executor.searcher import Searcher

_WORD = 0xFFFFFFFF


def _mix(key: Any) -> Any:
    """MurmurHash3's last step, on an int or an array of uint32."""
    key = (key ^ key >> 16) * 0x85EBCA6B & _WORD
    key = (key ^ key >> 13) * 0xC2B2AE35 & _WORD
    return key ^ key >> 16


def salted(seed: int, searcher: Searcher) -> int:
    return int(_mix((seed ^ (java_string_hash(searcher.index) << 10 | searcher.shard)) & _WORD))


def fraction(hashes: Any) -> Any:
    return (hashes & 0xFFFFFF) / (1 << 24)


def of_numbers(docs: Array, seed: int) -> F64:
    scores: F64 = fraction(_mix(docs.astype(np.uint32) ^ np.uint32(seed)))
    return scores


def of_texts(texts: Sequence[str | bytes], seed: int) -> F64:
    spend(len(texts) * PYTHON_STEP)
    scores: F64 = fraction(np.array([mmh3.hash(text, seed) for text in texts], np.int64))
    return scores
