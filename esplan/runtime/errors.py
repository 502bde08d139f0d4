"""Errors that carry what Elasticsearch would answer, and what a person needs to fix the cause."""

from typing import Any, TypeAlias

JsonPath: TypeAlias = tuple[str | int, ...]


class EsplanError(ValueError):
    """A refusal. `type`, `status` and `fields` go on the wire; the rest serves diagnostics.

    `code` names the fault, `at` is its place in the request, `offset` its place inside the string
    found there, and `help` the remedy.
    """

    def __init__(
        self,
        reason: str,
        type: str = "illegal_argument_exception",
        status: int = 400,
        *,
        code: str = "invalid-value",
        at: JsonPath = (),
        offset: int | None = None,
        help: str | None = None,
        caused_by: "EsplanError | None" = None,
        **fields: Any,
    ) -> None:
        super().__init__(reason)
        self.reason, self.type, self.status = reason, type, status
        self.code, self.at, self.offset, self.help = code, at, offset, help
        self.caused_by, self.fields = caused_by, fields

    def describe(self) -> dict[str, Any]:
        """The error as it stands in a bulk item or under `caused_by`."""
        cause = {"caused_by": self.caused_by.describe()} if self.caused_by else {}
        return {"type": self.type, "reason": self.reason, **self.fields, **cause}

    def root_cause(self) -> dict[str, Any]:
        return {"type": self.type, "reason": self.reason, **self.fields}

    def body(self) -> dict[str, Any]:
        """The body of the HTTP response."""
        return {"error": {"root_cause": [self.root_cause()], **self.describe()}, "status": self.status}


class Unsupported(EsplanError):
    """Something that is valid in Elasticsearch and that esplan does not run."""

    def __init__(self, what: str, *, at: JsonPath = (), help: str | None = None) -> None:
        reason = f"{what} is valid in Elasticsearch, but esplan does not support it"
        super().__init__(reason, code="unsupported", at=at, help=help)
