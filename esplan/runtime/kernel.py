"""One kernel source, two speeds.

A kernel is a plain function in numba's subset. Kernels call each other directly; other code calls
one through `launch`, which runs small jobs as they are and compiles for large ones:

    launch(add_scores, work=len(docs))(docs, scores, totals)

NumPy and numba promote types differently, so kernels make every type explicit: `widen(x)` on loading
a small integer, `np.float32(1)` for constants, `np.float64(x)` before a sum, `np.uint64` for words.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import PYTHON_STEP, may_block, spend

F = TypeVar("F", bound=Callable[..., Any])

# A step takes about a microsecond uncompiled, and importing numba to load a kernel about a second.
LARGE_JOB = 500_000
MANY_SMALL_JOBS = 3_000_000
LOADING = 10_000  # What a cached kernel costs once another has been loaded.


@dataclass(slots=True)
class Kernel:
    allocates: bool
    inline: bool
    fastmath: bool
    steps_interpreted: int = 0
    cached: bool = False
    next_look: int = LOADING
    """The steps after which to ask the cache again, which another process may be filling."""


KERNELS: dict[Callable[..., Any], Kernel] = {}
_compiled: dict[Callable[..., Any], Callable[..., Any]] = {}
MODE = os.environ.get("ESPLAN_JIT", "auto").lower()


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(*, allocates: bool = False, inline: bool = False, fastmath: bool = False) -> Callable[[F], F]: ...
def kernel(
    function: F | None = None, /, *, allocates: bool = False, inline: bool = False, fastmath: bool = False
) -> F | Callable[[F], F]:
    """Mark a function as a kernel, and return it unchanged.

    Unless it `allocates` (or returns) arrays, it is compiled without reference counting, which makes
    passing and slicing arrays free. `fastmath` gives up equal bits at the two speeds.
    """

    def mark(function: F) -> F:
        KERNELS[function] = Kernel(allocates, inline, fastmath)
        return function

    return mark(function) if function else mark


def launch(function: F, work: int) -> F:
    """The form of a kernel that suits a job of about `work` inner-loop steps."""
    compiled = _compiled.get(function)
    if compiled is None:
        if not worth_compiling(function, work):
            spend(work * PYTHON_STEP)
            KERNELS[function].steps_interpreted += work
            return function
        may_block()
        from esplan.runtime.jit import compile_kernel

        compiled = _compiled.setdefault(function, compile_kernel(function))
    elif not compiled.overloads:  # type: ignore[attr-defined]
        may_block()  # Another thread is compiling it.
    spend(work)
    return compiled  # type: ignore[return-value]


def outruns_numpy(function: Callable[..., Any], work: int, nanos_a_step: int = 1) -> bool:
    """For a job that NumPy does quicker than an uncompiled kernel. Its time counts towards compiling."""
    if not (ready := worth_compiling(function, work)):
        KERNELS[function].steps_interpreted += work * nanos_a_step // PYTHON_STEP
    return ready


def worth_compiling(function: Callable[..., Any], work: int) -> bool:
    """Whether `launch` would run this job compiled."""
    if MODE == "auto":
        steps = KERNELS[function].steps_interpreted + work
        if function in _compiled or work >= LARGE_JOB or steps >= MANY_SMALL_JOBS:
            return True
        return (bool(_compiled) or steps >= LARGE_JOB) and _is_cached(function, steps)
    if MODE not in ("always", "never"):
        raise EsplanError(f"ESPLAN_JIT must be auto, always or never, but is [{MODE}]")
    return MODE == "always"


def _is_cached(function: Callable[..., Any], steps: int) -> bool:
    marks = KERNELS[function]
    if not marks.cached and steps >= marks.next_look:
        may_block()
        from esplan.runtime.jit import is_cached

        marks.cached, marks.next_look = is_cached(function), steps + LOADING
    return marks.cached
