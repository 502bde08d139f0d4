"""What a shard has done since it was opened."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager


class Counters:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    def __getstate__(self) -> Counter[str]:
        with self._lock:
            return self._counts.copy()

    def __setstate__(self, counts: Counter[str]) -> None:
        self._counts, self._lock = counts, threading.Lock()

    def __getitem__(self, name: str) -> int:
        return self._counts[name]

    def names(self) -> list[str]:
        with self._lock:
            return list(self._counts)

    def millis(self, name: str) -> int:
        return self._counts[f"{name}_nanos"] // 1_000_000

    def add(self, **amounts: int) -> None:
        with self._lock:
            for name, amount in amounts.items():
                self._counts[name] += amount

    @contextmanager
    def timing(self, name: str, count: int = 1) -> Iterator[None]:
        start = time.perf_counter_ns()
        yield
        self.add(**{name: count, f"{name}_nanos": time.perf_counter_ns() - start})
