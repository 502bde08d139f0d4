"""Reading a field's text from a source again, for highlights and term vectors."""

from esplan.runtime.json import Json
from esplan.schema.analysis.analyzer import Analyzer
from esplan.schema.analysis.tokens import whole_text
from esplan.schema.fields.base import IGNORED, FieldType
from esplan.schema.numbers import as_text
from esplan.schema.source import leaves_of, values_at

_VERBATIM = Analyzer("keyword", whole_text, stage_names=("keyword",))


def field_texts(field: FieldType, source: Json) -> list[str]:
    """The values that were indexed, as text."""
    first = field.source_paths[0]
    if (
        field.kind == "text"
        and len(field.source_paths) == 1
        and "." not in first
        and type(source.get(first)) is str
    ):
        return [source[first]]
    values = [
        leaf for path in field.source_paths for value in values_at(source, path) for leaf in leaves_of(value)
    ]
    texts = [as_text(value) for value in values if value is not None and not isinstance(value, dict)]
    return [text for text in texts if field.parse(text) is not IGNORED] if field.kind == "keyword" else texts


def indexing_analyzer(field: FieldType) -> Analyzer:
    """What makes the terms of a text or a keyword field."""
    return field.index_analyzer or field.search_analyzer or _VERBATIM
