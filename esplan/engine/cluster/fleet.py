"""A search's phases on Ray. The shards are asked at once, and each call goes to a copy that answers."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from time import perf_counter_ns
from typing import Any, TypeVar

from esplan.engine.cluster import preference
from esplan.engine.cluster.actor import Opening
from esplan.engine.cluster.copies import Copy
from esplan.engine.cluster.shard import Published, RemoteShard
from esplan.engine.cluster.wire import encode
from esplan.engine.search.compiling import IndexSearch
from esplan.engine.search.fleet import Fleet
from esplan.engine.search.shard_search import NO_INPUT, QueryInput, QueryResult, ShardSearch
from esplan.engine.search.views import View
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.patience import may_block

T = TypeVar("T")

CALLS_AT_ONCE = 512  # Of all searches. Each has a thread, which only waits.
_waiters = ThreadPoolExecutor(CALLS_AT_ONCE, "esplan ray")
_search_ids = itertools.count()


class RemoteFleet(Fleet):
    shards: dict[int, "RemoteSearch"]  # type: ignore[assignment]

    def ask(
        self, phase: str, call: Callable[[int, ShardSearch], T], places: Iterable[int] | None = None
    ) -> dict[int, T]:
        asked = [place for place in (self.shards if places is None else places) if place not in self.failures]
        others = {place: _waiters.submit(call, place, self.shards[place]) for place in asked[1:]}
        return super().ask(
            phase, lambda at, shard: others[at].result() if at in others else call(at, shard), asked
        )

    def note(self, phase: str, started: int, place: int | None = None, handed_on: Any = None) -> None:
        if place is None:
            super().note(phase, started)
        elif self.profiled and place not in self.failures:
            self.phases.append({"name": phase, "shard": self.name_of(place), **self.shards[place].last_call})

    def node_of(self, place: int) -> str:
        copy = self.shards[place].copy if place in self.shards else None
        return copy.node.id if copy else super().node_of(place)

    def _shard_search(self, place: int, search: IndexSearch) -> ShardSearch:
        may_block()
        if id(search) not in self._encoded:
            self._encoded[id(search)] = encode(search, search.mapping)
        return RemoteSearch(search, self._encoded[id(search)], self.views[place], place, self.profiled)

    @cached_property
    def _encoded(self) -> dict[int, bytes]:
        """The shards of one index share their search."""
        return {}


def _remote(method: str) -> Any:
    return lambda search, *arguments, **named: search._ask(method, arguments, named)


class RemoteSearch(ShardSearch):
    """It keeps to one copy. If that fails, the next one is told all that has been asked so far.

    Every copy reads the same publication, so the documents' numbers mean the same to each.
    """

    copy: Copy | None = None  # The last that was asked.

    def __init__(self, search: IndexSearch, encoded: bytes, view: View, place: int, profiled: bool) -> None:
        assert isinstance(view.shard, RemoteShard) and isinstance(view.snapshot, Published)
        self._id, self._search, self._copies = next(_search_ids), search, view.shard.copies
        self._publication = view.snapshot  # It stays on disk while it is held.
        self._calls: list[bytes] = []
        self._opening = Opening(encoded, str(view.snapshot.folder), place, profiled, self._calls)
        self._ranked = preference.ranked(self._copies, view.preference)
        self._profiled: Json = {"searches": [], "aggregations": []}
        self.last_call: Json = {}

    can_match, dfs, count_among = _remote("can_match"), _remote("dfs"), _remote("count_among")
    rescore, explain, fetch = _remote("rescore"), _remote("explain"), _remote("fetch")

    def query(self, given: QueryInput = NO_INPUT) -> QueryResult:
        result: QueryResult = self._ask("query", [given], {})
        if partial := result.aggregations:
            return result._replace(aggregations=partial._replace(plan=self._search.compiled.aggregations))
        return result

    def profile(self) -> Json:
        return self._profiled

    def __del__(self) -> None:
        self._leave()

    def _ask(self, method: str, arguments: Sequence[Any], named: Json) -> Any:
        call = encode((method, arguments, named), self._search.mapping)
        failure = EsplanError(
            f"no copy of {self._copies.name} is running", "no_shard_available_action_exception", 503
        )
        for copy in self._ranked:
            try:
                return self._send(copy, call)
            except EsplanError as error:
                if error.status < 500:  # Another copy would refuse it too.
                    raise
                failure, self._ranked = error, self._ranked[1:]
        raise failure

    def _send(self, copy: Copy, call: bytes) -> Any:
        opening, started = None, perf_counter_ns()
        if copy is not self.copy:
            self._leave()
            self.copy, opening = copy, self._opening
        answer, size = copy.search(self._id, opening, call)
        sent = len(call) + (len(opening.search) + sum(map(len, self._calls)) if opening else 0)
        self.last_call = {
            "node": copy.node.id,
            "start_in_nanos": started,
            "time_in_nanos": perf_counter_ns() - started,
            "time_on_node_in_nanos": answer.nanos,
            "bytes_sent": sent,
            "bytes": size,
        }
        self._calls.append(call)
        self._profiled = answer.profile
        return answer.value

    def _leave(self) -> None:
        if self.copy:
            self.copy.ended.append(self._id)
