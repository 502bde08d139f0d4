import pytest

import esplan
from esplan.backends.base import Refusal, search
from esplan.backends.tantivy import TantivyBackend
from esplan.runtime.errors import EsplanError
from esplan.schema.mapping import Mapping
from esplan.testing.backend_kit import check_backend

MAPPINGS = {"properties": {"a": {"type": "text"}, "b": {"type": "text"}, "n": {"type": "long"}}}
DOCUMENTS = {"1": {"a": ["red", "fox"], "b": "red red"}, "2": {"a": "a red fox", "b": "fox"}}


def test_random_requests_get_the_executors_hits_and_scores():
    report = check_backend(TantivyBackend, families=["values", "text"], requests=150)
    assert report.agreed == 150, report


@pytest.mark.parametrize(
    "query",
    [
        {"match_phrase": {"a": "red fox"}},
        {"dis_max": {"queries": [{"term": {"a": "red"}}, {"term": {"b": "red"}}], "tie_breaker": 0.1}},
        {"range": {"a": {"gt": "a", "lt": "red"}}},
    ],
)
def test_values_are_kept_apart_and_plain_terms_are_not_summed(query):
    with esplan.memory() as engine:
        index = engine.create_index("i", mappings=MAPPINGS)
        index.bulk(({"_id": id, **source} for id, source in DOCUMENTS.items()), refresh=True)
        responses = (
            index.search({"query": query}),
            search(TantivyBackend(Mapping.parse(MAPPINGS), DOCUMENTS), {"query": query}),
        )
    expected, found = ({hit["_id"]: hit["_score"] for hit in each["hits"]["hits"]} for each in responses)
    assert expected and found == pytest.approx(expected, abs=1e-4)


def test_slop_is_refused():
    with pytest.raises(Refusal, match=r"no slop.*at \[query.match_phrase.a\]"):
        search(
            TantivyBackend(Mapping.parse(MAPPINGS), {}),
            {"query": {"match_phrase": {"a": {"query": "x y", "slop": 1}}}},
        )


def test_a_faulty_value_is_refused():
    with pytest.raises(EsplanError, match=r"the document \[1\] has a faulty value in \[n\]"):
        TantivyBackend(Mapping.parse(MAPPINGS), {"1": {"n": "many"}})
