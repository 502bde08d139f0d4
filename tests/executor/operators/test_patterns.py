import pytest

from esplan.planner.queries.fuzzy import Fuzzy
from tests.executor.operators.indices import hits, index_of, matched, refusal, scores

WORDS = ["search", "search", "serach", "Searches", "sear", "seal", "search", "research"]


@pytest.fixture(scope="module")
def index():
    properties = {
        "text": {"type": "text"},
        "keyword": {"type": "keyword"},
        "column": {"type": "keyword", "index": False},
        "folded": {"type": "keyword", "normalizer": "lowercase"},
        "flat": {"type": "flattened"},
        "n": {"type": "integer"},
    }
    documents = [
        {
            "text": f"a {word}",
            "keyword": word,
            "column": word,
            "folded": word,
            "flat": {"a": word, "b": "sea"},
        }
        for word in WORDS
    ]
    return index_of(properties, documents)


@pytest.mark.parametrize("field", ["keyword", "column", "runtime", "flat.a"])
@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        ("prefix", {"value": "sear"}, {0, 1, 4, 6}),
        ("prefix", {"value": "SEARC", "case_insensitive": True}, {0, 1, 3, 6}),
        ("wildcard", {"value": "*ear?h"}, {0, 1, 6, 7}),
        ("regexp", {"value": "sea.&~(.*l)"}, {4}),
        ("fuzzy", {"value": "search", "fuzziness": 1}, {0, 1, 2, 6}),
        ("fuzzy", {"value": "search", "fuzziness": 1, "transpositions": False}, {0, 1, 6}),
    ],
)
def test_every_kind_of_keyword_gives_the_same_matches(index, field, kind, options, expected):
    runtime = {"runtime": {"type": "keyword", "script": "emit(doc['keyword'].value)"}}
    found = hits(index, {kind: {field: options}}, runtime_mappings=runtime)
    assert {int(hit["_id"]) for hit in found} == expected


def test_a_normalizer_applies_to_the_pattern(index):
    assert matched(index, {"wildcard": {"folded": "SEARCH*S"}}) == {3}
    assert matched(index, {"prefix": {"folded": "RE"}}) == {7}


def test_a_rare_misspelling_borrows_the_idf_of_the_commonest_term(index):
    exact = scores(index, {"term": {"text": "search"}})[0]
    fuzzy = scores(index, {"fuzzy": {"text": {"value": "search", "fuzziness": 1}}})
    assert fuzzy == pytest.approx({0: exact, 1: exact, 6: exact, 2: exact * 5 / 6})


def test_max_expansions_keeps_the_nearest_terms_and_then_the_first(index):
    assert matched(index, {"fuzzy": {"text": {"value": "search", "max_expansions": 3}}}) == {0, 1, 2, 6, 7}


def test_rewrite_chooses_the_terms_and_their_scores(index):
    def prefix(rewrite):
        return scores(index, {"prefix": {"text": {"value": "sear", "rewrite": rewrite, "boost": 2}}})

    assert prefix("constant_score") == dict.fromkeys([0, 1, 3, 4, 6], 2)
    assert prefix("top_terms_boost_1") == {4: 2}
    assert prefix("scoring_boolean") == scores(
        index, {"match": {"text": {"query": "sear search searches", "boost": 2}}}
    )


def test_the_first_segment_fills_a_phrase_prefixs_quota(index):
    assert matched(index, {"match_phrase_prefix": {"text": "a sea"}}) == {0, 1, 3, 4, 5, 6}
    first_only = {"match_phrase_prefix": {"text": {"query": "a sea", "max_expansions": 1}}}
    assert matched(index, first_only) == {0, 1, 6}


def test_a_fuzzy_node_judges_one_term_as_the_dictionary_walk_does():
    assert list(filter(Fuzzy("f", "search", 2, 1).matches, WORDS[1:6] + WORDS[7:])) == [
        "search",
        "serach",
        "sear",
    ]


def test_a_term_that_two_fuzzy_words_share_is_scored_once_with_both_boosts(index):
    def scores_by_term(text):
        query = {"match": {"text": {"query": text, "fuzziness": 1}}}
        (hit,) = hits(index, {"bool": {"must": query, "filter": {"ids": {"values": ["0"]}}}}, explain=True)
        return hit["_score"], str(hit["_explanation"]).count("weight(text:search ")

    (exact, _), (near, _) = scores_by_term("search"), scores_by_term("searcx")
    assert scores_by_term("search searcx") == (pytest.approx(exact + near), 1)


def test_refusals(index):
    assert "not on [n] which is of type [integer]" in refusal(index, {"prefix": {"n": "1"}})
    assert "The length of regex [1001]" in refusal(index, {"regexp": {"text": "a" * 1001}})
    assert "too_complex_to_determinize" in refusal(index, {"regexp": {"text": ".*a.{30}"}})
