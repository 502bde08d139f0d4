"""A cache that is bounded in bytes, and that keeps count for each of its users."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

ENTRY_BYTES = 512  # What a key and its bookkeeping are taken to cost.


@dataclass(slots=True, eq=False)
class Account:
    """One user's share of a cache."""

    hits: int = 0
    misses: int = 0
    stored: int = 0
    evictions: int = 0
    entries: int = 0
    bytes: int = 0


class SizedCache(Generic[T]):
    """Drops what was least recently used. Safe to use from several threads."""

    def __init__(self, most_bytes: int) -> None:
        self._room, self._lock = most_bytes, threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[T, int, Account]] = OrderedDict()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            entry = self._entries.get(key)
            if entry is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def put(self, key: Hashable, value: T, size: int, account: Account) -> None:
        size += ENTRY_BYTES
        with self._lock:
            if key in self._entries:
                return
            self._entries[key] = value, size, account
            self._room -= size
            account.stored += 1
            account.entries += 1
            account.bytes += size
            while self._room < 0:
                self._drop(next(iter(self._entries))).evictions += 1

    def clear(self, account: Account) -> None:
        with self._lock:
            for key in [key for key, entry in self._entries.items() if entry[2] is account]:
                self._drop(key)

    def _drop(self, key: Hashable) -> Account:
        _, size, account = self._entries.pop(key)
        self._room += size
        account.entries, account.bytes = account.entries - 1, account.bytes - size
        return account
