"""The arguments that the commands which run a request have in common."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class OutputFormat(StrEnum):
    text = "text"
    json = "json"


_REQUEST = typer.Argument(metavar="REQUEST", help="A file with one request, or - for standard input.")

RequestPath = Annotated[Path, _REQUEST]
OptionalRequestPath = Annotated[Path | None, _REQUEST]
Docs = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="NDJSON, a JSON array, a _bulk body, an elasticdump file or a response."
    ),
]
MappingPath = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The index's mapping, in any saved form.")
]
Data = Annotated[
    Path | None,
    typer.Option(metavar="DIR", exists=True, file_okay=False, help="A data folder, in place of --docs."),
]
IndexName = Annotated[
    str | None, typer.Option(metavar="NAME", help="The index to search, if there are several.")
]
Shards = Annotated[
    int | None, typer.Option(metavar="N", min=1, max=1024, help="Spread the documents over N shards.")
]
Now = Annotated[str | None, typer.Option(metavar="TIME", help="What `now` means, such as 2025-06-01T12:00Z.")]
Dfs = Annotated[bool, typer.Option("--dfs", help="Search with dfs_query_then_fetch.")]
Format = Annotated[OutputFormat, typer.Option(help="For people or for programs.")]
Html = Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Also write a web page.")]
Response = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Show a response saved from a cluster, and run nothing.")
]
