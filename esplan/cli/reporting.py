"""Diagnostics for a terminal, for a program, or for GitHub's annotations."""

from collections import Counter
from collections.abc import Callable, Sequence
from enum import StrEnum

import typer

from esplan.cli.sources import Report
from esplan.runtime.json import Json, dumps
from esplan.runtime.pages import count, printable, width

_COLOURS = {"error": "red", "warning": "yellow", "note": "blue"}
_CONTEXT = 60  # Characters of a long line that are shown on either side of the place.


class ReportFormat(StrEnum):
    text = "text"
    json = "json"
    github = "github"


def print_reports(
    reports: Sequence[Report], format: ReportFormat = ReportFormat.text, *, err: bool = False
) -> None:
    """Colour is kept for terminals only."""
    if format == ReportFormat.json:
        typer.echo(dumps([as_json(report) for report in reports], pretty=True), err=err)
    elif reports:
        render: Callable[[Report], str] = as_annotation if format == ReportFormat.github else as_text
        typer.echo("\n".join(map(render, reports)), err=err)


def as_text(report: Report) -> str:
    source, span, diagnostic = report
    line, column = source.position(span.start)
    gutter, colour = " " * len(str(line)), _COLOURS[diagnostic.severity]
    before, marked, after = _excerpt(source.line(line), column - 1, span.end - span.start)
    title = typer.style(f"{diagnostic.severity}[{diagnostic.code}]", fg=colour, bold=True)
    lines = [
        f"{title}: {printable(diagnostic.message)}",
        f"{gutter}--> {source.name}:{line}:{column}",
        f"{gutter} |",
        f"{line} | {before}{marked}{after}".rstrip(),
        f"{gutter} | {' ' * width(before)}{typer.style('^' * max(width(marked), 1), fg=colour, bold=True)}",
    ]
    if diagnostic.help:
        lines.append(f"{gutter} = help: {printable(diagnostic.help)}")
    return "\n".join(lines) + "\n"


def as_json(report: Report) -> Json:
    source, span, diagnostic = report
    start, end = source.position(span.start), source.position(span.end)
    return {
        "file": printable(source.name),
        "line": start.line,
        "column": start.column,
        "end_line": end.line,
        "end_column": end.column,
        "severity": diagnostic.severity,
        "code": diagnostic.code,
        "message": printable(diagnostic.message),
        "help": diagnostic.help and printable(diagnostic.help),
        "path": [printable(step) if isinstance(step, str) else step for step in diagnostic.at],
        "fixable": diagnostic.fix is not None,
    }


def as_annotation(report: Report) -> str:
    source, span, diagnostic = report
    line, column = source.position(span.start)
    level = "notice" if diagnostic.severity == "note" else diagnostic.severity
    file = _escape(source.name).replace(":", "%3A").replace(",", "%2C")
    message = "%0A".join(_escape(part) for part in (diagnostic.message, diagnostic.help) if part)
    return f"::{level} file={file},line={line},col={column},title={diagnostic.code}::{message}"


def summary(reports: Sequence[Report], requests: int) -> str:
    counts = Counter(report.diagnostic.severity for report in reports)
    found = [count(counts[severity], severity) for severity in ("error", "warning") if counts[severity]]
    text = f"{' and '.join(found) or 'No faults'} in {count(requests, 'request')}."
    if counts["note"]:
        text += f" {count(counts['note'], 'part')} not checked."
    if fixable := sum(report.diagnostic.fix is not None for report in reports):
        text += f" {fixable} can be fixed with --fix."
    return text


def _excerpt(line: str, start: int, length: int) -> tuple[str, str, str]:
    end = start + min(length, _CONTEXT)
    before, after = line[max(start - _CONTEXT, 0) : start], line[end : end + _CONTEXT]
    before = before if start <= _CONTEXT else f"...{before}"
    after = after if len(line) <= end + _CONTEXT else f"{after}..."
    return printable(before), printable(line[start:end]), printable(after)


def _escape(text: str) -> str:
    return printable(text).replace("%", "%25")
