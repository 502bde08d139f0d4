"""`should` beside `must` or `filter`, with no `minimum_should_match`.

On its own, one `should` clause has to match. Beside a required clause none has to, so they stop
narrowing the results and only add to the score.

    {"query": {"bool": {"filter": {"term": {"year": 2024}},
                        "should": [{"term": {"tags": "search"}}, {"term": {"tags": "ranking"}}]}}}

    {"query": {"bool": {"filter": {"term": {"year": 2024}}, "minimum_should_match": 1,
                        "should": [{"term": {"tags": "search"}}, {"term": {"tags": "ranking"}}]}}}
"""

from collections.abc import Iterator

from esplan.grammar.queries.compound import BoolQuery
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site

rule = Rule(__name__, "wrong")


@rule.on(BoolQuery)
def check(model: BoolQuery, site: Site) -> Iterator[Finding]:
    if model.should and (model.must or model.filter) and model.minimum_should_match is None:
        effect = "only adds to the score" if site.scored else "does nothing here, where there are no scores"
        fact = f"beside `{'must' if model.must else 'filter'}`, `should` is optional and {effect}"
        help = 'set "minimum_should_match" to 1 to require one clause, or to 0 if this is meant'
        yield Finding(fact, help, site.place("should"))
