"""`esplan sql`."""

import json
from enum import StrEnum
from typing import Annotated

import typer

from esplan.cli import options
from esplan.cli.failing import COMMAND_AT_FAULT, fail
from esplan.cli.request_files import RequestFile
from esplan.cli.running import diagnosed, project_rules, with_parameters
from esplan.cli.setups import Setup, supporting_files
from esplan.runtime.errors import EsplanError


class Dialect(StrEnum):
    duckdb = "duckdb"
    postgres = "postgres"


def command(
    request: options.RequestPath,
    table: Annotated[str, typer.Option(metavar="NAME", help="The table, with any schema before it.")],
    mapping: options.MappingPath = None,
    dialect: Annotated[Dialect, typer.Option(help="The database.")] = Dialect.duckdb,
    array: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD", help="A field whose column is an array. Repeat it for more."),
    ] = None,
    id: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Unique values, for `ids` and to break ties.")
    ] = None,
    index: options.IndexName = None,
    now: options.Now = None,
) -> None:
    """Print a request as SQL: a statement for the hits, and one for each aggregation with buckets."""
    try:
        from esplan.backends.sql import Table, to_sql
    except ModuleNotFoundError as error:
        fail(
            EsplanError(f"[{error.name}] is not installed", help="pip install 'esplan[sql]'"),
            COMMAND_AT_FAULT,
        )

    file, setup = RequestFile.read(request), Setup(mapping=mapping, now=now)
    asked = file.only_request()
    with supporting_files():
        if (mappings := setup.mappings(file.mappings)) is None:
            raise typer.BadParameter("give --mapping FILE")
        fields = mappings.mapping(index or asked.index)
    try:
        target = Table.assumed(table, fields, arrays=array or (), id=id)
    except EsplanError as error:
        fail(error, COMMAND_AT_FAULT)
    with diagnosed(asked, fields, project_rules()):
        body = with_parameters(asked)[0] if asked.parameters else asked.body
        statements = to_sql(body, target, dialect.value, inline=True, clock=setup.clock())
    for purpose, sql, _ in statements:
        # Escaped, since a line break in an aggregation's name would end the comment.
        print(f"-- {json.dumps(purpose)[1:-1]}\n{sql};" if len(statements) > 1 else f"{sql};")
