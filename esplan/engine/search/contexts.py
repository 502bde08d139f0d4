"""Searches that outlive a request: scrolls and points in time. Each holds its shards' snapshots."""

from __future__ import annotations

import secrets
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from esplan.engine.search.views import View
from esplan.runtime.errors import EsplanError
from esplan.runtime.units import format_millis

if TYPE_CHECKING:
    from esplan.engine.node import Engine

MAX_POINTS_IN_TIME = 10_000
_PREFIX = "context-"


@dataclass(slots=True)
class SearchContext:
    views: Sequence[View]
    keep_alive: int
    scroll: Any = None
    """Where a scroll has got to; None for a point in time."""
    expires: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class SearchContexts:
    """An engine's service. Expired contexts are dropped whenever it is used."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._lock = engine, threading.Lock()
        self._open: dict[str, SearchContext] = {}
        self._opened = 0

    def add(self, context: SearchContext) -> str:
        self.check_keep_alive(context.keep_alive)
        with self._lock:
            self._expire()
            self._check_room(context)
            self._opened += 1
            id = _PREFIX + (
                str(self._opened) if self._engine.options.deterministic else secrets.token_urlsafe(24)
            )
            context.expires = self._engine.clock.millis() + context.keep_alive
            self._open[id] = context
        return id

    def get(self, id: str, keep_alive: int | None, *, scroll: bool) -> SearchContext:
        """Using a context starts its time afresh."""
        _check_id(id, scroll)
        if keep_alive is not None:
            self.check_keep_alive(keep_alive)
        with self._lock:
            self._expire()
            context = self._open.get(id)
            if context is None or (context.scroll is not None) != scroll:
                raise _missing(id)
            context.keep_alive = context.keep_alive if keep_alive is None else keep_alive
            context.expires = self._engine.clock.millis() + context.keep_alive
            return context

    def remove(self, ids: Sequence[str] | None, *, scroll: bool) -> int:
        """Of all scrolls if `ids` is None. Returns the number of shards that were let go."""
        for id in ids or ():
            _check_id(id, scroll)
        with self._lock:
            self._expire()
            found = {id for id in (self._open if ids is None else ids) if id in self._open}
            return sum(
                len(self._open.pop(id).views) for id in found if (self._open[id].scroll is not None) == scroll
            )

    def open_on(self, shard: object) -> list[SearchContext]:
        with self._lock:
            self._expire()
            return [
                context
                for context in self._open.values()
                if any(view.shard is shard for view in context.views)
            ]

    def check_keep_alive(self, keep_alive: int) -> None:
        if keep_alive > (most := self._engine.settings["search.max_keep_alive"]):
            raise EsplanError(
                f"Keep alive for request ({format_millis(keep_alive)}) is too large. It must be less than "
                f"({format_millis(most)}). "
                "This limit can be set by changing the [search.max_keep_alive] cluster "
                "level setting."
            )

    def close(self) -> None:
        self._open.clear()

    def _expire(self) -> None:
        now, indices = self._engine.clock.millis(), self._engine.indices
        for id, context in list(self._open.items()):
            if context.expires < now or any(
                indices.get(view.index.name) is not view.index for view in context.views
            ):
                del self._open[id]

    def _check_room(self, context: SearchContext) -> None:
        is_scroll = context.scroll is not None
        most = self._engine.settings["search.max_open_scroll_context"] if is_scroll else MAX_POINTS_IN_TIME
        held = sum(
            len(other.views) for other in self._open.values() if (other.scroll is not None) == is_scroll
        )
        if held + len(context.views) > most:
            what = "scroll" if is_scroll else "point in time"
            advice = (
                " This limit can be set by changing the [search.max_open_scroll_context] setting." * is_scroll
            )
            reason = (
                f"Trying to create too many {what} contexts. Must be less than or equal to: [{most}].{advice}"
            )
            raise EsplanError(reason, "too_many_scroll_contexts_exception", 429)


def _check_id(id: str, scroll: bool) -> None:
    if not id.startswith(_PREFIX):
        raise EsplanError("Cannot parse scroll id" if scroll else f"invalid id: [{id[:100]}]")


def _missing(id: str) -> EsplanError:
    return EsplanError(
        f"No search context found for id [{id[:100]}]", "search_context_missing_exception", 404
    )
