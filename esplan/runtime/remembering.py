"""Dictionaries that remember what was worked out, at the cost of a plain look-up."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Forgetful(dict[K, V]):
    """Starts afresh once it has `most` entries, which is cheaper than knowing the least used."""

    def __init__(self, most: int) -> None:
        self._most = most

    def keep(self, key: K, value: V) -> V:
        if len(self) >= self._most:
            self.clear()
        self[key] = value
        return value


class Remembered(Forgetful[K, V]):
    """Has `make(key)` for any key."""

    def __init__(self, make: Callable[[K], V], most: int) -> None:
        super().__init__(most)
        self._make = make

    def __missing__(self, key: K) -> V:
        return self.keep(key, self._make(key))
