"""A table as a backend, and a request as statements."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl

import numpy as np

from esplan.backends.base import Found, Hit, require_supported
from esplan.backends.compiling import compiled, context_without_data
from esplan.backends.sql import terms  # noqa: F401  It registers itself with `plan`.
from esplan.backends.sql.aggregations import Planned, plan
from esplan.backends.sql.databases import Database, DuckDb, Postgres, Run
from esplan.backends.sql.dialects import Statement, Writer, quoted
from esplan.backends.sql.fields import ROW
from esplan.backends.sql.groupings import Grouping
from esplan.backends.sql.hits import Matches
from esplan.backends.sql.queries import Target, condition
from esplan.backends.sql.sources import Sources
from esplan.backends.sql.tables import ID_COLUMNS, Column, Table
from esplan.executor.aggregations import Partial
from esplan.planner.aggregations import pipelines
from esplan.planner.aggregations.tree import AggregationsPlan, Pipeline
from esplan.planner.form import CompiledForm
from esplan.planner.sort import ByField, ByScore
from esplan.runtime.clock import Clock
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.mapping import Mapping

MAX_GROUPS = 1_000_000  # That one statement may return.

_PIPELINES = [
    each for each in vars(pipelines).values() if isinstance(each, type) and issubclass(each, Pipeline)
]
SUPPORTS: frozenset[type | str] = frozenset(
    (*condition.registry, *plan.registry, *_PIPELINES, ByField, ByScore)
) | {"post_filter", "search_after", "min_score", "track_scores"}


class _Translation:
    def __init__(self, form: CompiledForm, target: Target) -> None:
        self.matches = Matches(form, target)
        root = Grouping(target, "", (self.matches.selected,))
        self.aggregations: list[Planned] = (
            [plan(node, root) for node in form.aggregations.subs] if form.aggregations else []
        )
        self.groupings = [root, *root.family] if root.measures else root.family


def to_sql(
    request: Json, table: Table, dialect: str, *, inline: bool = False, clock: Clock | None = None
) -> list[Statement]:
    """The statement for the hits, and those for the aggregations. With neither, the one that counts."""
    with compiled(context_without_data(request, table.mapping, table.name[-1], clock)) as form:
        require_supported(form, SUPPORTS)
        translation = _Translation(form, Target(Writer(dialect, inline=inline), table))
        statements = [translation.matches.page([f"{ROW}.*"])] if form.size else []
        statements += [grouping.statement() for grouping in translation.groupings]
        return statements or [translation.matches.count(exact=True)]


class SqlBackend:
    """Safe to use from several threads. Without a `mapping`, one is read from the table's columns."""

    supports = SUPPORTS

    def __init__(
        self, database: Database, table: str, mapping: Mapping | None = None, id: str | None = None
    ) -> None:
        name = tuple(table.split("."))
        columns = database.columns(".".join(quoted(part, database.dialect) for part in name))
        id_column = _id_column(columns, id) or database.row_address
        self.table = Table.of(
            name, [each for each in columns if each != database.row_address], mapping, id_column
        )
        self.name, self.mapping, self._database = name[-1].lower(), self.table.mapping, database
        self._sources = Sources(self.table, Writer(database.dialect))
        self._require_ids()

    def _require_ids(self) -> None:
        target = Target(Writer(self._database.dialect), self.table)
        try:
            with self._database.snapshot() as run:
                run(f"SELECT {target.id()} FROM {target.rows} LIMIT 0", ())
        except EsplanError as error:
            reason = f"the rows of [{self.name}] have nothing to serve as their ids"
            raise EsplanError(
                reason, help="name a column of unique values as the `id`", caused_by=error
            ) from None

    def run(self, form: CompiledForm) -> Found:
        target = Target(Writer(self._database.dialect), self.table)
        translation = _Translation(form, target)
        matches = translation.matches
        page = matches.page([target.id(), *self._sources.selected]) if form.size else None
        with self._database.snapshot() as run:
            hits = [self._hit(row, form) for row in run(*page[1:])] if page else []
            total = run(*matches.count()[1:])[0][0] if form.count_up_to >= 0 else 0
            best = hits[0].score if hits else None
            best_is_elsewhere = form.track_scores if form.sort else form.start
            if page and best_is_elsewhere:
                best = run(*matches.best_score()[1:])[0][0]
                best = best and np.float32(best)
            for grouping in translation.groupings:
                _fill(grouping, run)
        if not form.aggregations:
            return Found(total, hits, best)
        reduced = AggregationsPlan(
            tuple(each.node for each in translation.aggregations), form.aggregations.pipelines
        )
        return Found(
            total, hits, best, Partial(reduced, [each.collect([()]) for each in translation.aggregations])
        )

    def _hit(self, row: Sequence[Any], form: CompiledForm) -> Hit:
        end = 1 + len(self._sources.selected)
        keys = [int(key) if isinstance(key, Decimal) else key for key in row[end : end + len(form.sort)]]
        score = np.float32(row[-1]) if form.needs_scores else None
        return Hit(row[0], self._sources.of(row[1:end]), score, keys)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _id_column(columns: Sequence[Column], id: str | None) -> Column | None:
    by_path = {column.path: column for column in columns}
    if id is not None and (id,) not in by_path:
        raise EsplanError(f"the table has no column [{id}] to take ids from")
    return next((by_path[name,] for name in ([id] if id else ID_COLUMNS) if (name,) in by_path), None)


