from tests.golden.books import each_case, sections


@each_case("aggregations")
def test_aggregation(books, case, golden):
    body = {"size": 0, "aggs": case}
    plan = sections(books.plan(body), "Aggregations")
    assert {"plan": plan, "aggregations": books.search(body)["aggregations"]} == golden
