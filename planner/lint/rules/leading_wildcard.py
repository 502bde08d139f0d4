"""A pattern that starts with a wildcard.

With no prefix to seek to, every term of the field is read.

    {"query": {"wildcard": {"tags": "*ing"}}}

    {"query": {"wildcard": {"tags": "rank*"}}}
"""

from collections.abc import Iterator

from esplan.grammar.queries.fulltext import QueryStringQuery
from esplan.grammar.queries.patterns import RegexpQuery, WildcardQuery
from esplan.grammar.query_string import Text
from esplan.planner.lint.query_text import clauses_of
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site

rule = Rule(__name__, "slow")

_OPEN_STARTS = {"wildcard": ("*", "?"), "regexp": (".", "@")}
_HELP = "index the field with an `ngram` or a `reverse` filter, or map it as `wildcard`"


@rule.on(WildcardQuery, RegexpQuery)
def pattern(model: WildcardQuery | RegexpQuery, site: Site) -> Iterator[Finding]:
    if _starts_open(model.kind, model.value) and not (site.field and site.field.type == "wildcard"):
        yield Finding(_fact(model.value), _HELP, site.place("value"))


@rule.on(QueryStringQuery)
def pattern_in_text(model: QueryStringQuery, site: Site) -> Iterator[Finding]:
    for value, offset, *_ in clauses_of(model):
        if isinstance(value, Text) and _starts_open(value.kind, value.text):
            yield Finding(_fact(value.text), _HELP, site.place("query"), offset)


def _starts_open(kind: str, text: str) -> bool:
    return text != "*" and text.startswith(_OPEN_STARTS.get(kind, ()))


def _fact(text: str) -> str:
    return f"`{text}` has no fixed start, so every term of the field is read"
