"""Queries for exact values."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator

from esplan.grammar.base import AnyCase, Flag, Model, OneOrMany, Scalar
from esplan.grammar.faults import describe, malformed, parse
from esplan.grammar.queries.base import FieldAmongOptions, FieldQuery, QueryModel
from esplan.runtime.json import Json


class MatchAllQuery(QueryModel):
    kind = "match_all"


class MatchNoneQuery(QueryModel):
    kind = "match_none"


class TermQuery(FieldQuery):
    kind = "term"
    short_form = "value"

    value: Scalar
    case_insensitive: Flag = False

    @classmethod
    def respell(cls, options: Json) -> Json:
        return cls.renamed(options, "term", "value")


class TermsLookup(Model):
    index: str
    id: str
    path: str
    routing: str | None = None


def _values_or_lookup(value: Any, parse_values: ValidatorFunctionWrapHandler) -> Any:
    return parse(TermsLookup, value, name="terms_lookup") if isinstance(value, dict) else parse_values(value)


class TermsQuery(FieldAmongOptions):
    kind = "terms"
    holder = "values"

    if TYPE_CHECKING:
        values: tuple[Scalar, ...] | TermsLookup
    else:  # A union would report each fault once for either member.
        values: Annotated[tuple[Scalar, ...], WrapValidator(_values_or_lookup)]

    @classmethod
    def unwrap(cls, body: Json) -> Json:
        options = super().unwrap(body)
        if not isinstance(options["values"], list | tuple | dict):
            field = options["field"]
            help = f"give it an array, or use `term` for the one value {describe(options['values'])}"
            raise malformed(f"[terms] query does not support [{field}]", field, code="wrong-type", help=help)
        return options


class RangeQuery(FieldQuery):
    kind = "range"

    gt: Scalar | None = None
    gte: Scalar | None = None
    lt: Scalar | None = None
    lte: Scalar | None = None
    format: str | None = None
    time_zone: str | None = None
    relation: Annotated[Literal["intersects", "contains", "within"], AnyCase] = "intersects"

    @classmethod
    def respell(cls, options: Json) -> Json:
        """Of two bounds on one side, the later wins."""
        for pair in (("gt", "gte"), ("lt", "lte")):
            if pair[0] in options and pair[1] in options:
                earlier = next(key for key in options if key in pair)
                options = {key: value for key, value in options.items() if key != earlier}
        return options


class ExistsQuery(QueryModel):
    kind = "exists"

    field: Annotated[str, Field(min_length=1)]


class IdsQuery(QueryModel):
    kind = "ids"

    values: OneOrMany[str] = ()
