"""Which shard a document belongs to."""

from collections.abc import Iterable

import mmh3

from esplan.schema.settings import IndexSettings


class Router:
    """Elasticsearch 9.4's rule. Before it, hashes fell into routing shards, several to each real one."""

    def __init__(self, settings: IndexSettings, compat: int) -> None:
        shards = self._shards = settings.number_of_shards
        self._partition_size: int = settings["routing_partition_size"]
        self._routing_shards: int = shards
        if compat == 8:
            self._routing_shards = settings["number_of_routing_shards"] or _default_routing_shards(shards)

    def shard_of(self, id: str, routing: str | None = None) -> int:
        if routing is None:
            return self._shard(_hash(id))
        return self._shard(
            _hash(routing) + (_hash(id) % self._partition_size if self._partition_size > 1 else 0)
        )

    def shards_of(self, routings: Iterable[str]) -> list[int]:
        """The shards that may hold documents with one of `routings`, in order."""
        offsets = range(self._partition_size)
        return sorted({self._shard(_hash(routing) + offset) for routing in routings for offset in offsets})

    def _shard(self, hash: int) -> int:
        wrapped = (hash + 2**31) % 2**32 - 2**31  # as Java adds ints
        return wrapped % self._routing_shards * self._shards // self._routing_shards


def _default_routing_shards(shards: int) -> int:
    """Room to double the shards up to 1,024, and at least once."""
    return shards << max(1, 10 - (shards - 1).bit_length())


def _hash(text: str) -> int:
    return mmh3.hash(text.encode("utf-16-le"))
