"""Running the `esplan` command in this process."""

import io
import json
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from esplan.cli.main import main

ROOT = Path(__file__).parents[2]
BOOKS = "--docs examples/books.ndjson --mapping examples/mapping.json"


class Ran(NamedTuple):
    status: int
    out: str
    err: str


def esplan(line, request=None):
    """`request` is the JSON on standard input."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.TextIOWrapper(io.BytesIO(), "utf-8")
    stdin = io.TextIOWrapper(
        io.BytesIO((request if isinstance(request, str) else json.dumps(request)).encode())
    )
    with (
        mock.patch.multiple(sys, argv=["esplan", *shlex.split(line)], stdin=stdin),
        mock.patch("esplan.cli.main.gc"),
        mock.patch("esplan.cli.main.logging"),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as ended:
            out.flush(), err.flush()
            return Ran(int(ended.code or 0), out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
    raise AssertionError("the command did not exit")
