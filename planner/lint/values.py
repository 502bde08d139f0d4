"""For the rules that look at a query's values."""

from esplan.grammar.base import Scalar
from esplan.grammar.queries.fulltext import MatchQuery
from esplan.grammar.queries.terms import RangeQuery, TermQuery, TermsLookup, TermsQuery
from esplan.planner.lint.sites import Site
from esplan.runtime.errors import JsonPath
from esplan.schema.fields import FieldType
from esplan.schema.mapping import Mapping

WHOLE_NUMBERS = ("byte", "short", "integer", "long", "unsigned_long")


def exact_values(model: TermQuery | TermsQuery | MatchQuery, site: Site) -> list[tuple[Scalar, JsonPath]]:
    if isinstance(model, TermQuery):
        return [(model.value, site.place("value"))]
    if isinstance(model, MatchQuery):
        return [(model.query, site.place("query"))]
    values = () if isinstance(model.values, TermsLookup) else model.values
    return [(value, site.place(model.field, i)) for i, value in enumerate(values)]


def bounds_of(model: RangeQuery) -> dict[str, Scalar]:
    return {key: value for key in ("gt", "gte", "lt", "lte") if (value := getattr(model, key)) is not None}


def keyword_of(field: FieldType, mapping: Mapping) -> str | None:
    """The sub-field that holds a text field's whole values."""
    subfields = mapping.fields_matching(f"{field.name}.*").values()
    return next((subfield.name for subfield in subfields if subfield.kind == "keyword"), None)
