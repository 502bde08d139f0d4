"""A `term` or `terms` query for a value that analysis would have changed.

A text field holds tokens, and these queries do not analyse their value, so it matches none of them.

    {"query": {"term": {"title": "Shard Routing"}}}

    {"query": {"term": {"title.keyword": "Shard Routing"}}}
"""

from collections.abc import Iterator

from esplan.grammar.base import as_text
from esplan.grammar.queries.terms import TermQuery, TermsQuery
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site
from esplan.planner.lint.values import exact_values, keyword_of

rule = Rule(__name__, "wrong", needs_mapping=True)


@rule.on(TermQuery, TermsQuery)
def check(model: TermQuery | TermsQuery, site: Site) -> Iterator[Finding]:
    field = site.field
    if not (field and field.kind == "text" and field.index_analyzer):
        return
    any_case = isinstance(model, TermQuery) and model.case_insensitive
    keyword = keyword_of(field, site.mapping)
    for value, at in exact_values(model, site):
        text = as_text(value)
        tokens = field.index_analyzer.terms(text)
        if text not in tokens and not (any_case and text.lower() in tokens):
            fact = (
                f"`{model.field}` is analysed text, which holds `{text}` as the tokens [{', '.join(tokens)}]"
            )
            whole = f", or did you mean `{keyword}`?" if keyword else ""
            yield Finding(fact, f"use `match` to look for the tokens{whole}", at)
