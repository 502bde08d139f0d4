"""Ending a command with a message and an exit status."""

import sys
from typing import NoReturn

from esplan.runtime.errors import EsplanError

REQUEST_AT_FAULT, COMMAND_AT_FAULT, INTERRUPTED = 1, 2, 130


def fail(error: EsplanError, status: int) -> NoReturn:
    print(f"error: {_explain(error)}", file=sys.stderr)
    sys.exit(status)


def _explain(error: EsplanError) -> str:
    lines = [error.reason]
    if error.at:
        lines.append(f"  at: {'.'.join(map(str, error.at))}")
    if error.help:
        lines.append(f"  help: {error.help}")
    if error.caused_by:
        lines.append(f"caused by: {_explain(error.caused_by)}")
    return "\n".join(lines)
