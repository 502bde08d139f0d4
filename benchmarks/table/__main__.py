"""Measure esplan beside its peers, check the answers, and write the tables of docs/performance.md."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path
from urllib.parse import urlsplit

import esplan
from benchmarks.table.doors import ESPLAN, Http
from benchmarks.table.page import rewrite
from benchmarks.table.run import Run
from benchmarks.table.sections import beside_tantivy, clients, features, indexing, opening, scaling, states
from esplan.cli.warmup import start_numba
from esplan.runtime import kernel

# `indexing` comes first, since the others reuse what it loads.
SECTIONS = {
    "indexing": indexing.measure,
    "features": features.measure,
    "tantivy": beside_tantivy.measure,
    "clients": clients.measure,
    "states": states.measure,
    "opening": opening.measure,
    "compiling": opening.measure_compiling,
    "scaling": scaling.measure,
}


def loopback_url(url: str) -> str:
    if urlsplit(url).scheme != "http" or urlsplit(url).hostname not in ("127.0.0.1", "::1", "localhost"):
        raise argparse.ArgumentTypeError(f"{url} is not an http:// address on loopback")
    return url


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.table", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="the folder of text.ndjson and flights.ndjson")
    add("--peer", type=loopback_url, required=True, help="an Elasticsearch or OpenSearch server")
    add("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    add("--write", type=Path, help="the page whose tables are rewritten")
    add("--work", type=Path, help="keep esplan's and tantivy's indices here, for the next run")
    add("--copies", type=int, default=3, help="times that each data set is loaded")
    add("--limit", type=int, help="take only the first so many documents of each data set")
    add("--seed", type=int, default=1)
    add("--requests", type=int, default=200, help="timed requests for each workload and door")
    add("--commands", type=int, default=2, help="those for the command line, each a new process")
    add("--warm", type=float, default=2.5, help="seconds for which the peer is warmed on each workload")
    add("--seconds", type=float, default=5, help="the length of a measurement with several clients")
    add("--peer-restart", type=float, help="seconds from starting the peer to its first answer")
    return parser.parse_args()


def conditions(run: Run) -> str:
    version = run.peer.call("GET /")["version"]
    return (
        f"Measured on {date.today()} with seed {run.options.seed}: esplan {esplan.__version__}, "
        f"`ESPLAN_JIT={kernel.MODE}`, Python {platform.python_version()}, "
        f"{os.cpu_count()} {platform.machine()} cores. "
        f"The peer is {version.get('distribution', 'elasticsearch')} {version['number']}."
    )


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory() as scratch, Http(options.peer) as peer:
        options.work = options.work or Path(scratch)
        run = Run(options, peer)
        if kernel.MODE != "never":
            subprocess.run([*ESPLAN, "warmup"], check=True)
            start_numba()
        for name in filter(options.sections.__contains__, SECTIONS):
            print(f"\n## {name}", flush=True)
            started = time.monotonic()
            content = "\n\n".join(map(str, [*SECTIONS[name](run), conditions(run)]))
            print(f"\n{content}\n\n{name} took {time.monotonic() - started:.0f} s", flush=True)
            if options.write:
                rewrite(options.write, name, content)
    return 1 if run.differences else 0


if __name__ == "__main__":
    sys.exit(main())
