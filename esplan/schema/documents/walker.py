"""Reading one document, key by key, with all of Elasticsearch's rules."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

from esplan.grammar.vector_mappings import MAX_DIMS
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.documents.faults import DocumentFault
from esplan.schema.documents.growth import Growth
from esplan.schema.documents.spelling import Spellings
from esplan.schema.dynamic import Choice
from esplan.schema.fields.base import IGNORED, Document, FieldType
from esplan.schema.fields.keywords import StringField
from esplan.schema.fields.metadata import IGNORED_FIELD, METADATA_NAMES, NESTED_PATH_FIELD, metadata_field
from esplan.schema.layout import ObjectType
from esplan.schema.mapping import Mapping
from esplan.schema.numbers import as_text
from esplan.schema.source import leaves_of

RowValues: TypeAlias = dict[str, list[Any]]

MIN_DYNAMIC_DIMS = 128
_MAX_PREVIEW = 1000


class Row(NamedTuple):
    values: RowValues
    owner: ObjectType  # The nested object, or the root.
    parent: Row | None


class Walker:
    def __init__(self, mapping: Mapping, document: Document, template_names: dict[str, str]) -> None:
        self._mapping, self._document, self._template_names = mapping, document, template_names
        self._layout = mapping.layout
        self._growth: Growth | None = None
        self._rows: list[RowValues] = []
        self._ignored: set[str] = set()
        self._copying = False

    def read(self, source: Json, text: bytes | None = None) -> tuple[list[RowValues], Mapping]:
        """The rows, with the document's own last, and the mapping that they need. `text` gave `source`."""
        self._spellings = Spellings(source, text) if text else None
        root = self._root = Row({}, self._layout.root, None)
        try:
            if root.owner.enabled:
                self._object(root.owner, source, root)
            mapping = self._growth.mapping() if self._growth else self._mapping
        except EsplanError as cause:
            raise DocumentFault.wrapping(cause) from None
        except RecursionError:
            raise DocumentFault("failed to parse: the document nests too deeply") from None
        if self._ignored:
            root.values[IGNORED_FIELD] = list(self._ignored)
        return [*self._rows, root.values], mapping

    def _object(self, parent: ObjectType, source: Json, row: Row) -> None:
        for key, value in source.items():
            self._entry(parent, key, value, row)

    def _entry(self, parent: ObjectType, key: str, value: Any, row: Row) -> None:
        if "." in key and parent.subobjects:
            key, _, rest = key.rstrip(".").partition(".")
            value = {rest: value} if rest else value
        node = self._layout.nodes.get(parent.prefix + key)
        if not parent.subobjects and _holds_object(value) and not getattr(node, "takes_objects", False):
            self._spread(parent, key, value, row)
        elif node is None:
            self._unmapped(parent, key, value, row)
        else:
            self._mapped(parent, node, value, row)

    def _spread(self, parent: ObjectType, key: str, value: Any, row: Row) -> None:
        """Where there are no sub-objects, an object's keys join its name."""
        for item in leaves_of(value):
            entries = (
                {f"{key}.{inner}": held for inner, held in item.items()}
                if type(item) is dict
                else {key: item}
            )
            self._object(parent, entries, row)

    def _mapped(self, parent: ObjectType, node: FieldType | ObjectType, value: Any, row: Row) -> None:
        if isinstance(node, ObjectType):
            for item in leaves_of(value) if node.enabled else ():
                self._child_object(node, item, row)
            return
        for item in node.split(value) if type(value) is list else (value,):
            if self._growth and item is not None and node.name in self._growth.chosen:
                self._check_same_type(parent, node.name, item, self._growth.chosen[node.name])
            if node.unsettled and item is not None:
                node = self._grow().settle(parent, node, item)
            self._value(node, item, row)
            if node.copy_to and not self._copying:
                self._copy(node, item, row)

    def _check_same_type(self, parent: ObjectType, path: str, value: Any, first: str) -> None:
        """Until the document is accepted, each value of a new field is mapped anew, and all must agree."""
        choice = self._mapping.dynamic_rules.choose(
            path, value, parent.dynamic, self._template_names.get(path)
        )
        if (this := choice.definition["type"]) != first:
            reason = f"mapper [{path}] cannot be changed from type [{first}] to [{this}]"
            raise DocumentFault(reason, type="illegal_argument_exception")

    def _child_object(self, node: ObjectType, value: Any, row: Row) -> None:
        if value is None:
            return
        if type(value) is not dict:
            key = node.path.rpartition(".")[2]
            reason = f"object mapping for [{node.path}] tried to parse field [{key}] as object"
            raise DocumentFault(f"{reason}, but found a concrete value", node.path, value)
        if node.type == "nested":
            self._nested(node, value, row)
        else:
            self._object(node, value, row)

    def _nested(self, node: ObjectType, value: Json, parent: Row) -> None:
        row = Row({}, node, parent)
        self._object(node, value, row)
        holders = [parent] * node.include_in_parent
        if node.include_in_root and not _reaches_root(row):
            holders.append(self._root)
        for holder in holders:
            for name, values in row.values.items():
                holder.values.setdefault(name, []).extend(values)
        row.values[NESTED_PATH_FIELD] = [node.path]
        self._rows.append(row.values)
        if len(self._rows) > (limit := self._mapping.settings["mapping.nested_objects.limit"]):
            raise DocumentFault(
                f"The number of nested documents has exceeded the allowed limit of [{limit}]. This limit "
                "can be set by changing the [index.mapping.nested_objects.limit] index level setting.",
                node.path,
            )

    def _value(self, field: FieldType, value: Any, row: Row) -> None:
        given = field.null_value if value is None else value
        if given is not None:
            try:
                self._store(field, given, row.values)
            except EsplanError as cause:
                if not field.ignore_malformed or (type(given) is dict and not field.takes_objects):
                    raise self._unreadable(field, given, cause) from None
                self._ignored.add(field.name)
        for multi_field in field.multi_fields:
            self._value(multi_field, value, row)

    def _store(self, field: FieldType, value: Any, values: RowValues) -> None:
        if field.single_valued and field.name in values:
            raise EsplanError(
                f"Field [{field.name}] of type [{field.type}] doesn't support indexing multiple values for "
                "the same field in the same document"
            )
        if type(value) is not str and self._spellings and isinstance(field, StringField):
            value = self._spellings.apply(value)
        for name, parsed in field.entries(value, self._document):
            if parsed is IGNORED:
                self._ignored.add(name)
            elif parsed is not None:
                values.setdefault(name, []).append(parsed)

    def _unreadable(self, field: FieldType, value: Any, cause: EsplanError) -> DocumentFault:
        if field.kind == "dense_vector" or cause.code == "immense-term":
            return DocumentFault.wrapping(cause, field.name)
        if cause.type == "number_format_exception":
            cause = EsplanError(cause.reason)
        return DocumentFault(
            f"failed to parse field [{field.name}] of type [{field.type}] in document with id "
            f"'{self._document.id}'. Preview of field's value: '{as_text(value)[:_MAX_PREVIEW]}'",
            field.source_paths[0],
            value,
            cause=cause,
        )

    def _copy(self, field: FieldType, value: Any, row: Row) -> None:
        self._copying = True
        for target in field.copy_to:
            level, holder = self._layout.nested_parent(target), row
            while holder.parent is not None and holder.owner.nested_path != level:
                holder = holder.parent
            self._entry(holder.owner, target.removeprefix(holder.owner.prefix), value, holder)
        self._copying = False

    def _grow(self) -> Growth:
        if self._growth is None:
            self._growth = Growth(self._mapping)
            self._layout = self._growth.layout
        return self._growth

    def _unmapped(self, parent: ObjectType, key: str, value: Any, row: Row) -> None:
        path = parent.prefix + key
        if path == "_doc_count":
            self._value(metadata_field(path), value, row)
            return
        self._check_name(path, key)
        if path in self._mapping.runtime_fields or parent.dynamic == "false":
            return
        if parent.dynamic == "strict":
            within = parent.path or "_doc"
            reason = (
                f"mapping set to strict, dynamic introduction of [{key}] within [{within}] is not allowed"
            )
            raise DocumentFault(reason, path, type="strict_dynamic_mapping_exception")
        if (choice := self._choose(parent, path, value)) is None:
            return
        if choice.runtime and choice.definition["type"] == "object":
            self._mapped(parent, ObjectType.of(path, {}, parent), value, row)  # It stays out of the mapping.
        elif node := self._grow().add(parent, key, choice):
            self._mapped(parent, node, value, row)
        elif path not in self._grow().runtime:
            self._ignored.add(path)

    def _check_name(self, path: str, key: str) -> None:
        if not key.strip():
            raise EsplanError(f"field name cannot be an empty string or only whitespace: ['{path}']")
        if path in METADATA_NAMES:
            reason = f"Field [{path}] is a metadata field and cannot be added inside a document."
            raise DocumentFault(f"{reason} Use the index API request parameters.", path)
        if path in self._layout.declared_aliases:
            raise DocumentFault(
                f"Cannot {'copy' if self._copying else 'write'} to a field alias [{path}].", path
            )

    def _choose(self, parent: ObjectType, path: str, value: Any) -> Choice | None:
        """The first value that is not null decides."""
        rules, template_name = self._mapping.dynamic_rules, self._template_names.get(path)
        first = next((item for item in leaves_of(value) if item is not None), None)
        if first is None or (self._growth and path in self._growth.runtime):
            return None
        if type(value) is list and (whole := rules.choose_for_array(path, template_name)):
            return whole
        choice = rules.choose(path, first, parent.dynamic, template_name)
        if choice == Choice({"type": "float"}) and _is_vector(value):
            return Choice({"type": "dense_vector"}, whole=True)
        return choice


def ignored_fields(mapping: Mapping, source: Json) -> list[str]:
    """The `_ignored` of a document that was accepted."""
    try:
        rows, _ = Walker(mapping, Document("", ""), {}).read(source)
    except DocumentFault:  # The mapping has become stricter since.
        return []
    return sorted(rows[-1].get(IGNORED_FIELD, ()))


def _holds_object(value: Any) -> bool:
    return any(type(item) is dict for item in leaves_of(value))


def _is_vector(value: Any) -> bool:
    sized = type(value) is list and MIN_DYNAMIC_DIMS <= len(value) <= MAX_DIMS
    return sized and set(map(type, value)) == {float}


def _reaches_root(row: Row) -> bool:
    """Whether `include_in_parent` already carries the row's values all the way up."""
    return row.parent is None or (row.owner.include_in_parent and _reaches_root(row.parent))
