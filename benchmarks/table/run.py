"""What the sections of one run share: the options, the loaded indices, and the count of wrong answers."""

import shutil
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.table import loading
from benchmarks.table.corpora import Corpus, DataFolder
from benchmarks.table.doors import Http
from benchmarks.table.server import Server, serving
from benchmarks.table.timing import Request, Timing, in_turns, warm
from benchmarks.table.workloads import ESSENCE, Draw, Workload

DATA_SETS = ("text", "flights")
OWN_WARMING = 0.2  # Of the peer's. A kernel is as fast on its second call as it will ever be.

Corpora = dict[str, Corpus]


class Load(NamedTuple):
    """What it took esplan to load both data sets into an empty folder."""

    rates: dict[str, float]
    megabytes_on_disk: dict[str, float]
    peak_megabytes: float


class Run:
    def __init__(self, options: Namespace, peer: Http) -> None:
        self.options, self.peer, self.differences = options, peer, 0
        self.data = DataFolder(options.data, options.limit)
        self.corpora = self.copied(options.copies)
        self._loads: dict[int, Load] = {}

    def copied(self, copies: int) -> Corpora:
        return {name: self.data.copied(name, copies) for name in DATA_SETS}

    def folder(self, corpora: Corpora) -> Path:
        return Path(self.options.work, "+".join(corpus.name for corpus in corpora.values()))

    @contextmanager
    def serving(self, corpora: Corpora) -> Iterator[Server]:
        with serving(self.folder(corpora)) as server:
            for corpus in corpora.values():
                loading.provide(server.http, corpus)
            yield server

    def stored(self, corpora: Corpora) -> Path:
        """A data folder that holds the corpora, and that no process has open."""
        with self.serving(corpora):
            return self.folder(corpora)

    def provide_peer(self, corpora: Corpora) -> None:
        """An index that the peer holds under a data set's own name is read, and never written."""
        for name, corpus in corpora.items():
            if corpus is self.corpora.get(name) and loading.holds(self.peer, name, corpus.live):
                self.peer.names[corpus.name] = name
            else:
                loading.provide(self.peer, corpus)

    def fresh_load(self, copies: int) -> Load:
        """Measured once in a run. The indices stay, for the other sections."""
        if copies not in self._loads:
            corpora, rates, sizes = self.copied(copies), {}, {}
            shutil.rmtree(folder := self.folder(corpora), ignore_errors=True)
            with serving(folder) as server, server.sampling_memory() as memory:
                for name, corpus in corpora.items():
                    rates[name] = loading.load(server.http, corpus)
                    loading.settle(server.http, corpus)
                    sizes[name] = _megabytes(folder) - sum(sizes.values())
            self._loads[copies] = Load(rates, sizes, max(memory))
        return self._loads[copies]

    def draw(self, data: DataFolder, purpose: str) -> Draw:
        return Draw(data, f"{self.options.seed} {purpose}")

    def requests(self, workload: Workload, data: DataFolder, count: int | None = None) -> list[Request]:
        draw = self.draw(data, "timed")
        return [workload.arguments(draw) for _ in range(count or self.options.requests)]

    def time(self, workload: Workload, data: DataFolder, *doors: tuple[object, Corpora]) -> list[Timing]:
        """Warms each door, on other requests than those that it is then timed on."""
        sends = []
        for door, corpora in doors:
            sends.append(partial(getattr(door, workload.method), corpora[workload.corpus].name))
            seconds = self.options.warm * (1 if door is self.peer else OWN_WARMING)
            warm(sends[-1], partial(workload.arguments, self.draw(data, "warming")), seconds)
        return in_turns(sends, self.requests(workload, data), ESSENCE[workload.method])

    def verdict(self, pairs: Iterable[tuple[Timing, Timing]], tolerance: float = 1e-5) -> str:
        differing = [pair for ours, expected in pairs for pair in ours.differences(expected, tolerance)]
        if not differing:
            return "agree"
        self.differences += len(differing)
        print("  answered {}\n  expected {}".format(*differing[0]), flush=True)
        return f"**{len(differing)} differ**"


def _megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
