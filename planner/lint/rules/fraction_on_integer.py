"""A fraction against a field of whole numbers.

The field cuts the fractions off what it indexes. A term with one matches nothing, and a bound with one
stands for the next whole number. `--fix` writes that number.

    {"query": {"range": {"year": {"gte": 2020.5}}}}

    {"query": {"range": {"year": {"gte": 2021}}}}
"""

import math
from collections.abc import Iterator

from esplan.grammar.base import Scalar
from esplan.grammar.diagnostics import Replace
from esplan.grammar.queries.fulltext import MatchQuery
from esplan.grammar.queries.terms import RangeQuery, TermQuery, TermsQuery
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site
from esplan.planner.lint.values import WHOLE_NUMBERS, bounds_of, exact_values

rule = Rule(__name__, "wrong", needs_mapping=True)

_HELP = "map the field as `float` or `scaled_float` if its values have fractions"


@rule.on(TermQuery, TermsQuery, MatchQuery)
def exact(model: TermQuery | TermsQuery | MatchQuery, site: Site) -> Iterator[Finding]:
    if site.field and site.field.type in WHOLE_NUMBERS:
        for value, at in exact_values(model, site):
            if _fraction(value):
                yield Finding(f"`{model.field}` holds whole numbers, so {value} matches nothing", _HELP, at)


@rule.on(RangeQuery)
def bound(model: RangeQuery, site: Site) -> Iterator[Finding]:
    if site.field and site.field.type in WHOLE_NUMBERS:
        for key, value in bounds_of(model).items():
            if number := _fraction(value):
                whole = math.ceil(number) if key in ("gte", "lt") else math.floor(number)
                fact = f"`{model.field}` holds whole numbers, so `{key}` {value} means `{key}` {whole}"
                yield Finding(fact, f"write {whole}, or {_HELP}", site.place(key), fix=Replace(whole))


def _fraction(value: Scalar) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) and not number.is_integer() else None
