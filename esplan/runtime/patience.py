"""Trying a job where it must not take long, such as on the server's event loop.

Work is announced with `spend` before it is done. Inside `briefly`, too much of it raises `TooSlow`,
and the caller starts again on a thread. So only jobs without side effects may be tried.
"""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

BRIEF_STEPS = 8_000_000  # A compiled step takes about a nanosecond.
PYTHON_STEP = 1_000  # What one step of uncompiled code counts for.


class TooSlow(BaseException):
    """Not an Exception, so that no handler of failures on the way mistakes it for one."""


class OutOfTime(BaseException):
    """The deadline of `until` has passed."""


class _Budget(threading.local):
    steps_left: int | None = None
    deadline: float | None = None


_budget = _Budget()


def briefly(job: Callable[[], T]) -> T:
    _budget.steps_left = BRIEF_STEPS
    try:
        return job()
    finally:
        _budget.steps_left = None


def until(deadline: float, job: Callable[[], T]) -> T:
    """Give up at the first work that is announced after `deadline`, a time of `time.monotonic`."""
    outer, _budget.deadline = _budget.deadline, deadline
    try:
        return job()
    finally:
        _budget.deadline = outer


def spend(steps: int) -> None:
    if _budget.deadline is not None and time.monotonic() > _budget.deadline:
        raise OutOfTime
    left = _budget.steps_left
    if left is not None:
        if steps > left:
            raise TooSlow
        _budget.steps_left = left - steps


def may_block() -> None:
    """Announce a wait of unknown length."""
    spend(BRIEF_STEPS + 1)
