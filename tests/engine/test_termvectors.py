import pytest

from esplan.engine.termvectors import multi_term_vectors, term_vectors
from tests.executor.small_index import loaded


@pytest.fixture(scope="module")
def engine():
    properties = {"body": {"type": "text"}, "title": {"type": "text", "term_vector": "with_positions"}}
    return loaded(properties, [{"body": ["😀 a", "b a"], "title": "One"}, {"body": "a"}])


def test_without_fields_it_gives_what_the_mapping_keeps(engine):
    assert term_vectors(engine, "books", "0", {"field_statistics": False})["term_vectors"] == {
        "title": {"terms": {"one": {"term_freq": 1, "tokens": [{"position": 0}]}}}
    }


def test_places_and_statistics(engine):
    body = term_vectors(engine, "books", "0", {"fields": ["b*"], "term_statistics": True})["term_vectors"][
        "body"
    ]
    assert body["field_statistics"] == {"sum_doc_freq": 4, "doc_count": 2, "sum_ttf": 5}
    assert body["terms"]["a"] == {
        "doc_freq": 2,
        "ttf": 3,
        "term_freq": 2,
        "tokens": [
            {"position": 1, "start_offset": 3, "end_offset": 4},
            {"position": 103, "start_offset": 7, "end_offset": 8},
        ],
    }


def test_a_filter_keeps_the_most_telling_terms_of_a_given_document(engine):
    request = {"doc": {"body": "a b unseen"}, "filter": {"max_num_terms": 1}}
    assert list(term_vectors(engine, "books", None, request)["term_vectors"]["body"]["terms"]) == ["b"]


def test_each_of_several_documents_is_found_or_fails_alone(engine):
    docs = [{"_id": "1"}, {"_id": "9"}, {"_index": "none", "_id": "1"}]
    found, absent, failed = multi_term_vectors(engine, "books", {"docs": docs, "fields": "body"})["docs"]
    assert list(found["term_vectors"]["body"]["terms"]) == ["a"]
    assert (absent["found"], failed["error"]["type"]) == (False, "index_not_found_exception")
