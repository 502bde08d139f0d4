"""One copy of a shard, as Ray runs it. Every copy searches publications, and the primary also writes."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from time import perf_counter_ns
from typing import Any, NamedTuple

import ray

from esplan.engine.cluster.wire import decode, encode
from esplan.engine.cluster.writer import Moment, Writer
from esplan.engine.search.caches import FILTER_BYTES
from esplan.engine.search.shard_search import QueryResult, ShardSearch
from esplan.executor.filter_cache import FilterCache
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.sized_cache import SizedCache
from esplan.storage.publication import PublicationReader

CALLS_AT_ONCE = 16
_KEPT_SNAPSHOTS = 2


class Opening(NamedTuple):
    """What a copy needs to take up a search, at any phase."""

    search: bytes  # an IndexSearch
    publication: str
    place: int
    profiled: bool
    earlier: Sequence[bytes]  # The calls that other copies have answered. Each may have left state behind.


class Answer(NamedTuple):
    value: Any
    nanos: int
    profile: Json


class ShardActor:
    """A reply is a value or an EsplanError, encoded."""

    def __init__(self, index: str, number: int, config: str | None) -> None:
        if config:
            os.environ["ESPLAN_CONFIG"] = config
        self._index, self._number = index, number
        self._snapshot = lru_cache(_KEPT_SNAPSHOTS)(PublicationReader().read)
        self._filters = FilterCache(SizedCache(FILTER_BYTES))
        self._searches: dict[int, ShardSearch] = {}
        self._writer: Writer | None = None

    @ray.method(concurrency_group="pulse")  # type: ignore[untyped-decorator]
    def sees(self, folder: Path) -> bool:
        """It is answered however busy the copy is."""
        return folder.is_dir()

    def search(self, id: int, opening: list[Any], call: bytes, ended: Sequence[int]) -> bytes:
        """`call` names a method of ShardSearch. The coordinator is done with the searches in `ended`.

        `opening` is empty, or else an Opening as a list, which Ray carries much quicker.
        """
        for over in ended:
            self._searches.pop(over, None)
        return _reply(self._search, id, Opening(*opening) if opening else None, call)

    def lead(self, message: bytes) -> bytes:
        """Become the primary."""
        return _reply(lambda: self._lead(*decode(message)))

    def write(self, message: bytes) -> bytes:
        """The message names a method of Writer."""
        return _reply(lambda: self._write(*decode(message)))

    def _search(self, id: int, opening: Opening | None, call: bytes) -> Answer:
        started = perf_counter_ns()
        if opening:
            self._searches[id] = self._open(opening)
        value = _run(search := self._searches[id], call)
        if isinstance(value, QueryResult) and value.aggregations:  # The coordinator has the plan.
            value = value._replace(aggregations=value.aggregations._replace(plan=None))
        return Answer(value, perf_counter_ns() - started, search.profile())

    def _open(self, opening: Opening) -> ShardSearch:
        asked, snapshot = decode(opening.search), self._snapshot(Path(opening.publication))
        filters = self._filters if asked.mapping.settings["queries.cache.enabled"] else None
        search = ShardSearch(asked, snapshot, self._number, opening.place, opening.profiled, filters)
        for call in opening.earlier:
            _run(search, call)
        return search

    def _lead(self, folder: Path, deterministic: bool, moment: Moment) -> None:
        self._writer = Writer(self._index, self._number, folder, deterministic, moment)

    def _write(self, moment: Moment, method: str, arguments: Sequence[Any]) -> Any:
        assert self._writer
        self._writer.catch_up(moment)
        return getattr(self._writer, method)(*arguments)


def _run(search: ShardSearch, call: bytes) -> Any:
    method, arguments, named = decode(call)
    return getattr(search, method)(*arguments, **named)


def _reply(job: Callable[..., Any], *arguments: Any) -> bytes:
    try:
        return encode(job(*arguments))
    except EsplanError as error:
        return encode(error)


RemoteActor = ray.remote(
    num_cpus=0, max_concurrency=CALLS_AT_ONCE, concurrency_groups={"pulse": 1}, enable_task_events=False
)(ShardActor)
