"""Lists of lists, held as one flat array and the places where each list starts."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from esplan.runtime.arrays import I64, U8, Array, Bools

_GATHERED_AT_A_TIME = 1 << 20  # An index takes eight times the room of a byte that it fetches.


def starts_of(lengths: Array) -> I64:
    """Where each list starts, and then where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=starts[1:])
    return starts


def pack(strings: Sequence[bytes]) -> tuple[U8, I64]:
    """Byte strings end to end, and where each starts."""
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))
    return np.frombuffer(b"".join(strings), np.uint8), starts_of(lengths)


def lengths_of(starts: Array) -> Array:
    lengths: Array = starts[1:] - starts[:-1]
    return lengths


def spans(firsts: Array, lengths: Array) -> I64:
    """The ranges `firsts[i] .. firsts[i] + lengths[i]`, end to end."""
    starts = starts_of(lengths)
    indices: I64 = (firsts - starts[:-1]).repeat(lengths)
    indices += np.arange(len(indices))
    return indices


def changes(values: Array) -> Bools:
    """Marks the first of each run of equal values."""
    first = np.empty(len(values), np.bool_)
    first[:1] = True
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return first


def run_starts(first: Bools) -> I64:
    """The marked places, and then the length."""
    return np.concatenate((first, (True,))).nonzero()[0]


def portions(sizes: Array, limit: int) -> Iterator[tuple[int, int]]:
    """Cuts a sequence into runs of about `limit` in size, each given as a first index and an end."""
    return pairwise(run_starts(changes(sizes.cumsum() // limit)).tolist())


def gather(values: Array, starts: Array, chosen: Array) -> tuple[Array, I64]:
    """The chosen lists end to end, and where each starts."""
    firsts = starts[chosen].astype(np.int64)
    lengths = starts[chosen + 1].astype(np.int64) - firsts
    cuts = portions(lengths, _GATHERED_AT_A_TIME)
    pieces = [values[spans(firsts[first:end], lengths[first:end])] for first, end in cuts]
    return np.concatenate([values[:0], *pieces]), starts_of(lengths)


def stable_order(keys: Array) -> I64:
    """A stable argsort of keys below 2**31. Sorting packed words is several times quicker than argsort."""
    if keys.itemsize <= 2:
        return keys.argsort(kind="stable")  # a radix sort
    packed = keys.astype(np.int64)
    packed <<= 32
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed


def narrowed(values: Array) -> Array:
    """Integers that are not negative, in the smallest type that holds them."""
    return values.astype(np.min_scalar_type(values.max(initial=0)))
