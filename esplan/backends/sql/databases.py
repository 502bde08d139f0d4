"""Read-only connections to DuckDB and PostgreSQL."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Protocol, TypeAlias

from esplan.backends.sql.dialects import quoted
from esplan.backends.sql.tables import Column, described
from esplan.runtime.errors import EsplanError

Run: TypeAlias = Callable[[str, Sequence[Any]], list[Any]]

_POSTGRES_COLUMNS = """
SELECT a.attname,
       CASE WHEN e.typcategory IN ('E', 'S') THEN 'text' ELSE format_type(e.oid, NULL) END
       || CASE WHEN t.typcategory = 'A' THEN '[]' ELSE '' END,
       COALESCE(c.collisdeterministic, TRUE)
FROM pg_attribute a
JOIN pg_type t ON t.oid = a.atttypid
JOIN pg_type e
  ON e.oid = CASE WHEN t.typtype = 'd' THEN t.typbasetype
                  WHEN t.typcategory = 'A' THEN t.typelem ELSE t.oid END
LEFT JOIN pg_collation c ON c.oid = a.attcollation
WHERE a.attrelid = CAST($1 AS regclass) AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
"""


class Database(Protocol):
    dialect: str
    row_address: Column
    """What tells rows apart in a table without an id."""

    def snapshot(self) -> AbstractContextManager[Run]:
        """Runs statements that all see the same rows, and that cannot write."""

    def columns(self, table: str) -> list[Column]:
        """`table` is quoted."""

    def close(self) -> None: ...


class DuckDb:
    dialect = "duckdb"
    row_address = Column(("rowid",), "BIGINT")

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    @classmethod
    def of_file(cls, path: Path) -> DuckDb:
        import duckdb

        with _translating(duckdb):
            return cls(duckdb.connect(path, read_only=True))

    @classmethod
    def of_parquet(cls, path: Path, view: str) -> DuckDb:
        import duckdb

        with _translating(duckdb):
            connection = duckdb.connect()
            has_id = "_id" in connection.read_parquet(str(path)).columns
            rows = connection.read_parquet(str(path), file_row_number=not has_id)
            numbered = "*" if has_id else "* EXCLUDE (file_row_number), file_row_number AS rowid"
            connection.execute(f"CREATE VIEW {quoted(view, 'duckdb')} AS {rows.select(numbered).sql_query()}")
        return cls(connection)

    @contextmanager
    def snapshot(self) -> Iterator[Run]:
        import duckdb

        with _translating(duckdb), self._connection.cursor() as cursor:
            cursor.execute("BEGIN TRANSACTION READ ONLY")
            yield lambda sql, parameters: cursor.execute(sql, parameters).fetchall()

    def columns(self, table: str) -> list[Column]:
        with self.snapshot() as run:
            listed = run(f"DESCRIBE SELECT * FROM {table}", ())
        return [column for name, type, *_ in listed for column in described(name, type, self.dialect)]

    def close(self) -> None:
        self._connection.close()


class Postgres:
    dialect = "postgres"
    row_address = Column(("ctid",), equal_as_bytes=True)

    def __init__(self, url: str) -> None:
        self._url = url
        self._idle: SimpleQueue[Any] = SimpleQueue()

    @contextmanager
    def snapshot(self) -> Iterator[Run]:
        import psycopg

        with _translating(psycopg):
            connection = self._take()
            try:
                with connection.transaction(), psycopg.RawCursor(connection) as cursor:
                    yield lambda sql, parameters: cursor.execute(sql, parameters).fetchall()
            finally:
                if not connection.closed:
                    self._idle.put(connection)

    def _take(self) -> Any:
        import psycopg

        try:
            return self._idle.get_nowait()
        except Empty:
            connection = psycopg.connect(
                self._url, autocommit=True, client_encoding="utf8", prepare_threshold=None
            )
            connection.execute("SET jit = off")  # It would compile a long statement for seconds.
            connection.read_only, connection.isolation_level = True, psycopg.IsolationLevel.REPEATABLE_READ
            return connection

    def columns(self, table: str) -> list[Column]:
        with self.snapshot() as run:
            listed = run(_POSTGRES_COLUMNS, [table])
        return [
            column
            for name, type, exact in listed
            for column in described(name, type, self.dialect, equal_as_bytes=exact)
        ]

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()


@contextmanager
def _translating(driver: Any) -> Iterator[None]:
    try:
        yield
    except driver.Error as error:
        status = 503 if isinstance(error, driver.OperationalError) else 400
        first_line = str(error).partition("\n")[0]
        raise EsplanError(f"the database answered: {first_line}", "backend_exception", status) from None
