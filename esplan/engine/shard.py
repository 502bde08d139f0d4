"""What the engine asks of a shard, whether it is in this process or on other machines."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from esplan.engine.background import Background
from esplan.engine.buffer import Stored
from esplan.engine.counters import Counters
from esplan.runtime.arrays import I64
from esplan.schema.batch import Batch
from esplan.schema.mapping import Mapping
from esplan.storage.log import Changes
from esplan.storage.snapshot import Snapshot


class Activity(NamedTuple):
    """What only a shard's writer knows."""

    counters: Counters
    buffered_bytes: int = 0
    logged: int = 0
    log_bytes: int = 0
    committed: frozenset[str] = frozenset()  # the names of segments


class Location(NamedTuple):
    """Of one copy of a shard on Ray."""

    node: str
    address: str
    primary: bool
    started: bool  # A call to one that is still starting waits for it.

    @property
    def state(self) -> str:
        return "STARTED" if self.started else "INITIALIZING"


class Shard(ABC):
    """Safe to use from several threads, but only the holder of the index's write lock may `append`."""

    def __init__(self, index: str, number: int, mapping: Mapping) -> None:
        self.name, self.number, self.mapping = f"[{index}][{number}]", number, mapping
        self.counters = Counters()
        self._background = Background(self.name, enabled=False)

    @property
    @abstractmethod
    def next_seq_no(self) -> int: ...

    @abstractmethod
    def snapshot(self) -> Snapshot:
        """What searches see."""

    @abstractmethod
    def find(self, ids: Sequence[str], keys: I64, *, whole: bool) -> dict[str, Stored]:
        """The latest state of those `ids` that exist or were deleted lately, refreshed or not."""

    @abstractmethod
    def append(self, changes: Changes, batch: Batch | None, keys: I64 | None) -> None:
        """Log all the changes and take them in, or none of them."""

    @abstractmethod
    def sync(self) -> None:
        """Make what was appended durable."""

    @abstractmethod
    def refresh(self) -> None: ...

    @abstractmethod
    def flush(self) -> None:
        """Commit all that was written so far, and drop the log that held it."""

    @abstractmethod
    def force_merge(self, max_num_segments: int | None, only_expunge_deletes: bool) -> None: ...

    @abstractmethod
    def reopen(self) -> None:
        """Show what a restart would."""

    @abstractmethod
    def activity(self) -> Activity: ...

    @abstractmethod
    def locations(self) -> list[Location] | None:
        """Its copies, the primary first, or None for a shard in this process."""

    @abstractmethod
    def release(self) -> None:
        """Let go of all that it holds outside this process. It has been stopped."""

    def adopt(self, mapping: Mapping) -> None:
        before, self.mapping = self.mapping, mapping
        if before.settings["refresh_interval"] != mapping.settings["refresh_interval"]:
            self._background.cancel(self.refresh)
            self._schedule_refresh()

    def stop(self) -> None:
        """End the work in the background."""
        self._background.stop()

    def _schedule_refresh(self) -> None:
        if (interval := self.mapping.settings["refresh_interval"]) > 0:
            self._background.schedule(self.refresh, interval)
