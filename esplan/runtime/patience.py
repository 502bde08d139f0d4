"""Trying a job where it must not take long, such as on the server's event loop.

Work is announced with `spend` before it is done. Inside `briefly`, too much of it raises `TooSlow`,
and the caller starts again on a thread. So only jobs without side effects may be tried.
"""

import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

BRIEF_STEPS = 8_000_000  # A compiled step takes about a nanosecond.
PYTHON_STEP = 1_000  # What one step of uncompiled code counts for.


class TooSlow(BaseException):
    """Not an Exception, so that no handler of failures on the way mistakes it for one."""


class _Budget(threading.local):
    steps_left: int | None = None


_budget = _Budget()


def briefly(job: Callable[[], T]) -> T:
    _budget.steps_left = BRIEF_STEPS
    try:
        return job()
    finally:
        _budget.steps_left = None


def spend(steps: int) -> None:
    left = _budget.steps_left
    if left is not None:
        if steps > left:
            raise TooSlow
        _budget.steps_left = left - steps


def may_block() -> None:
    """Announce a wait of unknown length."""
    spend(BRIEF_STEPS + 1)
