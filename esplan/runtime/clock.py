"""The time that `now` means, which tests can set."""

import time
from datetime import UTC, date, datetime, timedelta


class Clock:
    def __init__(self, fixed_millis: int | None = None) -> None:
        self.fixed_millis = fixed_millis

    def millis(self) -> int:
        """Milliseconds since the epoch."""
        return time.time_ns() // 1_000_000 if self.fixed_millis is None else self.fixed_millis

    def set(self, moment: date | str) -> None:
        """Stop the clock at a date, a datetime or its ISO text. One with no zone is in UTC."""
        parsed = datetime.fromisoformat(str(moment))
        self.fixed_millis = round(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp() * 1000)

    def advance(self, **span: float) -> None:
        """Stop the clock later, by `timedelta`'s keywords."""
        self.fixed_millis = self.millis() + timedelta(**span) // timedelta(milliseconds=1)
