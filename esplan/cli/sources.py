"""A text file that a command was given, and places in it."""

import json
import re
import sys
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self

from esplan.cli.located_json import Span
from esplan.grammar.diagnostics import Diagnostic, diagnose
from esplan.runtime.errors import EsplanError

STDIN = Path("-")


class Position(NamedTuple):
    """Both count from 1."""

    line: int
    column: int


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    encoding: str = "utf-8"

    @classmethod
    def read(cls, path: Path) -> Self:
        """`-` is standard input."""
        name = "<stdin>" if path == STDIN else str(path)
        data = sys.stdin.buffer.read() if path == STDIN else path.read_bytes()
        encoding = json.detect_encoding(data)
        try:
            return cls(name, data.decode(encoding), encoding)
        except UnicodeDecodeError as error:
            readable = cls(name, data.decode(encoding, "replace"))
            offset = len(error.object[: error.start].decode(encoding, "replace"))
            fault = EsplanError(
                "the file is not UTF-8", code="encoding", offset=offset, help="save it as UTF-8"
            )
            raise readable.fault(fault) from None

    def position(self, offset: int) -> Position:
        line = bisect_right(self._line_starts, offset, hi=len(self._lines))
        return Position(line, offset - self._line_starts[line - 1] + 1)

    def line(self, number: int) -> str:
        return self._lines[number - 1].rstrip("\r\n")

    def fault(self, error: EsplanError) -> "FileFault":
        """For an error whose `offset` is a place in the file's text."""
        start = error.offset or 0
        return FileFault([Report(self, Span(start, start + 1), diagnose(error)._replace(offset=None))])

    @cached_property
    def _lines(self) -> list[str]:
        return re.split(r"(?<=\n)|(?<=\r)(?!\n)", self.text)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self._lines))]


class Report(NamedTuple):
    """A diagnostic at its place in a file."""

    source: Source
    span: Span
    diagnostic: Diagnostic


class FileFault(Exception):
    """A file that cannot be used. `main` prints its reports."""

    def __init__(self, reports: list[Report]) -> None:
        super().__init__(reports[0].diagnostic.message)
        self.reports = reports