def _fill(grouping: Grouping, run: Run) -> None:
    purpose, sql, parameters = grouping.statement()
    rows = run(f"SELECT * FROM ({sql}) AS _capped LIMIT {MAX_GROUPS + 1}", parameters)
    keys = len(grouping.keys)
    if len(rows) > MAX_GROUPS:
        help = "narrow the query, use a wider interval, or page with `composite`"
        reason = f"{purpose} has more than [{MAX_GROUPS}] groups"
        raise EsplanError(reason, "too_many_buckets_exception", code="too-many-buckets", help=help)
    grouping.rows = {tuple(row[:keys]): row[keys:] for row in rows}


def connect(url: str, mapping: Mapping | None = None) -> SqlBackend:
    """`shop.duckdb?table=books`, `books.parquet` or `postgresql://host/shop?table=books`.

    `id=COLUMN` names the column of the hits' ids.
    """
    place, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    table, id = options.pop("table", None), options.pop("id", None)
    database: Database
    if place.startswith(("postgresql://", "postgres://")):
        kept = [pair for pair in query.split("&") if pair.partition("=")[0] in options]
        database = Postgres(f"{place}?{'&'.join(kept)}")
    elif options:
        raise EsplanError(f"a file takes the options [table] and [id], but not [{next(iter(options))}]")
    elif (path := _existing(place)).suffix.lower() in (".parquet", ".pq"):
        database = DuckDb.of_parquet(path, table := (table or path.stem).replace(".", "_"))
    else:
        database = DuckDb.of_file(path)
    try:
        return SqlBackend(database, table or _only_table(database), mapping, id)
    except EsplanError:
        database.close()
        raise


def _existing(place: str) -> Path:
    path = Path(place.removeprefix("duckdb://").removeprefix("parquet://").removeprefix("file://"))
    if not path.is_file():
        help = "a backend is a DuckDB file, a Parquet file, or postgresql://HOST/DATABASE?table=NAME"
        raise EsplanError(f"there is no file [{path.name}]", help=help)
    return path.absolute()


def _only_table(database: Database) -> str:
    with database.snapshot() as run:
        sql = "SELECT table_name FROM information_schema.tables WHERE table_schema = current_schema()"
        names: list[str] = sorted(name for (name,) in run(sql, ()))
    if len(names) != 1:
        raise EsplanError(
            f"the database has the tables [{', '.join(names)}]", help="add ?table=NAME to its URL"
        )
    return names[0]
