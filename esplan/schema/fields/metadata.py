"""The fields that every index has."""

from __future__ import annotations

from functools import cache
from typing import Any

from esplan.grammar.mappings import ConstantKeywordOptions, FieldOptions, KeywordOptions, NumberOptions
from esplan.runtime.errors import EsplanError
from esplan.schema.analysis import Analysis
from esplan.schema.fields.base import Environment, FieldType
from esplan.schema.fields.keywords import ConstantKeywordField, KeywordField, StringField
from esplan.schema.fields.numeric import IntegerField
from esplan.schema.settings import IndexSettings

IGNORED_FIELD, NESTED_PATH_FIELD = "_ignored", "_nested_path"


class IdField(StringField):
    kind = "id"
    indexed = True

    @property
    def searchable(self) -> bool:
        return True

    def require_column(self) -> None:
        raise EsplanError(
            "Fielddata access on the _id field is disallowed, you can re-enable it by updating the dynamic "
            "cluster setting: indices.id_field_data.enabled",
            code="no-doc-values",
            help="copy the id into a keyword field",
        )


class InternalField(FieldType):
    kind = "opaque"


class DocCountField(IntegerField):
    """How many documents this one stands for in buckets."""

    single_valued = True

    def parse(self, value: Any) -> int:
        if type(value) is not int or not 0 < value < 2**31:
            raise EsplanError(
                f"Field [_doc_count] must be a positive integer. Value [{value}] is not allowed."
            )
        return value


@cache
def _definitions() -> dict[str, tuple[type[FieldType], FieldOptions]]:
    keyword = KeywordOptions.model_construct(type="keyword")
    number = NumberOptions.model_construct(type="long")
    plain = FieldOptions.model_construct(type="internal")
    return {
        "_id": (IdField, plain),
        "_index": (ConstantKeywordField, ConstantKeywordOptions.model_construct(type="constant_keyword")),
        "_doc_count": (DocCountField, number),
        **dict.fromkeys(("_routing", IGNORED_FIELD, NESTED_PATH_FIELD), (KeywordField, keyword)),
        **dict.fromkeys(("_seq_no", "_version"), (IntegerField, number)),
        **dict.fromkeys(("_source", "_field_names", "_feature", "_tier"), (InternalField, plain)),
    }


METADATA_NAMES = frozenset(
    {"_id", "_index", "_doc_count", "_routing", IGNORED_FIELD, NESTED_PATH_FIELD, "_seq_no", "_version"}
    | {"_source", "_field_names", "_feature", "_tier"}
)


@cache
def metadata_field(name: str) -> FieldType:
    cls, options = _definitions()[name]
    field = cls(name, options, Environment(IndexSettings({}), Analysis()))
    field.metadata = True
    if field.kind != "number":
        field.type = name
    return field
