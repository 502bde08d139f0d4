"""Reading a bulk: by columns where that is possible, and document by document for the rest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import orjson

from esplan.runtime.errors import EsplanError
from esplan.schema.batch import Batch
from esplan.schema.documents.assembly import Assembly
from esplan.schema.documents.columns import Table, read_columns, read_table
from esplan.schema.documents.faults import DocumentFault, document_error
from esplan.schema.documents.repeats import repeated_key_errors
from esplan.schema.documents.walker import Walker
from esplan.schema.fields.base import Document
from esplan.schema.mapping import Mapping

MIN_FOR_COLUMNS = 16  # Below this, numpy's cost per call outweighs what it saves.
MAX_COLUMN_PASSES = 4  # A further pass follows only when new fields have been mapped.


def parse_documents(
    mapping: Mapping,
    sources: Sequence[bytes],
    ids: Sequence[str] | None = None,
    routings: Sequence[str | None] | None = None,
    dynamic_templates: Sequence[dict[str, str] | None] | None = None,
    table: Table | None = None,
) -> tuple[Batch, dict[int, EsplanError], Mapping]:
    """The accepted documents, the errors of the others by position, and the mapping with its new fields.

    A document that fails leaves the mapping as it was. With no new field, the mapping is the same object.
    `table` holds the same documents as `sources`, which are then only read where it does not suffice.
    """
    assembly = Assembly(len(sources))
    if table is None:
        documents, errors = _load(sources)
        pending = [at for at in range(len(sources)) if at not in errors] if errors else [*range(len(sources))]
    else:
        pending, errors = read_table(mapping, table, len(sources), assembly), {}
        documents = [None] * len(sources)
        for at in pending:
            documents[at] = orjson.loads(sources[at])
    passes = 0
    while pending:
        if len(pending) >= MIN_FOR_COLUMNS:
            pending = read_columns(mapping, documents, pending, assembly)
        passes += 1
        before, done = mapping, 0
        for at in pending:
            done += 1
            document = Document(ids[at] if ids else None, routings[at] if routings else None)
            walker = Walker(mapping, document, (dynamic_templates and dynamic_templates[at]) or {})
            try:
                rows, grown = walker.read(documents[at], sources[at])
            except DocumentFault as fault:
                errors[at] = fault.placed_in(sources[at])
                continue
            assembly.add_document(at, rows)
            if grown is mapping is not before and passes < MAX_COLUMN_PASSES:
                break  # The mapping has settled, so columns may now fit the rest.
            mapping = grown
        pending = pending[done:]
    return assembly.batch(mapping, list(errors)), errors, mapping


def _load(sources: Sequence[bytes]) -> tuple[list[Any], dict[int, EsplanError]]:
    try:
        documents = list(map(orjson.loads, sources))
    except orjson.JSONDecodeError:
        documents = list(map(_load_one, sources))
    errors = repeated_key_errors(sources, documents)
    if set(map(type, documents)) <= {dict}:
        return documents, errors
    malformed = document_error("[1:1] Malformed content, must start with an object")
    return documents, errors | {
        at: found if isinstance(found, EsplanError) else malformed
        for at, found in enumerate(documents)
        if type(found) is not dict
    }


def _load_one(source: bytes) -> Any:
    try:
        return orjson.loads(source)
    except orjson.JSONDecodeError as fault:
        if not source.strip():
            return document_error("[1:1] failed to parse, document is empty")
        reason = f"[{fault.lineno}:{fault.colno}] failed to parse: {fault.msg}"
        return document_error(reason, EsplanError(fault.msg, "x_content_parse_exception"))
