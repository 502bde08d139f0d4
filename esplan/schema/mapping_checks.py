"""What an index's settings demand of its mapping as a whole."""

from __future__ import annotations

from typing import TYPE_CHECKING

from esplan.runtime.errors import EsplanError
from esplan.schema.numbers import as_text
from esplan.schema.settings import IndexSettings

if TYPE_CHECKING:
    from esplan.schema.mapping import Mapping

_SORTABLE = ("keyword", "number", "date", "boolean", "ip")


def check_mapping(mapping: Mapping) -> None:
    _check_sizes(mapping)
    _check_index_sort(mapping)
    if mapping.settings["routing_partition_size"] > 1 and not mapping.routing_required:
        raise EsplanError("mapping type [_doc] must have routing required for partitioned index")
    if len(joins := [name for name, field in mapping.fields.items() if field.kind == "join"]) > 1:
        raise EsplanError(f"Only one [parent-join] field can be defined per index, got {as_text(joins)}")


def check_depth(settings: IndexSettings, path: str) -> None:
    """For the object at `path`, whose fields lie one deeper."""
    if path and path.count(".") + 2 > (limit := settings["mapping.depth.limit"]):
        raise EsplanError(f"Limit of mapping depth [{limit}] has been exceeded due to object field [{path}]")


def _check_sizes(mapping: Mapping) -> None:
    settings = mapping.settings
    if mapping.size > (limit := settings["mapping.total_fields.limit"]):
        raise EsplanError(f"Limit of total fields [{limit}] has been exceeded", code="too-many-fields")
    if len(mapping.nested_paths) > (limit := settings["mapping.nested_fields.limit"]):
        raise EsplanError(f"Limit of nested fields [{limit}] has been exceeded")
    for path in mapping.objects:
        check_depth(settings, path)
    limit = settings["mapping.field_name_length.limit"]
    for path in (*mapping.objects, *mapping.fields):
        if len(path) > limit and len(name := path.rpartition(".")[2]) > limit:
            raise EsplanError(f"Field name [{name}] is longer than the limit of [{limit}] characters")


def _check_index_sort(mapping: Mapping) -> None:
    names = mapping.settings["sort.field"] or []
    for key in ("sort.order", "sort.mode", "sort.missing"):
        if (given := mapping.settings[key]) is not None and len(given) != len(names):
            raise EsplanError(
                f"index.sort.field:{as_text(names)} index.{key}:{as_text(given)}, size mismatch"
            )
    for name in names:
        field = mapping.field(name)
        if field is None or field.metadata:
            raise EsplanError(f"unknown index sort field:[{name}]")
        if field.name != name:
            raise EsplanError(f"Cannot use alias [{name}] as an index sort field")
        if field.runtime or not field.doc_values:
            raise EsplanError(f"docvalues not found for index sort field:[{name}]")
        if field.kind not in _SORTABLE:
            raise EsplanError(f"invalid index sort field:[{name}]")
        if field.nested_path:
            raise EsplanError(
                f"cannot apply index sort to field [{name}] under nested object [{field.nested_path}]"
            )
