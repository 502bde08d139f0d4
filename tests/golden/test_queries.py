import json

from esplan.grammar.queries.base import query_models
from tests.golden.books import each_case, load, outcome, sections


@each_case("queries")
def test_query(books, case, golden):
    body = {"query": case}
    plan = sections(books.plan(body), "Lucene query", "Rewrites", "Physical plan")
    assert {**body, "plan": plan, **outcome(books, body)} == golden


def test_every_query_has_a_case():
    cases = load("queries")
    assert [kind for kind in query_models() if f'"{kind}":' not in json.dumps(cases.get(kind))] == []
