"""What is worked out once from something immutable, and kept as long as that is."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo(dict[Hashable, Any]):
    __slots__ = ()

    def once(self, key: Hashable, build: Callable[[], T]) -> T:
        """Threads that race may each build a value, but all get the same one."""
        kept: T = self[key] if key in self else self.setdefault(key, build())
        return kept
