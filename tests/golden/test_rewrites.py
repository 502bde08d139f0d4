import esplan
from tests.golden.books import each_case, load, sections


@each_case("rewrites")
def test_rewrite(case, golden):
    assert sections(esplan.compile(case, load("index")), "Lucene query", "Rewrites") == golden
