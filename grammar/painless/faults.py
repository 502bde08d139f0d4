"""What goes wrong in a script, and how Elasticsearch reports it."""

import re

from esplan.runtime.errors import EsplanError

EXCERPT = 25  # characters shown on each side of a fault


class Thrown(Exception):
    """A Java exception. `offset` is filled in by the innermost part of the script that knows its place."""

    def __init__(
        self,
        message: str,
        kind: str = "IllegalArgumentException",
        offset: int | None = None,
        help: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message, self.kind, self.offset, self.help = message, kind, offset, help

    def report(self, stage: str, source: str) -> EsplanError:
        """`stage` is "compile" or "runtime"."""
        offset = min(self.offset or 0, len(source))
        start, end = max(0, offset - EXCERPT), min(len(source), offset + EXCERPT)
        lead = ("... " if start else "") + source[start:offset]
        excerpt = lead + source[offset:end] + (" ..." if end < len(source) else "")
        # Java's own words for a null vary with its version, so people search for the class.
        message = f"{self.kind}: {self.message}" if self.kind == "NullPointerException" else self.message
        return EsplanError(
            f"{stage} error",
            "script_exception",
            code=f"script-{stage}-error",
            offset=offset,
            help=self.help,
            caused_by=EsplanError(message, re.sub(r"(?<=.)(?=[A-Z])", "_", self.kind).lower()),
            script_stack=[excerpt, " " * len(lead) + "^---- HERE"],
            script=source,
            lang="painless",
            position={"offset": offset, "start": start, "end": end},
        )
