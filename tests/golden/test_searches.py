from esplan.grammar.retrievers import KINDS
from tests.golden.books import each_case, load, outcome


@each_case("searches")
def test_search(books, case, golden):
    assert {"plan": books.plan(case), **outcome(books, case)} == golden


def test_response(books, golden):
    body = {
        "query": {"match": {"title": "fox"}},
        "_source": ["title"],
        "highlight": {"fields": {"title": {}}},
    }
    assert books.search(body | {"explain": True}) == golden


def test_every_retriever_has_a_case():
    assert KINDS.keys() <= load("searches").keys()
