"""The sub-fields of `search_as_you_type`, which answer some of the queries on the field."""

from esplan.schema.fields import FieldType
from esplan.schema.fields.text import MAX_PREFIX
from esplan.schema.mapping import Mapping


def prefix_field_for(field: FieldType, text: str, mapping: Mapping) -> FieldType | None:
    """The sub-field that holds this prefix of the field's terms as a term of its own."""
    if field.type != "search_as_you_type" or not 0 < len(text) <= MAX_PREFIX:
        return None
    root = field.name.rpartition("._")[0] if is_derived(field) else field.name
    return mapping.field(f"{root}._index_prefix")


def shingle_field_for(field: FieldType, words: int, mapping: Mapping) -> tuple[FieldType, int] | None:
    """The sub-field of the longest runs that a phrase of so many words holds, and their length."""
    if field.type != "search_as_you_type" or is_derived(field) or words < 2:
        return None
    size = min(words, field.options.max_shingle_size)
    return mapping.stored_field(f"{field.name}._{size}gram"), size


def is_derived(field: FieldType) -> bool:
    return field.name.endswith(("._2gram", "._3gram", "._4gram", "._index_prefix"))
