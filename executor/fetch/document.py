"""What a get shows of one document, which may not be in a segment yet."""

from collections.abc import Sequence

import orjson

from esplan.grammar.hits import SourceFilter
from esplan.planner.fetch import source_view
from esplan.runtime.json import Json
from esplan.schema.documents.walker import ignored_fields
from esplan.schema.mapping import Mapping
from esplan.schema.retrieval import stored_readers, stored_values


def document_parts(
    mapping: Mapping,
    source: bytes,
    request: SourceFilter | None = None,
    stored_fields: Sequence[str] | None = None,
) -> Json:
    """Those of `_ignored`, `_source` and `fields` that the document has and the request wants."""
    parts: Json = {}
    if mapping.may_ignore and (ignored := ignored_fields(mapping, orjson.loads(source))):
        parts["_ignored"] = ignored
    if view := source_view(mapping, request, stored_fields):
        parts["_source"] = view.show_all([source])[0]
    if stored_fields and (
        values := stored_values(stored_readers(mapping, stored_fields), orjson.loads(source))
    ):
        parts["fields"] = values
    return parts
