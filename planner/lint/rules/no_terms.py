"""A text that analysis leaves nothing of.

Stop words and punctuation make no tokens, and a query with no tokens matches no document.

    {"query": {"match": {"summary": "to be or not to be"}}}

    {"query": {"match": {"summary": {"query": "to be or not to be", "zero_terms_query": "all"}}}}
"""

from collections.abc import Iterator

from esplan.grammar.queries.fulltext import TextOptions
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site
from esplan.planner.text.options import NO_TERMS
from esplan.planner.tree import Bool

rule = Rule(__name__, "wrong", needs_mapping=True)


@rule.on(TextOptions)
def check(model: TextOptions, site: Site) -> Iterator[Finding]:
    if site.tree in (NO_TERMS, Bool()) and "zero_terms_query" not in model.model_fields_set:
        help = "search a field whose analyzer keeps these words"
        if "zero_terms_query" in type(model).model_fields:
            help += ', or set "zero_terms_query": "all"'
        yield Finding(f"`{model.query}` analyses to no tokens, so nothing matches", help, site.place("query"))
