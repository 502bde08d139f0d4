"""The time that `now` means, which tests can set."""

import time


class Clock:
    def __init__(self, fixed_millis: int | None = None) -> None:
        self.fixed_millis = fixed_millis

    def millis(self) -> int:
        """Milliseconds since the epoch."""
        return time.time_ns() // 1_000_000 if self.fixed_millis is None else self.fixed_millis
