"""Short names for the array types that kernels take. Few types mean few compilations."""

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

U8: TypeAlias = NDArray[np.uint8]
U16: TypeAlias = NDArray[np.uint16]
U64: TypeAlias = NDArray[np.uint64]
I32: TypeAlias = NDArray[np.int32]
I64: TypeAlias = NDArray[np.int64]
F32: TypeAlias = NDArray[np.float32]
F64: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]

_A = TypeVar("_A", bound=Array)


def frozen(array: _A) -> _A:
    """A read-only view of `array`, like a mapped one, so that a kernel compiles once for both."""
    view = array.view()
    view.setflags(write=False)
    return view


def joined(parts: Sequence[Array], kind: type[np.generic]) -> Array:
    """Frozen, and no copy if there is one part."""
    return frozen(np.ascontiguousarray(parts[0] if len(parts) == 1 else np.concatenate(parts), kind))
