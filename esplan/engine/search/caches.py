"""The engine's caches: filters as bitsets, and the responses of searches that return no hits."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import orjson

from esplan.engine.shard import Shard
from esplan.executor.filter_cache import FilterCache
from esplan.runtime.arrays import U64
from esplan.runtime.json import Json, dumps
from esplan.runtime.sized_cache import Account, SizedCache

if TYPE_CHECKING:
    from esplan.engine.node import Engine
    from esplan.engine.search.fleet import Fleet
    from esplan.engine.search.options import SearchOptions

FILTER_BYTES = 64 << 20
RESPONSE_BYTES = 32 << 20
# Scripts and stored queries can read the clock or throw dice, and `_index` also matches aliases.
_UNSTEADY = re.compile(rb"(?i)random|\bnow|percolate|\b_index")


class ShardCaches(NamedTuple):
    filters: FilterCache
    responses: Account


class Caches:
    """An engine's service."""

    def __init__(self, engine: Engine) -> None:
        self._bitsets, self._responses = SizedCache[U64](FILTER_BYTES), SizedCache[bytes](RESPONSE_BYTES)
        self._shards: WeakKeyDictionary[Shard, ShardCaches] = WeakKeyDictionary()

    def of(self, shard: Shard) -> ShardCaches:
        return self._shards.get(shard) or self._shards.setdefault(
            shard, ShardCaches(FilterCache(self._bitsets), Account())
        )

    def response(self, fleet: Fleet, body: Json, options: SearchOptions, search: Callable[[], Json]) -> Json:
        """What `search` gives, or gave when it last ran on the same snapshots."""
        key = _key(fleet, body, options)
        if key is None:
            return search()
        accounts, kept = [self.of(view.shard).responses for view in fleet.views], self._responses.get(key)
        response: Json = search() if kept is None else orjson.loads(kept)
        for account in accounts:
            account.hits, account.misses = account.hits + (kept is not None), account.misses + (kept is None)
        if kept is None and not (fleet.failures or response["timed_out"]):
            kept = dumps(response)
            self._responses.put(key, kept, len(kept) + len(key[0]), accounts[0])
        return response

    def clear(self, shard: Shard, *, filters: bool = True, responses: bool = True) -> None:
        if filters:
            self._bitsets.clear(self.of(shard).filters.account)
        if responses:
            self._responses.clear(self.of(shard).responses)

    def stats(self, shard: Shard) -> Json:
        """Two sections of `_stats`."""
        filters, responses = self.of(shard).filters.account, self.of(shard).responses
        entries = {
            "total_count": filters.hits + filters.misses,
            "cache_size": filters.entries,
            "cache_count": filters.stored,
        }
        return {"query_cache": _counts(filters) | entries, "request_cache": _counts(responses)}

    def close(self) -> None:
        for shard in list(self._shards):
            self.clear(shard)


def _counts(account: Account) -> Json:
    sizes = {"memory_size_in_bytes": account.bytes, "evictions": account.evictions}
    return sizes | {"hit_count": account.hits, "miss_count": account.misses}


def _key(fleet: Fleet, body: Json, options: SearchOptions) -> tuple[bytes, Hashable] | None:
    """None if the answer could differ without a refresh or a change of mapping."""
    looked_up = [search.looked_up for search in fleet.searches.values()]
    if fleet.failures or None in looked_up:
        return None
    if not (
        options.request_cache or all(view.index.settings["requests.cache.enable"] for view in fleet.views)
    ):
        return None
    text = dumps(
        [body, [view.filter for view in fleet.views], [search.boost for search in fleet.searches.values()]]
    )
    text += b"".join(dict.fromkeys(filter(None, looked_up)))
    may_look_up_later = b'"top_hits"' in text and b'"fields"' in text  # through a `lookup` field
    if may_look_up_later or _UNSTEADY.search(text):
        return None
    moments = tuple(
        [view.snapshot.derived.setdefault((Caches, view.index.mapping), object()) for view in fleet.views]
    )
    return text, (moments, options, fleet.engine.settings["search.max_buckets"])
