"""Kill a writing process at random moments, and verify that nothing it acknowledged is lost.

    python -m benchmarks.crash --kills 200 --seed 1

The writer announces each bulk before it sends it, and again when the reply has come. Between bulks it
refreshes, flushes and merges, so the kills fall into all of these.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from esplan.engine import bulk, reads
from esplan.engine.check import check_data
from esplan.engine.node import Engine
from esplan.engine.options import EngineOptions
from esplan.engine.writes import Write
from esplan.runtime.json import plain

INDEX = "notes"
IDS = [str(number) for number in range(300)]
ACKNOWLEDGED = "acknowledged"

State = dict[str, dict[str, object] | None]  # Each id's document, or None once it is deleted.


def write_until_killed(data: Path, seed: int) -> None:
    rng = random.Random(seed)
    engine = Engine(EngineOptions(data=data))
    index = engine.indices[INDEX]
    while True:
        changes: State = {id: _document(rng) for id in rng.sample(IDS, rng.randint(1, 40))}
        print(json.dumps(changes), flush=True)
        writes = [Write("index" if document else "delete", INDEX, id) for id, document in changes.items()]
        bodies = [json.dumps(document).encode() if document else None for document in changes.values()]
        assert not bulk.execute(engine, writes, bodies)["errors"]
        print(ACKNOWLEDGED, flush=True)
        chores = [lambda: None, index.refresh, index.flush, lambda: index.force_merge(1)]
        rng.choices(chores, weights=[10, 10, 2, 1])[0]()


def _document(rng: random.Random) -> dict[str, object] | None:
    if rng.random() < 0.2:
        return None
    words = rng.choices(IDS, k=rng.randint(1, 30))
    return {"text": " ".join(words), f"field_{rng.randrange(20)}": rng.getrandbits(40)}


def run_and_kill(data: Path, rng: random.Random, longest: float) -> list[str]:
    """The whole lines that the writer printed."""
    command = [
        sys.executable,
        "-m",
        "benchmarks.crash",
        "--write",
        str(data),
        "--seed",
        str(rng.getrandbits(32)),
    ]
    root, environment = Path(__file__).parent.parent, os.environ | {"ESPLAN_JIT": "never"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=root, env=environment) as writer:
        assert writer.stdout
        printed = writer.stdout.readline() + writer.stdout.readline()
        threading.Timer(rng.uniform(0, longest), writer.kill).start()
        printed += writer.stdout.read()
    assert writer.returncode != 1, "the writer failed by itself"
    return printed.split("\n")[:-1]


def verify(data: Path, state: State, lines: list[str]) -> None:
    """Bring `state` up to date. A write that was sent but not acknowledged may be there or not."""
    unsure: State = {}
    for line in lines:
        if line == ACKNOWLEDGED:
            state |= unsure
        unsure = {} if line == ACKNOWLEDGED else json.loads(line)
    assert not [fault.reason for report in check_data(data) for fault in report.faults]
    with Engine(EngineOptions(data=data)) as engine:
        for document in plain(reads.mget(engine, {"ids": IDS}, INDEX))["docs"]:
            id, found = document["_id"], document.get("_source")
            assert found in (state.get(id), unsure.get(id, state.get(id))), f"[{id}] is {found}"
            state[id] = found
        leaves = [leaf for shard in engine.indices[INDEX].shards for leaf in shard.snapshot().leaves]
        assert sum(leaf.visible_count for leaf in leaves) == sum(map(bool, state.values()))


def survive(data: Path, kills: int, seed: int, longest: float = 1) -> int:
    """Returns how many bulks were acknowledged."""
    rng, acknowledged = random.Random(seed), 0
    state: State = {}
    with Engine(EngineOptions(data=data)) as engine:
        engine.create_index(INDEX, {"settings": {"number_of_shards": 2, "refresh_interval": "20ms"}})
    for _ in range(kills):
        lines = run_and_kill(data, rng, longest)
        verify(data, state, lines)
        acknowledged += lines.count(ACKNOWLEDGED)
    return acknowledged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--longest", type=float, default=1, help="the most seconds that a writer lives")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.write:
        write_until_killed(args.write, args.seed)
    with tempfile.TemporaryDirectory() as folder:
        acknowledged = survive(Path(folder), args.kills, args.seed, args.longest)
    print(f"{args.kills} kills, {acknowledged} bulks acknowledged, nothing lost")


if __name__ == "__main__":
    main()
