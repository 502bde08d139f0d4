"""Time scoring functions and scripts in process, beside the query that they wrap.

    python -m benchmarks.scoring DATA [--store FOLDER]

DATA holds text.ndjson, with the fields `body`, `source` and `length`, and text.index.json.
"""

import argparse
import itertools
import json
import random
import re
import statistics
import time
from pathlib import Path

from benchmarks.indexing import bodies
from esplan.engine import bulk
from esplan.engine.node import Engine
from esplan.engine.options import EngineOptions
from esplan.engine.search.api import search
from esplan.engine.writes import Write


def scripted(source: str):
    return lambda query: {"script_score": {"query": query, "script": source}}


def scored(**function):
    return lambda query: {"function_score": {"query": query, **function}}


WORKLOADS = {
    "the query alone": lambda query: query,
    "field_value_factor": scored(field_value_factor={"field": "length", "modifier": "log1p"}),
    "decay and filter": scored(
        functions=[
            {"gauss": {"length": {"origin": 300, "scale": 200}}},
            {"filter": {"term": {"source": "wn"}}, "weight": 2},
        ]
    ),
    "script, bounded": scripted("_score * Math.log(2 + doc['length'].value)"),
    "script, unbounded": scripted("Math.sqrt(_score) * Math.log(2 + doc['length'].value)"),
    "script, branching": scripted("doc['source'].value == 'wn' ? _score : doc['length'].value % 7"),
    "script filter": lambda query: {
        "bool": {"must": query, "filter": {"script": {"script": "doc['length'].value > 300"}}}
    },
}


def sample_queries(path: Path, count: int) -> list[dict]:
    """Two neighbouring words, from each of `count` documents."""
    chance = random.Random(1)
    with path.open("rb") as file:
        texts = [
            re.findall("[a-z]{2,}", json.loads(line)["body"].lower()) for line in itertools.islice(file, 5000)
        ]
    passages = chance.sample([words for words in texts if len(words) > 20], count)
    return [{"match": {"body": " ".join(words[chance.randrange(18) :][:2])}} for words in passages]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--store", type=Path, help="keep the index here, for the next run")
    args = parser.parse_args()
    with Engine(EngineOptions(data=args.store)) as engine:
        if "text" not in engine.indices:
            index = engine.create_index("text", json.loads((args.data / "text.index.json").read_bytes()))
            for body in bodies(args.data / "text.ndjson", 1, None, False):
                bulk.bulk(engine, body, Write("index", "text"))
            index.refresh()
            index.force_merge(1)
        queries, targets = sample_queries(args.data / "text.ndjson", 100), engine.resolve("text")
        for name, wrap in WORKLOADS.items():
            times = []
            for query in queries * 2:
                start = time.thread_time()
                search(engine, targets, {"query": wrap(query), "_source": False})
                times.append(1e6 * (time.thread_time() - start))
            warm = times[len(queries) :]
            print(f"{name:20} median {statistics.median(warm):7.0f} µs, mean {statistics.mean(warm):7.0f} µs")


if __name__ == "__main__":
    main()
