"""What `validate` reports."""

from typing import Any, Literal, NamedTuple, TypeAlias

from esplan.runtime.errors import EsplanError, JsonPath, Unsupported

Severity: TypeAlias = Literal["error", "warning", "note"]


class Rename(NamedTuple):
    """A fix that gives the diagnostic's place another key."""

    key: str


class Replace(NamedTuple):
    """A fix that puts another value at the diagnostic's place."""

    value: Any


class Diagnostic(NamedTuple):
    """An error is what Elasticsearch would refuse, a warning breaks a lint rule, a note was not checked."""

    severity: Severity
    code: str
    message: str
    at: JsonPath = ()
    offset: int | None = None
    """The place inside the string at `at`."""
    help: str | None = None
    fix: Rename | Replace | None = None
    """A change that keeps the results."""

    def __str__(self) -> str:
        place = f" at {dotted(self.at)}" if self.at else ""
        return f"{self.severity}[{self.code}]{place}: {self.message}" + (
            f" ({self.help})" if self.help else ""
        )


def dotted(at: JsonPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in at).removeprefix(".")


def diagnose(error: EsplanError) -> Diagnostic:
    if isinstance(error, Unsupported):
        return Diagnostic("note", "not-checked", f"not checked: {error.reason}", error.at, error.offset)
    reasons, cause = [error.reason.partition(". Text fields are not optimised")[0]], error.caused_by
    while cause:
        reasons[-1] = reasons[-1].removesuffix(f": [{cause.reason}]")
        if cause.reason not in reasons[-1]:
            reasons.append(cause.reason)
        cause = cause.caused_by
    return Diagnostic("error", error.code, ": ".join(reasons), error.at, error.offset, error.help)
