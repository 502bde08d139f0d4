"""Each backend against the executor on random requests, and the time that compiling to SQL takes.

Run it from the project's root: python -m benchmarks.backends [--requests 2000] [--seed 0]
"""

import argparse
import statistics
import sys
import tempfile
import time
from functools import partial

from esplan.backends.sql import Table, to_sql
from esplan.backends.tantivy import TantivyBackend
from esplan.schema.mapping import Mapping
from esplan.testing.backend_kit import ARRAYS, check_backend
from esplan.testing.random_requests import MAPPINGS, Sampler
from tests.backends.databases import SQL_FAMILIES, kit_table, postgres_programs, postgres_server


def time_compiling(dialect, requests, seed):
    """From a request's JSON to its statements. No request is compiled twice."""
    table = Table.assumed("things", Mapping.parse(MAPPINGS), arrays=ARRAYS)
    sampler = Sampler(seed, SQL_FAMILIES)
    micros = []
    for request in [sampler.request() for _ in range(requests)]:
        started = time.process_time()
        to_sql(request, table, dialect)
        micros.append((time.process_time() - started) * 1e6)
    deciles = statistics.quantiles(micros, n=10)
    print(f"compiling for {dialect}: median {deciles[4]:.0f} µs, 90th percentile {deciles[8]:.0f} µs")


def reports(check):
    yield "tantivy", check(TantivyBackend, families=("values", "text"))
    with tempfile.TemporaryDirectory() as folder:
        yield "DuckDB", check(partial(kit_table, f"{folder}/kit.duckdb"), families=SQL_FAMILIES)
    if not postgres_programs():
        sys.exit("PostgreSQL is not installed")
    with postgres_server() as url:
        yield "PostgreSQL", check(partial(kit_table, url), families=SQL_FAMILIES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for dialect in ("duckdb", "postgres"):
        time_compiling(dialect, arguments.requests, arguments.seed)
    failed = False
    for name, report in reports(partial(check_backend, requests=arguments.requests, seed=arguments.seed)):
        print(f"{name}: {report}", flush=True)
        failed |= report.agreed < arguments.requests
    sys.exit(failed)


if __name__ == "__main__":
    main()
