"""A value longer than its keyword field's `ignore_above`.

Such values are kept in the source but never indexed, so no document can be found by one.

    {"query": {"term": {"title.keyword": "A title that runs on for longer than thirty characters"}}}

    {"query": {"match_phrase": {"title": "A title that runs on for longer than thirty characters"}}}
"""

from collections.abc import Iterator

from esplan.grammar.base import as_text
from esplan.grammar.queries.fulltext import MatchQuery
from esplan.grammar.queries.terms import TermQuery, TermsQuery
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site
from esplan.planner.lint.values import exact_values

rule = Rule(__name__, "wrong", needs_mapping=True)


@rule.on(TermQuery, TermsQuery, MatchQuery)
def check(model: TermQuery | TermsQuery | MatchQuery, site: Site) -> Iterator[Finding]:
    if (limit := getattr(site.field, "ignore_above", None)) is None:
        return
    for value, at in exact_values(model, site):
        if (length := len(as_text(value))) > limit:
            fact = f"this value has {length} characters, and `{model.field}` indexes none above {limit}"
            yield Finding(fact, "search a text field, or raise `ignore_above` and reindex", at)
