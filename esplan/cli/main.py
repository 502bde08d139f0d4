"""The `esplan` command. Each subcommand is the function `command` in the module of its name."""

import gc
import importlib
import importlib.util
import io
import logging
import sys
from typing import Annotated

import typer

from esplan import __version__
from esplan.cli.failing import COMMAND_AT_FAULT, INTERRUPTED, REQUEST_AT_FAULT, fail
from esplan.cli.reporting import print_reports
from esplan.cli.sources import FileFault
from esplan.runtime.errors import EsplanError

COMMANDS = (
    "validate",
    "plan",
    "search",
    "explain",
    "profile",
    "analyze",
    "sql",
    "recall",
    "serve",
    "check",
    "warmup",
)
_ALLOCATIONS_PER_COLLECTION = 100_000  # Imports and bulks make many objects, and little garbage.


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # On Windows, a pipe's default cannot hold most text.
    logging.basicConfig(format="esplan: %(message)s")
    logging.getLogger("esplan").setLevel(logging.INFO)
    try:
        build_app(sys.argv[1:])(prog_name="esplan")
    except EsplanError as error:
        fail(error, REQUEST_AT_FAULT)
    except FileFault as fault:
        print_reports(fault.reports, err=True)
        sys.exit(REQUEST_AT_FAULT)
    except OSError as error:
        fail(
            EsplanError(f"{error.filename}: {error.strerror}" if error.filename else str(error)),
            COMMAND_AT_FAULT,
        )
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # This spares the collections at exit.


def build_app(arguments: list[str]) -> typer.Typer:
    """Only the command that the arguments name is imported, or all of them if they name none."""
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_options)
    for name in [name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS:
        if importlib.util.find_spec(f"esplan.cli.{name}"):
            app.command(name)(importlib.import_module(f"esplan.cli.{name}").command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print("esplan", __version__)
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Check, explain and run Elasticsearch queries, with no cluster."""
