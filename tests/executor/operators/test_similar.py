"""combined_fields, more_like_this and percolate, each against the plainer query that it stands for."""

import pytest

from esplan.runtime.errors import EsplanError
from tests.executor.operators.indices import hits, index_of, matched, refusal, scores

TEXT = {"type": "text"}
BOOKS = [
    ("red fox", "the fox ran and the fox hid"),
    ("blue whale", "a whale is no fox"),
    ("red whale", "the red sea"),
    ("sea fox", "the sea is blue and the sea is deep"),
]


@pytest.fixture(scope="module")
def books():
    documents = [{"title": title, "body": body, "both": f"{title} {title} {body}"} for title, body in BOOKS]
    return index_of({"title": TEXT, "body": TEXT, "both": TEXT, "n": {"type": "long"}}, documents)


def test_combined_fields_score_as_one_field_that_repeats_the_heavier(books):
    combined = {"combined_fields": {"query": "red blue", "fields": ["title^2", "body"]}}
    # Its document frequency is the greatest of any one field's, which for `red` is that of the union.
    assert scores(books, combined)[0] == pytest.approx(scores(books, {"match": {"both": "red"}})[0])
    both_words = {"combined_fields": {"query": "red sea", "fields": ["title", "body"], "operator": "and"}}
    assert matched(books, both_words) == {2}
    assert "does not support" in refusal(books, {"combined_fields": {"query": "1", "fields": ["title", "n"]}})


def like(what, **options):
    return {"more_like_this": {"fields": ["body"], "like": what, "min_doc_freq": 1, **options}}


def test_more_like_this_keeps_the_terms_with_the_highest_tf_idf(books):
    text = "the the sea sea deep deep fox"
    assert scores(books, like(text, max_query_terms=2)) == scores(books, {"match": {"body": "sea deep"}})
    assert scores(books, like(text, unlike="sea", stop_words=["the"])) == scores(
        books, {"term": {"body": "deep"}}
    )


def test_a_liked_document_is_left_out_unless_included(books):
    expected = scores(books, {"match": {"body": "the fox"}})
    assert scores(books, like({"_id": "0"}, include=True)) == expected
    assert scores(books, like({"doc": {"body": BOOKS[0][1]}})) == expected
    assert matched(books, like({"_id": "0"})) == set(expected) - {0}


@pytest.fixture(scope="module")
def alerts():
    queries = [
        {"match": {"body": "fox whale"}},
        {"match_phrase": {"body": "red fox"}},
        {"range": {"n": {"gt": 5}}},
        {"bool": {"must_not": {"term": {"body": "fox"}}}},
        {"bool": {"should": [{"term": {"body": "absent"}}, {"prefix": {"body": "wh"}}]}},
        {"term": {"body": "absent"}},
    ]
    documents = [*({"query": query} for query in queries), {"body": "no query"}]
    return index_of({"query": {"type": "percolator"}, "body": TEXT, "n": {"type": "long"}}, documents)


def test_percolate_shows_which_documents_each_query_matches(alerts):
    documents = [{"body": "a red fox", "n": 1}, {"body": "a whale", "n": 9, "new": True}]
    found = hits(alerts, {"percolate": {"field": "query", "documents": documents}})
    slots = {int(hit["_id"]): hit["fields"]["_percolator_document_slot"] for hit in found}
    assert slots == {0: [0, 1], 1: [0], 2: [1], 3: [1], 4: [1]}


def test_a_stored_query_scores_as_in_an_index_of_the_document_alone(alerts):
    document = {"body": "a red fox"}
    alone = scores(index_of({"body": TEXT}, [document]), {"match_phrase": {"body": "red fox"}})
    assert scores(alerts, {"percolate": {"field": "query", "document": document}})[1] == alone[0]
    assert "failed to parse" in refusal(alerts, {"percolate": {"field": "query", "document": {"n": "x"}}})


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"term": {"unmapped": "x"}}, "No field mapping can be found"),
        ({"range": {"n": {"gt": "many"}}}, "many"),
        ({"terms": {"n": {"index": "a", "id": "1", "path": "n"}}}, "looks up a document"),
    ],
)
def test_a_stored_query_that_cannot_run_fails_its_own_indexing(query, words):
    index = index_of(
        {"query": {"type": "percolator"}, "n": {"type": "long"}}, [{"query": {"term": {"n": 1}}}]
    )
    with pytest.raises(EsplanError, match=words):
        index.bulk([{"_id": "1", "query": query}, {"_id": "2", "query": {"match_all": {}}}], refresh=True)
    assert matched(index, {"percolate": {"field": "query", "document": {"n": 1}}}) == {0, 2}


def test_a_setting_lets_a_stored_query_name_unmapped_fields():
    settings = {"percolator.map_unmapped_fields_as_text": True}
    index = index_of(
        {"query": {"type": "percolator"}}, [{"query": {"match": {"new": "fox"}}}], settings=settings
    )
    assert matched(index, {"percolate": {"field": "query", "document": {"new": "a Fox"}}}) == {0}
