"""Running a request from a file, so that its faults and its warnings point at their places there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from esplan.cli.project_options import read_project_options
from esplan.cli.reporting import print_reports
from esplan.cli.request_files import Request, RequestFile
from esplan.cli.setups import Setup, as_error
from esplan.cli.sources import STDIN, FileFault, Report
from esplan.grammar.diagnostics import Diagnostic
from esplan.grammar.faults import did_you_mean
from esplan.planner.lint import Rule
from esplan.planner.validation import validate
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json, dumps
from esplan.schema.mapping import Mapping

if TYPE_CHECKING:
    from esplan.engine.insight.inquiry import Inquiry
    from esplan.engine.node import Engine
    from esplan.engine.search.options import SearchOptions


@contextmanager
def inquiry_into(path: Path, setup: Setup) -> Iterator[Inquiry]:
    """Warnings are printed once the block is done, and a fault of the request raises `FileFault`."""
    from esplan.engine.insight.shard_idf import lint_with_data

    if [path, setup.docs, setup.mapping].count(STDIN) > 1:
        raise typer.BadParameter("only one file can come from standard input")
    file, rules = RequestFile.read(path), project_rules()
    request = file.only_request()
    with setup.engine(file.mappings, request.index) as engine:
        mapping = setup.targets(engine, request.index)[0].index.mapping
        with diagnosed(request, mapping, rules) as warnings:
            yield (inquiry := inquiry_of(request, setup, engine))
            warnings += lint_with_data(inquiry, rules)


def reports_with_data(request: Request, setup: Setup, engine: Engine, rules: Sequence[Rule]) -> list[Report]:
    """For `validate`: the faults that only running shows, or else the warnings that need data."""
    from esplan.engine.insight.shard_idf import lint_with_data

    try:
        inquiry = inquiry_of(request, setup, engine)
        inquiry.response()
        return list(map(request.report, lint_with_data(inquiry, rules)))
    except EsplanError as error:
        return request.fault(_cause(error)).reports


def project_rules() -> list[Rule]:
    return read_project_options(Path.cwd()).rules()


@contextmanager
def diagnosed(request: Request, mapping: Mapping, rules: Sequence[Rule]) -> Iterator[list[Diagnostic]]:
    """Running stops at a request's first fault, so `validate` is asked for the others."""
    found = validate(request.body, mapping, rules)
    warnings = [each for each in found if each.severity == "warning"]
    try:
        yield warnings
    except EsplanError as error:
        if error.code == "unknown-id":
            raise typer.BadParameter(error.reason) from None
        errors = [request.report(each) for each in found if each.severity == "error"]
        errors = errors or list(map(as_error, request.fault(_cause(error)).reports))
        raise FileFault(sorted([*errors, *map(request.report, warnings)], key=attrgetter("span"))) from None
    if warnings:
        typer.echo(err=True)
        print_reports(sorted(map(request.report, warnings), key=attrgetter("span")), err=True)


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


def inquiry_of(request: Request, setup: Setup, engine: Engine) -> Inquiry:
    from esplan.engine.insight.inquiry import DFS, Inquiry

    body, options = with_parameters(request)
    options = options._replace(search_type=DFS) if setup.dfs else options
    return Inquiry(engine, setup.targets(engine, request.index), body, options)


def _cause(error: EsplanError) -> EsplanError:
    return error.caused_by if error.caused_by and error.type == "search_phase_execution_exception" else error
