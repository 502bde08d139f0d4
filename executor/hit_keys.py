"""Arrays of hit keys, which pack a score and a document into one integer that orders as hits do."""

import numpy as np

from esplan.executor.core.windows import LAST_DOC
from esplan.runtime.arrays import F32, I64, Array

_KEY, _SCORE = np.dtype("<i8"), np.dtype("<f4")


def keys_of(scores: F32, docs: Array) -> I64:
    keys: I64 = np.maximum(scores.view(np.int32), 0, dtype=np.int64) << 32 | (LAST_DOC - docs)
    return keys


def docs_of(keys: I64) -> list[int]:
    return [~key & LAST_DOC for key in keys.tolist()]


def scores_of(keys: I64) -> F32:
    return keys.astype(_KEY).view(_SCORE)[1::2]
