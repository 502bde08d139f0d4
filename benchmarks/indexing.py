"""Time `_bulk` with a durable log, in process, and measure the merged index and the memory that it took.

    python -m benchmarks.indexing DATA NAME [--copies 3]

DATA holds NAME.ndjson, a document a line, and NAME.index.json, the body that creates the index.
"""

import argparse
import itertools
import json
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from esplan.engine import bulk
from esplan.engine.node import Engine
from esplan.engine.options import EngineOptions
from esplan.engine.writes import Write
from esplan.runtime.json import dumps

BULK_SIZE = 5_000


def bodies(path: Path, copies: int, limit: int | None, with_ids: bool) -> Iterator[bytes]:
    numbers = itertools.count()
    for _ in range(copies):
        with path.open("rb") as file:
            lines = itertools.islice(file, limit)
            while documents := list(itertools.islice(lines, BULK_SIZE)):
                if with_ids:
                    yield b"".join(b'{"index":{"_id":"%d"}}\n%b' % (next(numbers), d) for d in documents)
                else:
                    yield b'{"index":{}}\n'.join([b"", *documents])


@contextmanager
def timed(label: str) -> Iterator[list[int]]:
    """Prints the time, and a rate for the counts of documents that are put in the list."""
    counts: list[int] = []
    starts = time.perf_counter(), time.process_time(), time.thread_time()
    yield counts
    ends = time.perf_counter(), time.process_time(), time.thread_time()
    wall, cpu, own = (end - start for start, end in zip(starts, ends, strict=True))
    rate = f", {sum(counts) / wall:,.0f} documents a second" if counts else ""
    print(f"{label}: {wall:.2f} s ({cpu:.2f} s of CPU, {own:.2f} s of it on the caller's thread){rate}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("name")
    parser.add_argument("--copies", type=int, default=3, help="times that the documents are loaded")
    parser.add_argument("--limit", type=int, help="take only the first so many documents")
    parser.add_argument("--ids", action="store_true", help="give ids, so that each write looks one up")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with Engine(EngineOptions(data=Path(folder))) as engine:
            index = engine.create_index(
                "test", json.loads((args.data / f"{args.name}.index.json").read_bytes())
            )
            with timed("until searchable") as counts:
                for body in bodies(args.data / f"{args.name}.ndjson", args.copies, args.limit, args.ids):
                    response = bulk.bulk(engine, body, Write("index", "test"))
                    assert not response["errors"] and dumps(response)
                    counts.append(len(response["items"]))
                index.refresh()
            with timed("merge to one segment"):
                index.force_merge(1)
        with timed("open"):
            Engine(EngineOptions(data=Path(folder))).close()
        size = sum(path.stat().st_size for path in Path(folder).rglob("*"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"on disk: {size / 1e6:.1f} MB; peak resident memory, with mapped files: {peak / 1e3:.0f} MB")


if __name__ == "__main__":
    main()
