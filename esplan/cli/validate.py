"""`esplan validate`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from esplan.cli import options
from esplan.cli.console import Entry
from esplan.cli.mapping_files import MappingFile
from esplan.cli.project_options import read_project_options
from esplan.cli.reporting import ReportFormat, print_reports, summary
from esplan.cli.request_files import Request, RequestFile
from esplan.cli.setups import Setup
from esplan.cli.sources import STDIN, FileFault, Report, Source
from esplan.grammar.diagnostics import Diagnostic, Rename
from esplan.planner.lint import Rule
from esplan.planner.validation import validate
from esplan.runtime.pages import count
from esplan.schema.mapping import Mapping
from esplan.schema.partial_mapping import PartialMapping

if TYPE_CHECKING:
    from esplan.engine.node import Engine

SUFFIXES = (".json", ".jsonc", ".es", ".console")


def _print_schema(wanted: bool) -> None:
    if wanted:
        from esplan.grammar.json_schema import request_schema

        typer.echo(json.dumps(request_schema(), indent=2))
        raise typer.Exit


def command(
    paths: Annotated[
        list[Path], typer.Argument(metavar="REQUEST...", help="Files or folders, or - for standard input.")
    ],
    mapping: Annotated[Path | None, typer.Option(help="The index's mapping, in any saved form.")] = None,
    docs: options.Docs = None,
    shards: options.Shards = None,
    format: Annotated[ReportFormat, typer.Option(help="How to print the faults.")] = ReportFormat.text,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    fix: Annotated[bool, typer.Option("--fix", help="Apply the rewrites that keep the results.")] = False,
    schema: Annotated[
        bool,
        typer.Option(
            "--schema", callback=_print_schema, is_eager=True, help="Print the JSON Schema and exit."
        ),
    ] = False,
) -> None:
    """Report every fault in search requests, with no cluster."""
    project = read_project_options(Path.cwd())
    rules = project.rules()
    if fix and STDIN in paths:
        raise typer.BadParameter("standard input cannot be rewritten", param_hint="--fix")
    if shards and not docs:
        raise typer.BadParameter("it needs --docs", param_hint="--shards")
    setup = Setup(docs, mapping or project.mapping, shards=shards)
    try:
        with setup.engine() if docs else nullcontext() as engine:
            checker = Checker(setup.mappings(), rules, setup, engine)
            files = _files(paths, project.exclude)
            reports = [report for path in files for report in checker.check(path, fix=fix)]
    except FileFault as in_mapping:
        print_reports(in_mapping.reports, format)
        raise typer.Exit(2) from None
    print_reports(reports, format)
    if format == ReportFormat.text:
        fixed = f"Fixed {count(checker.fixed, 'warning')}. " if checker.fixed else ""
        typer.echo(fixed + summary(reports, checker.requests))
    failing = ("error", "warning") if strict or project.strict else ("error",)
    raise typer.Exit(any(report.diagnostic.severity in failing for report in reports))


@dataclass
class Checker:
    mappings: MappingFile | None
    rules: Sequence[Rule]
    setup: Setup
    engine: "Engine | None"
    """It holds the documents, if there are any."""
    requests: int = 0
    fixed: int = 0

    def check(self, path: Path, *, fix: bool = False) -> list[Report]:
        try:
            file = RequestFile.read(path)
            for definition, _ in file.mappings.definitions:
                file.mappings.checkable(definition.name)
        except FileFault as fault:
            return fault.reports
        reports = [report for request in file.requests for report in self._reports(request, file)]
        reports += _passed_over(file.others)
        if fix and (fixable := [report for report in reports if report.diagnostic.fix]):
            path.write_bytes(_with_fixes(file.source, fixable).encode(file.source.encoding))
            self.fixed += len(fixable)
            return self.check(path)
        self.requests += len(file.requests)
        return sorted(reports, key=lambda report: report.span)

    def _reports(self, request: Request, file: RequestFile) -> Iterator[Report]:
        found = validate(request.body, self._mapping(request, file), self.rules)
        yield from map(request.report, found)
        runnable = all(each.severity == "warning" for each in found) and not file.mappings.names(
            request.index
        )
        if self.engine and runnable:
            from esplan.cli.running import reports_with_data

            yield from reports_with_data(request, self.setup, self.engine, self.rules)

    def _mapping(self, request: Request, file: RequestFile) -> Mapping | PartialMapping | None:
        """A snippet that creates its own index is checked against that."""
        mappings = file.mappings if file.mappings.names(request.index) else self.mappings
        if self.engine and not mappings:
            return self.setup.targets(self.engine, request.index)[0].index.mapping
        return mappings.checkable(request.index) if mappings else None


def _files(paths: Sequence[Path], exclude: Sequence[str]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for file in sorted(path.rglob("*")):
            hidden = any(
                part.startswith(".") or part == "node_modules" for part in file.relative_to(path).parts
            )
            if (
                file.suffix in SUFFIXES
                and not hidden
                and file.is_file()
                and not any(map(file.match, exclude))
            ):
                yield file


def _passed_over(entries: Sequence[Entry]) -> Iterator[Report]:
    calls = {entry.line: entry for entry in entries}
    for line, entry in calls.items():
        note = Diagnostic("note", "not-checked", f"not checked: this {entry.method} is not a search")
        yield Entry(entry.source, None, line).report(note)


def _with_fixes(source: Source, reports: Sequence[Report]) -> str:
    """Only the marked tokens change, so comments and layout stay."""
    text = source.text
    for _, span, diagnostic in sorted(reports, key=lambda report: report.span, reverse=True):
        assert diagnostic.fix is not None
        written = diagnostic.fix.key if isinstance(diagnostic.fix, Rename) else diagnostic.fix.value
        text = text[: span.start] + json.dumps(written) + text[span.end :]
    return text
