"""What Ray adds to a request, and from that a model of 100 shards with a billion documents.

    ESPLAN_JIT=always python -m benchmarks.ray_cost DATA

DATA holds flights.ndjson and flights.index.json. The cluster is two worker nodes on this machine,
so no figure includes a network. The output is the two tables of docs/ray.md.
"""

import argparse
import itertools
import json
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import esplan
from esplan.embedded import EmbeddedEngine, IndexHandle
from esplan.runtime.json import Json
from tests.engine.cluster.loopback import loopback_cluster

MODEL_SHARDS, MODEL_DOCUMENTS = 100, 10**9
SEVERAL = 4  # The shards of the index on which a call's CPU time is measured.
DELAYED = {"range": {"dep_delay": {"gte": 30}}}
BY_CARRIER = {"terms": {"field": "carrier"}, "aggs": {"late": {"avg": {"field": "arr_delay"}}}}
REQUESTS: dict[str, Json] = {
    "count": {"query": DELAYED, "size": 0, "track_total_hits": True},
    "top 10": {"query": {"bool": {"must": {"term": {"dest": "LAX"}}, "filter": DELAYED}}},
    "terms with avg": {"size": 0, "aggs": {"carriers": BY_CARRIER}},
}


class Timing(NamedTuple):
    """Of one request, in milliseconds."""

    wall: float  # the median
    cpu: float  # of this process, on all its threads
    phases: list[Json]

    @property
    def calls(self) -> list[Json]:
        return [phase for phase in self.phases if "shard" in phase]

    def spent(self, name: str) -> float:
        return sum(phase["time_in_nanos"] for phase in self.phases if phase["name"] == name) / 1e6


class Cost(NamedTuple):
    here: Timing  # one shard, in this process
    few_here: Timing  # the same with a tenth of the documents
    on_ray: Timing  # one shard
    fanned_out: Timing  # SEVERAL shards on Ray
    many_here: Timing  # MODEL_SHARDS in this process, for the time to merge

    @property
    def round_trip(self) -> float:
        return (self.on_ray.wall - self.here.wall) / len(self.on_ray.calls)

    @property
    def cpu_a_call(self) -> float:
        return self.fanned_out.cpu / len(self.fanned_out.calls)


def timing(index: IndexHandle, body: Json, repeats: int) -> Timing:
    def once() -> float:
        started = time.perf_counter()
        index.search(body, request_cache=False)
        return time.perf_counter() - started

    for _ in range(repeats // 5 + 1):
        once()
    started = time.process_time()
    wall = median(once() for _ in range(repeats))
    cpu = (time.process_time() - started) / repeats
    profiles = [index.search(body | {"profile": True})["profile"]["phases"] for _ in range(5)]
    quickest = min(profiles, key=lambda phases: sum(phase["time_in_nanos"] for phase in phases))
    return Timing(wall * 1000, cpu * 1000, quickest)


def timings(
    engine: EmbeddedEngine, mappings: Json, documents: list[Json], shards: int, repeats: int
) -> list[Timing]:
    settings = {"number_of_shards": shards, "number_of_replicas": 0, "queries.cache.enabled": False}
    index = engine.create_index("flights", mappings=mappings, settings=settings)
    index.bulk(documents)
    index.force_merge()
    found = [timing(index, body, repeats) for body in REQUESTS.values()]
    engine.delete_index("flights")
    return found


def measured_row(cost: Cost) -> list[str]:
    size = sum(call["bytes"] + call["bytes_sent"] for call in cost.on_ray.calls)
    times = cost.here.wall, cost.on_ray.wall, cost.round_trip, cost.cpu_a_call
    return [str(len(cost.on_ray.calls)), *(f"{each:.2f} ms" for each in times), f"{size:,}"]


def model_row(cost: Cost, documents: int) -> list[str]:
    """The coordinator sends a round's calls one after the other, and the shards then work at once."""
    rounds = [MODEL_SHARDS, 10][: len(cost.on_ray.calls)]  # Ten hits come from ten shards at most.
    a_document = max(cost.here.wall - cost.few_here.wall, 0) / (documents - documents // 10)
    work = cost.here.wall + a_document * (MODEL_DOCUMENTS / MODEL_SHARDS - documents)
    ray = sum(cost.round_trip + (calls - 1) * cost.cpu_a_call for calls in rounds)
    merge = cost.many_here.spent("reduce")
    most = 1000 / (sum(rounds) * cost.cpu_a_call + merge)
    return [
        str(sum(rounds)),
        *(f"{each:.1f} ms" for each in (work, ray, merge, work + ray + merge)),
        f"{most:.0f}",
    ]


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    named = [[name, *row] for name, row in zip(REQUESTS, rows, strict=True)]
    for row in ["Request", *headings], ["---"] * (1 + len(headings)), *named:
        print(f"| {' | '.join(row)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--documents", type=int, help="take only so many")
    parser.add_argument("--repeats", type=int, default=300)
    arguments = parser.parse_args()
    mappings = json.loads((arguments.data / "flights.index.json").read_bytes())["mappings"]
    with (arguments.data / "flights.ndjson").open("rb") as file:
        documents = list(map(json.loads, itertools.islice(file, arguments.documents)))
    with esplan.memory() as engine:
        here = timings(engine, mappings, documents, 1, arguments.repeats)
        few_here = timings(engine, mappings, documents[::10], 1, arguments.repeats)
        many_here = timings(engine, mappings, documents, MODEL_SHARDS, 5)
    with (
        loopback_cluster() as cluster,
        tempfile.TemporaryDirectory() as folder,
        esplan.open(folder, ray=cluster.address) as engine,
    ):
        on_ray, fanned_out = (
            timings(engine, mappings, documents, n, arguments.repeats) for n in (1, SEVERAL)
        )
    costs = list(map(Cost, here, few_here, on_ray, fanned_out, many_here))
    print(f"Measured, on one shard of {len(documents):,} documents\n")
    headings = ["Calls", "In process", "On Ray", "Added a call (r)", "Coordinator's CPU a call (c)", "Bytes"]
    print_table(headings, list(map(measured_row, costs)))
    print(f"A model, not a measurement: {MODEL_SHARDS} shards, {MODEL_DOCUMENTS:,} documents\n")
    headings = ["Calls", "A shard's work", "Ray", "Merge", "Latency", "Most requests a second"]
    print_table(headings, [model_row(cost, len(documents)) for cost in costs])


if __name__ == "__main__":
    main()
