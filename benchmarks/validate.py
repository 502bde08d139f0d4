"""How long `esplan validate` takes from a cold start, for one request file and for many.

python benchmarks/validate.py [--files 1000]
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

WORDS = ("shard", "routing", "score", "vector", "cache", "merge", "segment", "query")
FIELDS = {"title": {"type": "text"}, "tags": {"type": "keyword"}, "published": {"type": "date"}}


def some_request(rng: random.Random) -> dict[str, Any]:
    must = {"match": {"title": " ".join(rng.sample(WORDS, 3))}}
    filters = [
        {"terms": {"tags": rng.sample(WORDS, 2)}},
        {"range": {"published": {"gte": f"now-{rng.randint(1, 999)}d/d"}}},
    ]
    return {
        "query": {"bool": {"must": must, "filter": filters}},
        "sort": ["_score", {"published": "desc"}],
        "aggs": {"tags": {"terms": {"field": "tags"}}},
    }


def best_seconds(target: Path, mapping: Path) -> float:
    command = [sys.executable, "-m", "esplan", "validate", str(target), "--mapping", str(mapping)]
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    count, rng = parser.parse_args().files, random.Random(1)
    with tempfile.TemporaryDirectory() as scratch:
        mapping, folder = Path(scratch, "mapping.json"), Path(scratch, "requests")
        mapping.write_text(json.dumps({"properties": FIELDS}))
        folder.mkdir()
        for number in range(count):
            (folder / f"{number}.json").write_text(json.dumps(some_request(rng), indent=2))
        print(f"1 file: {best_seconds(folder / '0.json', mapping):.2f} s")
        print(f"{count} files: {best_seconds(folder, mapping):.2f} s")


if __name__ == "__main__":
    main()
