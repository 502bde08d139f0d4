"""Optimistic concurrency: whether a write may follow what is stored, and the version that it then has."""

from esplan.engine.buffer import Stored
from esplan.engine.writes import MAX_VERSION, Write
from esplan.runtime.errors import EsplanError
from esplan.storage.segment import PRIMARY_TERM


def next_version(write: Write, current: Stored | None) -> int:
    if write.if_seq_no is not None:
        require_unchanged(write.id, write.if_seq_no, write.if_primary_term, current)
    if write.version is not None:
        if current and write.version_type == "external_gte" and current.version > write.version:
            raise version_conflict(write.id, current, "higher than", write.version)
        if current and write.version_type != "external_gte" and current.version >= write.version:
            raise version_conflict(write.id, current, "higher or equal to", write.version)
        return write.version
    if current is None:
        return 1
    if write.action == "create" and current.exists:
        raise _conflict(write.id, f"document already exists (current version [{current.version}])")
    if current.version == MAX_VERSION:
        raise _conflict(write.id, f"no version can follow the current version [{current.version}]")
    return current.version + 1


def require_unchanged(id: str | None, seq_no: int, primary_term: int | None, current: Stored | None) -> None:
    required = f"required seqNo [{seq_no}], primary term [{primary_term}]."
    if not (current and current.exists):
        raise _conflict(id, f"{required} but no document was found")
    if (current.seq_no, PRIMARY_TERM) != (seq_no, primary_term):
        raise _conflict(
            id, f"{required} current document has seqNo [{current.seq_no}] and primary term [{PRIMARY_TERM}]"
        )


def version_conflict(id: str | None, current: Stored, relation: str, version: int | None) -> EsplanError:
    return _conflict(id, f"current version [{current.version}] is {relation} the one provided [{version}]")


def _conflict(id: str | None, why: str) -> EsplanError:
    return EsplanError(f"[{id}]: version conflict, {why}", "version_conflict_engine_exception", 409)
