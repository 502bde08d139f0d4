"""What the commands do around a request: find its indices, and point at its faults and its warnings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import typer

from esplan.cli.mapping_files import MappingFile
from esplan.cli.project_options import read_project_options
from esplan.cli.reporting import print_reports
from esplan.cli.request_files import Request, RequestFile
from esplan.cli.sources import STDIN, FileFault, Source
from esplan.grammar.diagnostics import Diagnostic, diagnose
from esplan.grammar.faults import did_you_mean, each_fault
from esplan.planner.lint import select_rules
from esplan.planner.validation import validate
from esplan.runtime.clock import Clock
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json, dumps
from esplan.schema.mapping import Mapping

if TYPE_CHECKING:
    from esplan.engine.insight.inquiry import Inquiry
    from esplan.engine.node import Engine
    from esplan.engine.search.options import SearchOptions
    from esplan.engine.targets import Target

DEFAULT_INDEX = "docs"
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9._-]*")


class Setup(NamedTuple):
    """The options that say what to search, and how."""

    docs: Path | None = None
    mapping: Path | None = None
    data: Path | None = None
    index: str | None = None
    shards: int | None = None
    now: str | None = None
    dfs: bool = False

    def clock(self) -> Clock:
        """It stands still, so that every run of the request sees the same `now`."""
        if self.now is None:
            return Clock(Clock().millis())
        from esplan.schema.dates.formats import date_format
        from esplan.schema.dates.math import resolve

        try:
            return Clock(resolve(self.now, date_format(), now=Clock().millis()) // 1_000_000)
        except EsplanError:
            raise typer.BadParameter("write a time such as 2025-06-01T12:00Z", param_hint="--now") from None

    def mappings(self, file: RequestFile) -> MappingFile | None:
        """`--mapping`, or else what the request's own file creates, or else the project's."""
        if not self.mapping and file.mappings.definitions:
            return file.mappings
        path = self.mapping or read_project_options(Path.cwd()).mapping
        return MappingFile.read(path) if path else None


@contextmanager
def inquiry_into(path: Path, setup: Setup) -> Iterator[Inquiry]:
    """Warnings are printed once the block is done, and a fault of the request raises `FileFault`."""
    _check(path, setup)
    file = RequestFile.read(path)
    request = file.only_request()

    from esplan.engine.insight.inquiry import DFS, Inquiry
    from esplan.engine.insight.shard_idf import check_shard_idf
    from esplan.engine.node import Engine
    from esplan.engine.options import EngineOptions

    with Engine(EngineOptions(setup.data, setup.clock(), deterministic=True)) as engine:
        targets = (
            _loaded(engine, file, setup) if setup.docs else _stored(engine, setup.index or request.index)
        )
        with diagnosed(request, targets[0].index.mapping) as warnings:
            body, options = with_parameters(request)
            inquiry = Inquiry(
                engine, targets, body, options._replace(search_type=DFS) if setup.dfs else options
            )
            yield inquiry
            warnings += check_shard_idf(inquiry)


@contextmanager
def diagnosed(request: Request, mapping: Mapping) -> Iterator[list[Diagnostic]]:
    """Running stops at a request's first fault, so `validate` is asked for the others."""
    project = read_project_options(Path.cwd())
    found = validate(request.body, mapping, select_rules(project.select, project.ignore))
    warnings = [each for each in found if each.severity == "warning"]
    try:
        yield warnings
    except EsplanError as error:
        if error.code == "unknown-id":
            raise typer.BadParameter(error.reason) from None
        errors = [each for each in found if each.severity == "error"] or _as_errors(error)
        raise FileFault(
            sorted(map(request.report, errors + warnings), key=lambda report: report.span)
        ) from None
    print_reports(sorted(map(request.report, warnings), key=lambda report: report.span), err=True)


def with_parameters(request: Request) -> tuple[Json, SearchOptions]:
    """The body and the options, after the URL parameters of the request's line."""
    from esplan.rest import folding, messages, search_options

    known = f"{folding.BODY_PARAMS} {search_options.SEARCH_OPTIONS} pretty human error_trace".split()
    for name in request.parameters.keys() - known:
        raise EsplanError(
            f"this command does not take the parameter [{name}]", help=did_you_mean(name, known)
        )
    call = messages.Request(None, "GET", request.parameters, {}, b"")  # type: ignore[arg-type]
    body = (
        folding.search_body(replace(call, body=dumps(request.body))) if request.parameters else request.body
    )
    return body, search_options.search_options(call)


def _as_errors(error: EsplanError) -> list[Diagnostic]:
    """What `validate` leaves unchecked cannot be run."""
    cause = error.caused_by if error.caused_by and error.type == "search_phase_execution_exception" else error
    return [
        Diagnostic("error", fault.code, fault.reason, fault.at, fault.offset, fault.help)
        if isinstance(fault, Unsupported)
        else diagnose(fault)
        for fault in each_fault(cause)
    ]


def _check(path: Path, setup: Setup) -> None:
    if bool(setup.docs) == bool(setup.data):
        raise typer.BadParameter("give either --docs FILE, or --data DIR and --index NAME")
    if setup.data and (setup.mapping or setup.shards):
        raise typer.BadParameter("a stored index has its own mapping and shards", param_hint="--data")
    if setup.data and not (setup.data / "catalog.json").exists():
        raise typer.BadParameter(f"{setup.data} is not a data folder of esplan", param_hint="--data")
    if [path, setup.docs, setup.mapping].count(STDIN) > 1:
        raise typer.BadParameter("only one file can come from standard input")


def _stored(engine: Engine, name: str | None) -> list[Target]:
    try:
        targets = engine.resolve(name) if name or len(engine.indices) == 1 else []
    except EsplanError:
        targets = []
    if not targets:
        raise typer.BadParameter(f"name one of [{', '.join(sorted(engine.indices))}]", param_hint="--index")
    return targets


def _loaded(engine: Engine, file: RequestFile, setup: Setup) -> list[Target]:
    """All the file's indices, unless `--index` or the request's line names some of them."""
    from esplan.cli.loading import load

    assert setup.docs
    name = setup.index or file.only_request().index
    default = name if name and _PLAIN_NAME.fullmatch(name) else DEFAULT_INDEX
    load(engine, Source.read(setup.docs), default, _definition(setup.mappings(file), name, setup.shards))
    return _stored(engine, name if setup.index or name in engine.indices else ",".join(engine.indices))


def _definition(mappings: MappingFile | None, name: str | None, shards: int | None) -> Json:
    settings, fields = {}, {}
    if mappings:
        mappings.mapping(name)  # Its faults have their places in the file.
        settings, fields = mappings.definition(name)[1:3]
    dropped = ("index.blocks.", *["index.number_of_"] * bool(shards))
    settings = {key: value for key, value in settings.items() if not key.startswith(dropped)}
    return {"settings": settings | ({"index.number_of_shards": shards} if shards else {}), "mappings": fields}
