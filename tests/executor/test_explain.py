import pytest

from esplan.engine.search.inspection import explain
from tests.executor.small_index import loaded, searchable

FILTER = "FieldExistsQuery [field=_primary_term]"


def descriptions(explanation):
    return [
        explanation["description"],
        *(text for part in explanation["details"] for text in descriptions(part)),
    ]


@pytest.mark.parametrize(
    ("query", "filtered"),
    [
        ({"match_all": {}}, True),
        ({"match_phrase": {"t": "a b"}}, True),
        ({"match": {"t": "a b"}}, False),
        ({"nested": {"path": "n", "query": {"match_all": {}}}}, False),
    ],
)
def test_a_query_that_might_match_nested_objects_is_explained_with_a_filter(query, filtered):
    search = searchable({"t": {"type": "text"}, "n": {"type": "nested"}}, [{"t": "a b", "n": {"v": 1}}])
    (hit,) = search({"query": query, "explain": True})["hits"]["hits"]
    assert hit["_explanation"]["value"] == hit["_score"]
    assert any(FILTER in text for text in descriptions(hit["_explanation"])) == filtered


def test_optional_clauses_that_do_not_match_are_left_out():
    engine = loaded({"t": {"type": "text"}}, [{"t": "a"}])

    def why(text, **options):
        body = {"query": {"match": {"t": {"query": text, **options}}}}
        return explain(engine, engine.resolve("books")[0], "0", body)["explanation"]

    assert descriptions(why("b c")) == ["No matching clauses"]
    short = why("a b c", minimum_should_match=2)
    assert short["description"] == "Failure to match minimum number of optional clauses: 2"
    assert len(short["details"]) == 1
