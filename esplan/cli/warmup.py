"""`esplan warmup`, and running it beside a server that has got real work."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Option

from esplan.runtime import kernel

if TYPE_CHECKING:
    from esplan.engine.node import Engine

LARGE_WRITE_COUNT = 5_000  # Well before the size at which a kernel is first worth compiling.
MANY_STEPS = 100_000  # About a tenth of a second of uncompiled kernels.
_POLL_SECONDS = 0.25
_LOWEST_PRIORITY = 19


def command(
    background: Annotated[bool, Option("--background", help="Run quietly, at the lowest priority.")] = False,
) -> None:
    """Compile the kernels now, so that no large job has to wait for them."""
    from esplan.cli.workload import exercise

    if background:
        logging.getLogger("esplan").setLevel(logging.WARNING)
        if hasattr(os, "nice"):
            os.nice(_LOWEST_PRIORITY)
    kernel.MODE, started = "always", time.perf_counter()
    exercise()
    logging.getLogger("esplan").info("the kernels are ready, after %.0f s", time.perf_counter() - started)


@contextmanager
def warming_when_busy(engine: "Engine") -> Iterator[None]:
    """In another process, since compiling holds the GIL for seconds."""
    stopping = threading.Event()
    watcher = threading.Thread(target=_watch, args=(engine, stopping), name="esplan-warmup", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()


def _watch(engine: "Engine", stopping: threading.Event) -> None:
    if kernel.MODE != "auto":
        return
    while not _is_busy(engine):
        if stopping.wait(_POLL_SECONDS):
            return
    if _searching_is_cached():
        start_numba()
    with subprocess.Popen([sys.executable, "-m", "esplan", "warmup", "--background"]) as process:
        while process.poll() is None:
            if stopping.wait(_POLL_SECONDS):
                process.terminate()
                return
    if process.returncode == 0:
        start_numba()


def _is_busy(engine: "Engine") -> bool:
    writes = sum(shard.next_seq_no for index in list(engine.indices.values()) for shard in index.shards)
    steps = sum(marks.steps_interpreted for marks in list(kernel.KERNELS.values()))
    return writes >= LARGE_WRITE_COUNT or steps >= MANY_STEPS


def _searching_is_cached() -> bool:
    from esplan.executor.core.windows import run_program
    from esplan.runtime.jit import is_cached

    return is_cached(run_program)


def start_numba() -> None:
    """The first compiled kernel pays for that. From then on, small jobs use the cached ones too."""
    import numpy as np

    from esplan.runtime import bitsets

    bitsets.from_docs(np.zeros(kernel.LARGE_JOB, np.int32), 1)
