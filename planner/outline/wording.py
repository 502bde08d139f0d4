"""A clause as its author would know it."""

from dataclasses import replace

from esplan.planner.tree import Query, Range, Term, Value, ValueSet
from esplan.schema.fields import FieldType
from esplan.schema.mapping import Mapping


def readable(query: Query, mapping: Mapping) -> str:
    """As Lucene prints it, but with dates, addresses and booleans spelt out, and `*` for an open end."""
    return str(_spelt_out(query, mapping))


def _spelt_out(query: Query, mapping: Mapping) -> Query:
    if isinstance(query, Term) and getattr(mapping.field(query.field), "kind", None) == "boolean":
        return replace(query, text="true" if query.text == "T" else "false")
    if not isinstance(query, Range | ValueSet):
        return query.map_children(lambda child, _: _spelt_out(child, mapping))
    field = mapping.field(query.field)
    if field is None or field.kind not in ("number", "date", "ip", "boolean"):
        return query
    if isinstance(query, ValueSet):
        return replace(query, values=tuple(_spelt(value, field) for value in query.values))
    extremes = (None, *(field.bounds(None, None) or ())[:2])
    low, high = (
        None if end is None or end in extremes else _spelt(end, field) for end in (query.low, query.high)
    )
    return replace(query, low=low, high=high) if query.low != query.high or low else query


def _spelt(value: Value, field: FieldType) -> bytes:
    shown = field.value_format().format(value)
    return (f"{shown:.7g}" if field.type in ("float", "half_float") else str(shown)).encode()
