"""The coordinator's hold on a shard's actors: placing them, calling them, and replacing the lost."""

import logging
import os
import random
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from esplan.engine.background import Background
from esplan.engine.cluster.actor import Answer, Opening, RemoteActor
from esplan.engine.cluster.nodes import Node, live_nodes
from esplan.engine.cluster.wire import decode
from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import may_block

START_SECONDS = 120
SILENCE_SECONDS = 15  # After a call has taken this long, its copy has as long again to show that it lives.
RETRY_MILLIS = 5_000  # Between looks for a node that could take a missing copy.
LATEST_WEIGHT = 0.3  # In the moving average of a copy's response time.
DOUBT_SECONDS = 60  # A node that has lost a copy is the last choice for this long: Ray may not know yet.


class CopyLost(EsplanError):
    def __init__(self, shard: str, node: Node, why: str) -> None:
        super().__init__(f"the copy of {shard} on node [{node.id}] {why}", "node_disconnected_exception", 503)


class Copy:
    """One actor. Once lost, it is never used again."""

    def __init__(self, copies: "Copies", node: Node) -> None:
        self.node, self._copies = node, copies
        self.lost = self._started = self._sees_folder = False
        self.seconds = 0.0  # What a search's call has taken lately.
        self.under_way = set[int]()  # The searches that wait for it.
        self.ended = deque[int]()  # The searches that the actor may forget.
        placed = RemoteActor.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False))
        self._actor = placed.remote(copies.index, copies.number, os.environ.get("ESPLAN_CONFIG"))
        self._starting = self._actor.sees.remote(copies.folder)

    @property
    def started(self) -> bool:
        """Whether a call would end without waiting for a process to start."""
        self._started = self._started or bool(ray.wait([self._starting], timeout=0)[0])
        return self._started

    def call(self, method: str, *arguments: Any) -> tuple[Any, int]:
        """The answer, and its size in bytes."""
        may_block()
        try:
            self._require_start()
            reply = self._await(getattr(self._actor, method).remote(*arguments))
        except RayTaskError:
            raise  # A fault of ours, and not the loss of an actor.
        except RayError as error:
            raise self._lose(f"does not answer ({type(error).__name__})") from None
        if isinstance(answer := decode(reply), EsplanError):
            raise answer
        return answer, len(reply)

    def search(self, id: int, opening: Opening | None, call: bytes) -> tuple[Answer, int]:
        ended, started = [], time.monotonic()
        with suppress(IndexError):
            while True:
                ended.append(self.ended.popleft())
        self.under_way.add(id)
        try:
            return self.call("search", id, list(opening or ()), call, ended)
        finally:
            self.under_way.discard(id)
            self.seconds += LATEST_WEIGHT * (time.monotonic() - started - self.seconds)

    def end(self) -> None:
        self.lost = True
        if ray.is_initialized():
            with suppress(RayError):
                ray.kill(self._actor)

    def _require_start(self) -> None:
        self._sees_folder = self._sees_folder or ray.get(self._starting, timeout=START_SECONDS)
        if not self._sees_folder:
            raise self._lose(f"cannot see the folder [{self._copies.folder}], which all nodes must share")

    def _await(self, reply: Any) -> Any:
        while True:
            with suppress(GetTimeoutError):
                return ray.get(reply, timeout=SILENCE_SECONDS)
            ray.get(self._actor.sees.remote(self._copies.folder), timeout=SILENCE_SECONDS)

    def _lose(self, why: str) -> CopyLost:
        error = CopyLost(self._copies.name, self.node, why)
        self._copies.drop(self, error)
        return error


class Copies:
    """As in Elasticsearch, no node holds two copies of one shard."""

    # Of all shards in this process, by node.
    _held: ClassVar[Counter[Node]] = Counter()
    _last_loss: ClassVar[dict[Node, float]] = {}
    _placing = threading.Lock()

    def __init__(self, index: str, number: int, folder: Path, wanted: int) -> None:
        self.index, self.number, self.folder, self.name = index, number, folder, f"[{index}][{number}]"
        self.live: tuple[Copy, ...] = ()
        self._wanted, self._background = wanted, Background(self.name, enabled=True)
        self.replenish()

    def want(self, count: int, keep: Copy | None) -> None:
        if count != self._wanted:
            self._wanted = count
            for copy in sorted(self.live, key=lambda copy: copy is not keep)[count:]:
                self._remove(copy)
            self._background.cancel(self.replenish)
            self.replenish()

    def replenish(self) -> None:
        """Start the copies that are missing, as far as there are nodes for them."""
        if len(self.live) < self._wanted and ray.is_initialized():
            nodes = live_nodes()
            with self._placing:
                free = sorted(set(nodes) - {copy.node for copy in self.live}, key=self._burden)
                for node in free[: max(self._wanted - len(self.live), 0)]:
                    self.live += (Copy(self, node),)
                    self._held[node] += 1
            if len(self.live) < self._wanted:
                self._background.schedule(self.replenish, RETRY_MILLIS)

    def drop(self, copy: Copy, why: CopyLost) -> None:
        if self._remove(copy):
            logging.getLogger("esplan").warning("%s", why.reason)
            self._last_loss[copy.node] = time.monotonic()
            self._background.cancel(self.replenish)
            self._background.schedule(self.replenish)

    def drop_on_dead_nodes(self) -> None:
        """Otherwise a copy is only missed when it is called."""
        copies, nodes = self.live, live_nodes()
        for copy in copies:
            if copy.node not in nodes:
                self.drop(copy, CopyLost(self.name, copy.node, "is gone with its node"))

    def doubts(self, node: Node) -> bool:
        return node in self._last_loss and time.monotonic() - self._last_loss[node] < DOUBT_SECONDS

    def end(self) -> None:
        self._wanted = 0
        self._background.stop()
        for copy in self.live:
            self._remove(copy)

    def _remove(self, copy: Copy) -> bool:
        with self._placing:
            if copy not in self.live:
                return False
            self.live = tuple(other for other in self.live if other is not copy)
            self._held[copy.node] -= 1
            copy.end()
        return True

    def _burden(self, node: Node) -> tuple[bool, int, float]:
        return self.doubts(node), self._held[node], random.random()
