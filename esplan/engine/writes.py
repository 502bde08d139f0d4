"""A write to one document, as it is asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from esplan.runtime.errors import EsplanError

Action: TypeAlias = Literal["index", "create", "update", "delete"]
Refresh: TypeAlias = Literal["false", "true", "wait_for"]

MAX_ID_BYTES = 512
MAX_ROUTING_BYTES = 32_766  # It is indexed as a term.
MAX_VERSION = 2**63 - 1
NO_INTERNAL_VERSIONS = (
    "internal versioning can not be used for optimistic concurrency control. "
    "Please use `if_seq_no` and `if_primary_term` instead"
)
_ANY_VERSION = -3  # How Elasticsearch prints a version that was not given.


@dataclass(slots=True, eq=False)
class Write:
    """All but the body. It is never changed, so the lines of a bulk that read alike share one."""

    action: Action
    index: str | None
    id: str | None = None
    routing: str | None = None
    version: int | None = None
    version_type: str = "internal"
    if_seq_no: int | None = None
    if_primary_term: int | None = None
    require_alias: bool = False
    pipeline: str | None = None
    fetch_source: Any = None  # `_source` as JSON, for an update that returns its document
    dynamic_templates: dict[str, str] | None = None

    @property
    def creates_index(self) -> bool:
        """Whether a missing index is created for it. A deletion needs one only to remember its version."""
        return self.action != "delete" or self.version is not None

    @property
    def only_stores(self) -> bool:
        """Whether, for a new id, it stores its body at version 1 with no more ado."""
        return self.action in ("index", "create") and self.version is None and self.if_seq_no is None

    def faults(self) -> Iterator[str]:
        """What Elasticsearch refuses before it looks at any index."""
        if self.index is None:
            yield "index is missing"
        if not self.id and self.action in ("update", "delete"):
            yield "id is missing"
        if self.id and (size := len(self.id.encode())) > MAX_ID_BYTES:
            yield f"id [{self.id}] is too long, must be no longer than {MAX_ID_BYTES} bytes but was: {size}"
        if self.routing and len(self.routing.encode()) > MAX_ROUTING_BYTES:
            yield f"routing is too long, must be no longer than {MAX_ROUTING_BYTES} bytes"
        if self.version is not None or self.version_type != "internal":
            yield from self._version_faults()
        if self.if_seq_no is not None or self.if_primary_term:
            yield from self._condition_faults()

    def _version_faults(self) -> Iterator[str]:
        kind = self.version_type
        if kind not in ("internal", "external", "external_gt", "external_gte"):
            raise EsplanError(f"No version type match [{kind}]")
        if self.action == "update":
            raise EsplanError(
                "Update requests do not support versioning. "
                "Please use `if_seq_no` and `if_primary_term` instead"
            )
        if self.action == "create":
            supported = (
                "do not support explicit versions"
                if kind == "internal"
                else "only support internal versioning"
            )
            yield f"create operations {supported}. use index instead"
        elif self.id is None:
            yield "an id must be provided if version type or value are set"
        elif kind == "internal":
            yield NO_INTERNAL_VERSIONS
        elif self.version is None or not 0 <= self.version <= MAX_VERSION:
            shown = _ANY_VERSION if self.version is None else self.version
            yield f"illegal version value [{shown}] for version type [{kind.upper()}]"
        elif self.if_seq_no is not None:
            yield "compare and write operations can not use versioning"

    def _condition_faults(self) -> Iterator[str]:
        if self.if_seq_no is None:
            yield f"ifSeqNo is unassigned, but primary term is [{self.if_primary_term}]"
        elif self.if_seq_no < 0:
            raise EsplanError(f"sequence numbers must be non negative. got [{self.if_seq_no}].")
        elif self.action == "create":
            yield "create operations do not support compare and set. use index instead"
        elif not self.if_primary_term:
            yield "ifSeqNo is set, but primary term is [0]"
        elif self.id is None:
            yield "an id must be provided if version type or value are set"
