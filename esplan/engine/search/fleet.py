"""The shards of one search, asked together. One that fails is noted and left out from then on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from time import perf_counter_ns
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import orjson

from esplan.engine.search.caches import Caches
from esplan.engine.search.compiling import IndexSearch, compile_for
from esplan.engine.search.frames import Framed
from esplan.engine.search.shard_search import ShardSearch
from esplan.engine.search.views import View
from esplan.grammar.request import SearchRequest
from esplan.planner.request import CompiledSearch
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.storage.memo import Memo

if TYPE_CHECKING:
    from esplan.engine.node import Engine

T = TypeVar("T")


class ShardsFailed(EsplanError):
    """Its cause's place and remedy are its own, so a person sees what is wrong and not where it surfaced."""

    def __init__(self, reason: str, phase: str, failures: list[Json], first: EsplanError) -> None:
        super().__init__(reason, "search_phase_execution_exception", first.status, caused_by=first)
        self.code, self.at, self.offset, self.help = first.code, first.at, first.offset, first.help
        self.fields = {"phase": phase, "grouped": True, "failed_shards": failures}

    def root_cause(self) -> Json:
        assert self.caused_by
        return self.caused_by.root_cause()


class Fleet:
    """A shard is known by its *place* in `views`."""

    compiled: CompiledSearch
    """That of the first index. The others differ only where their mappings do."""

    def __init__(self, engine: Engine, views: Sequence[View], allows_partial: bool, profiled: bool) -> None:
        self.engine, self.views, self.profiled, self.allows_partial = engine, views, profiled, allows_partial
        self.searches: dict[int, IndexSearch] = {}
        self.shards: dict[int, ShardSearch] = {}
        self.failures: dict[int, EsplanError] = {}
        self.skipped = 0
        self.phases: list[Json] = []
        self._rewritten = Memo()

    def compile(self, request: SearchRequest, body: Any, now: int, parts: Framed | None = None) -> None:
        index, started = None, perf_counter_ns()
        search: IndexSearch | EsplanError
        for place, view in enumerate(self.views):
            if view.index is not index:
                index = view.index
                try:
                    search = compile_for(self.engine, index, view.filter, request, body, now, parts)
                except EsplanError as error:
                    if error.type in ("action_request_validation_exception", "index_not_found_exception"):
                        raise
                    search = error
            if isinstance(search, EsplanError):
                self.failures[place] = search
            else:
                self.open(place, search)
        self.note("compile", started)
        if self.failures:
            self._check("query")

    def running(self, compiled_of: Callable[[CompiledSearch], CompiledSearch]) -> Fleet:
        """The same shards at the same moment, for another search. Failures and phases are shared."""
        fleet = type(self)(self.engine, self.views, self.allows_partial, self.profiled)
        fleet.failures, fleet.phases = self.failures, self.phases
        for place, search in self.searches.items():
            fleet.open(place, search._replace(compiled=compiled_of(search.compiled)))
        return fleet

    def reading(self, request: SearchRequest) -> Fleet:
        """The same shards at the same moment, for a request that is yet to be compiled."""
        fleet = type(self)(self.engine, self.views, self.allows_partial, False)
        fleet.failures = self.failures
        fleet.compile(request, None, next(iter(self.searches.values())).now)
        return fleet

    def ask(
        self, phase: str, call: Callable[[int, ShardSearch], T], places: Iterable[int] | None = None
    ) -> dict[int, T]:
        answers, failures = {}, len(self.failures)
        for place in self.shards if places is None else places:
            if place not in self.failures:
                started = perf_counter_ns()
                try:
                    answers[place] = call(place, self.shards[place])
                except EsplanError as error:
                    self.failures[place] = error
                if self.profiled:
                    self.note(phase, started, place, answers.get(place))
        if len(self.failures) > failures:
            self._check(phase)
        return answers

    def note(self, phase: str, started: int, place: int | None = None, handed_on: Any = None) -> None:
        """Record for the profile a phase that ends now."""
        if self.profiled:
            spent = perf_counter_ns() - started
            shard = {} if place is None else {"shard": self.name_of(place), "bytes": _size(handed_on)}
            self.phases.append({"name": phase, "start_in_nanos": started, "time_in_nanos": spent, **shard})

    def name_of(self, place: int) -> str:
        return f"[{self.views[place].index.name}][{self.views[place].shard.number}]"

    def node_of(self, place: int) -> str:
        return self.engine.node_id

    def summary(self) -> Json:
        """The response's `_shards`."""
        summary = shards_summary(len(self.views), self.skipped, len(self.failures))
        return summary | {"failures": self._described()} if self.failures else summary

    def open(self, place: int, search: IndexSearch) -> None:
        if not self.searches:
            self.compiled = search.compiled
        self.searches[place], self.shards[place] = search, self._shard_search(place, search)

    def _shard_search(self, place: int, search: IndexSearch) -> ShardSearch:
        view, filters = self.views[place], None
        if view.index.settings["queries.cache.enabled"]:
            filters = self.engine.service(Caches).of(view.shard).filters
        return ShardSearch(
            search, view.snapshot, view.shard.number, place, self.profiled, filters, self._rewritten
        )

    def _check(self, phase: str) -> None:
        all_failed = len(self.failures) == len(self.views) or (
            phase == "fetch" and len(self.failures) == len(self.shards)
        )
        if all_failed or not self.allows_partial:
            reason = "all shards failed" if all_failed else "Partial shards failure"
            raise ShardsFailed(reason, phase, self._described(), next(iter(self.failures.values())))

    def _described(self) -> list[Json]:
        """One for each index and cause."""
        distinct: dict[tuple[str, str], Json] = {}
        for place, error in self.failures.items():
            view, node = self.views[place], self.node_of(place)
            failure = {
                "shard": view.shard.number,
                "index": view.index.name,
                "node": node,
                "reason": error.describe(),
            }
            distinct.setdefault((view.index.name, error.reason), failure)
        return list(distinct.values())


def shards_summary(total: int, skipped: int = 0, failed: int = 0) -> Json:
    return {"total": total, "successful": total - failed, "skipped": skipped, "failed": failed}


def fleet_type(engine: Engine) -> type[Fleet]:
    if engine.options.ray:
        from esplan.engine.cluster.fleet import RemoteFleet

        return RemoteFleet
    return Fleet


def _size(value: Any) -> int:
    """About the bytes that plain data takes on a wire."""
    if isinstance(value, np.ndarray | np.generic):
        return int(value.nbytes)
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, dict):
        return _size(list(value.items()))
    if isinstance(value, list | tuple):
        return sum(map(_size, value))
    if isinstance(value, orjson.Fragment):
        return len(orjson.dumps(value))
    fields = getattr(value, "__dataclass_fields__", None)
    return _size([getattr(value, name) for name in fields]) if fields else 0 if value is None else 8
