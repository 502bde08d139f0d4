"""Timing requests, and comparing their answers."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

Request = tuple[Any, ...]
Send = Callable[..., Any]

LONGEST_SECONDS = 10  # A slow workload is timed on fewer requests.


class Timing(NamedTuple):
    seconds: list[float]
    answers: list[Any]

    @property
    def mean(self) -> float:
        return statistics.mean(self.seconds)

    def add(self, send: Send, request: Request, essence: Callable[[Any], Any]) -> None:
        started = time.perf_counter()
        answer = send(*request)
        self.seconds.append(time.perf_counter() - started)
        self.answers.append(essence(answer))

    def differences(self, expected: "Timing", tolerance: float = 1e-5) -> list[tuple[Any, Any]]:
        pairs = zip(self.answers, expected.answers, strict=False)
        return [pair for pair in pairs if not agree(*pair, tolerance)]


def warm(send: Send, request: Callable[[], Request], seconds: float) -> None:
    """The clock starts after a first request, which may have to load kernels."""
    send(*request())
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        send(*request())


def in_turns(
    sends: Sequence[Send], requests: Sequence[Request], essence: Callable[[Any], Any]
) -> list[Timing]:
    """Each request goes to every contender, and they take turns to be first."""
    contenders, deadline = [(send, Timing([], [])) for send in sends], time.monotonic() + LONGEST_SECONDS
    for turn, request in enumerate(requests):
        for send, timing in reversed(contenders) if turn % 2 else contenders:
            timing.add(send, request, essence)
        if time.monotonic() > deadline:
            break
    return [timing for _, timing in contenders]


def agree(ours: Any, theirs: Any, tolerance: float) -> bool:
    match ours, theirs:
        case dict(), dict():
            return ours.keys() == theirs.keys() and all(agree(ours[k], theirs[k], tolerance) for k in ours)
        case list(), list():
            pairs = zip(ours, theirs, strict=True)
            return len(ours) == len(theirs) and all(agree(a, b, tolerance) for a, b in pairs)
        case float(), float():
            return math.isclose(ours, theirs, rel_tol=tolerance)
    return bool(ours == theirs)
