"""Compiling kernels with numba, and caching the result. Imported by the first large job."""

import hashlib
import inspect
import logging
import os
import threading
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.extending import register_jitable

from esplan.runtime import machine_code, simd_code
from esplan.runtime.kernel import KERNELS

Function = Callable[..., Any]

_log = logging.getLogger("esplan")
_lock = threading.Lock()
_callable_from_kernels: set[Function] = set()


def compile_kernel(entry: Function) -> Function:
    """A dispatcher that compiles `entry`, or loads it from the cache, when it is first called."""
    with _lock:
        for callee in _reachable(entry):
            if callee not in _callable_from_kernels:
                register_jitable(**_options(callee), forceinline=KERNELS[callee].inline)(callee)
                _callable_from_kernels.add(callee)
        if not is_cached(entry):
            _log.info("compiling the kernel %s; later runs load it from the cache", entry.__name__)
        # numba reads this setting once, as it makes the dispatcher.
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_folder_of(entry))
        try:
            dispatcher: Function = numba.njit(cache=True, nogil=True, **_options(entry))(entry)
        finally:
            numba.config.CACHE_DIR = users_folder
        return dispatcher


def is_cached(entry: Function) -> bool:
    return any(_folder_of(entry).glob("*/*.nbc"))


@cache
def _folder_of(entry: Function) -> Path:
    return cache_home() / f"{entry.__name__}-{_fingerprint(_reachable(entry))}"


def cache_home() -> Path:
    return Path(os.environ.get("ESPLAN_CACHE") or platformdirs.user_cache_dir("esplan")) / "kernels"


def _options(function: Function) -> dict[str, Any]:
    marks = KERNELS[function]
    return {
        "_nrt": marks.allocates,
        "fastmath": marks.fastmath,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
    }


def _globals_used(function: Function) -> Iterator[Any]:
    """The module-level values that `function` names, also through one of our modules."""
    names = function.__code__.co_names
    for name in names:
        value = function.__globals__.get(name)
        if not inspect.ismodule(value):
            yield value
        elif value.__name__.startswith("esplan"):
            yield from (getattr(value, attribute, None) for attribute in names)


def _reachable(entry: Function) -> list[Function]:
    reached = [entry]
    for function in reached:
        for value in _globals_used(function):
            if inspect.isfunction(value) and value in KERNELS and value not in reached:
                reached.append(value)
    return reached


def _fingerprint(functions: list[Function]) -> str:
    """A hash of all that shapes the machine code. numba's own cache misses edits to callees."""
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    digest.update((inspect.getsource(machine_code) + inspect.getsource(simd_code)).encode())
    for function in functions:
        constants = [value for value in _globals_used(function) if not callable(value)]
        digest.update(inspect.getsource(function).encode())
        for constant in constants:
            digest.update(constant.tobytes() if hasattr(constant, "tobytes") else repr(constant).encode())
    return digest.hexdigest()[:16]
