"""Phrases on `search_as_you_type`, which are answered and scored by its sub-fields."""

from esplan.planner.text.graph import Line
from esplan.planner.text.subfields import is_derived, prefix_field_for, shingle_field_for
from esplan.planner.tree import Query, Term
from esplan.schema.fields import FieldType
from esplan.schema.mapping import Mapping


def as_shingles(field: FieldType, line: Line, mapping: Mapping) -> tuple[FieldType, Line] | None:
    """An exact phrase as a shorter one of overlapping runs of words."""
    found = shingle_field_for(field, len(line.slots), mapping)
    if found is None or not _is_plain(line):
        return None
    (shingles, size), words = found, [word for (word,) in line.slots]
    starts = range(len(words) - size + 1)
    return shingles, Line(tuple((" ".join(words[i : i + size]),) for i in starts), tuple(starts))


def with_indexed_prefix(field: FieldType, line: Line, mapping: Mapping) -> Query | None:
    """An unfinished exact phrase of shingles, whose last needs no expansion."""
    prefixes = prefix_field_for(field, line.slots[-1][0], mapping)
    if prefixes is None or not is_derived(field) or not _is_plain(line):
        return None
    *finished, last = (text for (text,) in line.slots)
    if not finished:
        return Term(prefixes.name, last)
    from esplan.planner.queries.spans import Span, SpanMask, SpanNear, SpanTerm

    clauses: list[Span] = [SpanTerm(field.name, text) for text in finished]
    return SpanNear(field.name, (*clauses, SpanMask(field.name, SpanTerm(prefixes.name, last))), 0, True)


def _is_plain(line: Line) -> bool:
    return line.positions == tuple(range(len(line.slots))) and all(len(slot) == 1 for slot in line.slots)
