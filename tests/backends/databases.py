"""Real databases for the tests and the benchmark, and tables of the kit's documents in them."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import duckdb
import psycopg

from esplan.backends.sql import connect

# The collations order and compare unlike bytes.
COLUMNS = {
    "_id": {"duckdb": "TEXT", "postgres": "text"},
    "kind": {"duckdb": "TEXT COLLATE NOCASE", "postgres": "text COLLATE any_case"},
    "tags": {"duckdb": "TEXT[]", "postgres": 'varchar(40)[] COLLATE "en-x-icu"'},
    "count": {"duckdb": "BIGINT", "postgres": "bigint"},
    "sizes": {"duckdb": "INT[]", "postgres": "int[]"},
    "price": {"duckdb": "DECIMAL(9, 2)", "postgres": "numeric"},
    "rating": {"duckdb": "FLOAT", "postgres": "real"},
    "open": {"duckdb": "BOOLEAN", "postgres": "boolean"},
    "made": {"duckdb": "TIMESTAMP", "postgres": "timestamptz"},
    "visits": {"duckdb": "TIMESTAMPTZ[]", "postgres": "timestamp[]"},
    "title": {"duckdb": "TEXT", "postgres": "text"},
    "body": {"duckdb": "TEXT", "postgres": "text"},
}
SQL_FAMILIES = ("values", "patterns", "sort", "aggregations")
_ANY_CASE = "CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"


def postgres_programs():
    """The folder of PostgreSQL's programs, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


@contextmanager
def postgres_server():
    """The URL of a new server, which listens only on a socket in a temporary folder."""
    programs, user = (
        postgres_programs(),
        "nobody" if os.geteuid() == 0 else None,
    )  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=esplan", "--encoding=UTF8", "--locale=C")
        settings = f"-k {folder} -c listen_addresses= -c fsync=off -c timezone=Asia/Tokyo"
        run("pg_ctl", "start", "--wait", "--log", f"{folder}/log", "-o", settings)
        try:
            url = f"postgresql:///postgres?user=esplan&host={quote(folder, safe='')}"
            execute(url, _ANY_CASE)
            yield url
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")


def dialect_of(url):
    return "postgres" if url.startswith("postgresql:") else "duckdb"


def execute(url, *statements):
    """The rows of the last. A statement is its text, or that with its parameters."""
    is_postgres = dialect_of(url) == "postgres"
    with psycopg.connect(url, cursor_factory=psycopg.RawCursor) if is_postgres else duckdb.connect(url) as db:
        for statement in statements:
            result = db.execute(*([statement] if isinstance(statement, str) else statement))
        return result.fetchall() if result.description else None


def table_url(url, table, options=""):
    return f"{url}{'&' if '?' in url else '?'}table={quote(table)}{options}"


def kit_table(url, mapping, documents, name="things"):
    """The rows go in backwards, so that nothing can lean on their order."""
    names = list(COLUMNS)
    columns = ", ".join(f"{column} {types[dialect_of(url)]}" for column, types in COLUMNS.items())
    insert = f"INSERT INTO {name} VALUES ({', '.join(f'${n + 1}' for n in range(len(names)))})"
    rows = [(insert, [id, *map(source.get, names[1:])]) for id, source in reversed(documents.items())]
    execute(url, f"DROP TABLE IF EXISTS {name}", f"CREATE TABLE {name} ({columns})", *rows)
    return connect(table_url(url, name), mapping)
