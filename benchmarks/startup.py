"""How soon esplan starts: `validate`, and a test file. It exits with 1 if a limit is passed.

    python benchmarks/startup.py [--venv FOLDER]

The last commit is installed into a new virtual environment, unless one is named. Each run has an empty cache
folder and is outside the clone. The first run counts, as in CI, and the best of five stands beside it.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
RUNS, FILES, FURTHER_TESTS = 5, 1000, 50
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


def source_of_tests(tests: int) -> str:
    return f"""
import pytest
from elasticsearch.helpers import bulk

WORDS = {WORDS}

@pytest.mark.parametrize("turn", range({tests}))
def test_search(esplan_client, turn):
    esplan_client.indices.create(index="books", mappings={{"properties": {FIELDS}}})
    titles = [f"{{WORDS[n % 8]}} and {{WORDS[n % 7]}} {{n}}" for n in range(200)]
    books = [dict(title=title, tags=WORDS[n % 3], published="2999-01-01") for n, title in enumerate(titles)]
    bulk(esplan_client, books, index="books", refresh=True)
    response = esplan_client.search(index="books", **{some_request(random.Random(1))})
    assert len(response["hits"]["hits"]) == 10
"""


class Timing(NamedTuple):
    first: float
    best: float
    best_cpu: float


def run(command: list[str | Path], folder: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("ESPLAN", "PYTHON"))
    }
    with tempfile.TemporaryDirectory() as caches:
        environment = inherited | {"XDG_CACHE_HOME": caches} | variables
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done


def measure(command: list[str | Path], folder: Path) -> Timing:
    walls, cpus = [], []
    for _ in range(RUNS):
        wall, cpu = time.perf_counter(), children_cpu()
        run(command, folder)
        walls.append(time.perf_counter() - wall)
        cpus.append(children_cpu() - cpu)
    if " numba\n" in run(command, folder, PYTHONPROFILEIMPORTTIME="1").stderr:
        sys.exit(f"numba was imported by {command}")
    return Timing(walls[0], min(walls), min(cpus))


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def write_project(folder: Path) -> None:
    rng = random.Random(1)
    (folder / "mapping.json").write_text(json.dumps({"properties": FIELDS}))
    (folder / "requests").mkdir()
    for number in range(FILES):
        (folder / "requests" / f"{number}.json").write_text(json.dumps(some_request(rng), indent=2))
    (folder / "test_one.py").write_text(source_of_tests(1))
    (folder / "test_many.py").write_text(source_of_tests(1 + FURTHER_TESTS))


def timings(programs: Path, folder: Path) -> dict[str, tuple[Timing, float]]:
    """Each with its limit."""
    validate: list[str | Path] = [programs / "esplan", "validate", "--mapping", "mapping.json"]
    pytest: list[str | Path] = [programs / "pytest", "--quiet", "--capture=no"]
    one_file = measure([*validate, "requests/0.json"], folder)
    one_test = measure([*pytest, "test_one.py"], folder)
    many = measure([*pytest, "test_many.py"], folder)
    further = (many.best - one_test.best) / FURTHER_TESTS
    cpu = (many.best_cpu - one_test.best_cpu) / FURTHER_TESTS
    return {
        "validate one file": (one_file, 0.7),
        f"validate {FILES:,} files": (measure([*validate, "requests"], folder), 2.0),
        "pytest: index 200 documents and search": (one_test, 2.0),
        "each further such test": (Timing(further, further, cpu), 0.05),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--venv", type=Path, help="one that already has esplan[testing]")
    environment = parser.parse_args().venv
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as project:
        if not environment:
            venv.create(environment := Path(scratch), with_pip=True)
            requirement = f"esplan[testing] @ git+file://localhost{ROOT.as_posix()}"
            subprocess.run([environment / "bin" / "pip", "install", "--quiet", requirement], check=True)
        write_project(Path(project))
        results = timings(environment.absolute() / "bin", Path(project))
    print(f"{'seconds':40} {'first':>7} {'best':>7} {'its CPU':>7} {'limit':>7}")
    for name, (timing, limit) in results.items():
        print(f"{name:40}", *(f"{seconds:7.3f}" for seconds in (*timing, limit)))
    sys.exit(any(timing.first > limit for timing, limit in results.values()))


if __name__ == "__main__":
    main()
