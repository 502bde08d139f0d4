"""Highlighting, through whole searches."""

import pytest

from tests.executor.small_index import refused, searchable

FOX = "The quick brown fox jumps. A lazy dog sleeps all day long. Foxes and dogs are quick to make friends."
MAPPING = {
    "body": {
        "type": "text",
        "term_vector": "with_positions_offsets",
        "fields": {"en": {"type": "text", "analyzer": "english"}},
    },
    "title": {"type": "text"},
    "tag": {"type": "keyword", "ignore_above": 8},
}


def marks(text, query, field="body", settings=None, **options):
    search = searchable(MAPPING, [{"body": text, "title": text, "tag": text}], settings)
    (hit,) = search({"query": query, "highlight": {"fields": {field: options}}})["hits"]["hits"]
    return hit.get("highlight", {}).get(field)


def match(text, field="body", **options):
    return {"match": {field: {"query": text, **options}}}


def phrase(text, **options):
    return {"match_phrase": {"body": {"query": text, **options}}}


def spans(*words):
    return [{"span_term": {"body": word}} for word in words]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (match("b d"), "a [b] c [d] [b] cat"),
        (phrase("b c"), "a [b c] d b cat"),
        (phrase("c a", slop=3), "[a b c] d b cat"),
        ({"match_phrase_prefix": {"body": "b ca"}}, "a b c d [b cat]"),
        ({"prefix": {"body": "c"}}, "a b [c] d b [cat]"),
        ({"fuzzy": {"body": "cut"}}, "a b c d b [cat]"),
        ({"range": {"body": {"gt": "c", "lte": "d"}}}, "a b c [d] b [cat]"),
        ({"span_near": {"clauses": spans("c", "b"), "slop": 1}}, "a b [c d b] cat"),
        ({"intervals": {"body": {"match": {"query": "d cat", "ordered": True}}}}, "a b c [d b cat]"),
        ({"combined_fields": {"query": "d", "fields": ["body", "title"]}}, "a b c [d] b cat"),
        ({"bool": {"should": [match("a"), match("d zebra", operator="and")]}}, "[a] b c d b cat"),
        ({"bool": {"should": [match("a"), match("d c", operator="and")]}}, "[a] b [c] [d] b cat"),
        ({"bool": {"filter": match("a"), "must_not": phrase("d c")}}, "[a] b c d b cat"),
        (
            {"function_score": {"query": match("a"), "functions": [{"filter": match("d"), "weight": 2}]}},
            "[a] b c d b cat",
        ),
        ({"more_like_this": {"fields": ["body"], "like": "cat cat", "min_doc_freq": 1}}, "a b c d b [cat]"),
    ],
)
def test_what_each_query_marks(query, expected):
    assert marks("a b c d b cat", query, pre_tags=["["], post_tags=["]"]) == [expected]


def test_without_weight_matches_every_term_is_marked_alone():
    query = {"bool": {"should": [phrase("a b"), match("c zebra", operator="and")]}}
    settings = {"highlight.weight_matches_mode.enabled": False}
    assert marks("a b c a", query, settings=settings) == ["<em>a</em> <em>b</em> <em>c</em> a"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            {"fragment_size": 60},
            [
                "The <em>quick</em> brown fox jumps. A lazy <em>dog</em> sleeps all day long.",
                "Foxes and dogs are <em>quick</em> to make <em>friends</em>.",
            ],
        ),
        (
            {"fragment_size": 20},
            [
                "The <em>quick</em> brown fox jumps",
                "A lazy <em>dog</em> sleeps all",
                "Foxes and dogs are <em>quick</em>",
                "to make <em>friends</em>.",
            ],
        ),
        (
            {"fragment_size": 0, "number_of_fragments": 2, "order": "score"},
            [
                "Foxes and dogs are <em>quick</em> to make <em>friends</em>.",
                "A lazy <em>dog</em> sleeps all day long.",
            ],
        ),
        (
            {"boundary_scanner": "word"},
            ["<em>quick</em>", "<em>dog</em>", "<em>quick</em>", "<em>friends</em>"],
        ),
        (
            {"type": "plain", "fragment_size": 30, "order": "score"},
            [
                ". Foxes and dogs are <em>quick</em> to make <em>friends</em>.",
                "The <em>quick</em> brown fox jumps. A",
                " lazy <em>dog</em> sleeps all day long",
            ],
        ),
        (
            {"type": "fvh", "fragment_size": 25},
            [
                "The <em>quick</em> brown fox jumps",
                "jumps. A lazy <em>dog</em> sleeps all day",
                "and dogs are <em>quick</em> to make friends",
            ],
        ),
        (
            {"type": "fvh", "fragment_size": 18, "number_of_fragments": 1, "boundary_scanner": "sentence"},
            ["The <em>quick</em> brown fox jumps. "],
        ),
    ],
)
def test_fragments(options, expected):
    assert marks(FOX, match("quick dog friends"), **options) == expected


def test_values_are_separate_fragments_and_a_phrase_does_not_cross_them():
    query = {"bool": {"should": [phrase("b c"), match("a d")]}}
    assert marks([" a b", "c", "d "], query, number_of_fragments=0) == [" <em>a</em> b", "<em>d</em> "]


def test_keywords_are_marked_whole_unless_they_were_ignored():
    assert marks(["a b", "a b c d e f"], {"prefix": {"tag": "a"}}, "tag") == ["<em>a b</em>"]


def test_other_fields_mark_only_when_asked():
    assert marks("dogs bark", match("dogs", "title")) is None
    assert marks("dogs bark", match("dogs", "title"), require_field_match=False) == ["<em>dogs</em> bark"]
    assert marks("dogs bark", match("dog", "body.en"), matched_fields=["body.en"]) == ["<em>dogs</em> bark"]
    assert marks("dogs bark", match("dogs"), highlight_query=match("bark")) == ["dogs <em>bark</em>"]


def test_the_html_encoder_escapes_the_text_and_not_the_tags():
    search = searchable(MAPPING, [{"body": "<i>a & b</i>"}])
    (hit,) = search({"query": match("a"), "highlight": {"encoder": "html", "fields": {"b*y": {}}}})["hits"][
        "hits"
    ]
    assert hit["highlight"] == {"body": ["&lt;i&gt;<em>a</em> &amp; b&lt;&#x2F;i&gt;"]}


@pytest.mark.parametrize(
    ("kind", "expected"), [("unified", "The quick brown"), ("plain", "The quick"), ("fvh", "The quick brown")]
)
def test_no_match_size(kind, expected):
    assert marks(FOX, {"match_all": {}}, type=kind, no_match_size=12) == [expected]


def test_a_long_field_is_refused_unless_the_request_cuts_it():
    long = {"text": "a b c d a", "query": match("a", "title"), "field": "title"}
    settings = {"highlight.max_analyzed_offset": 5}
    with refused("max_analyzed_offset"):
        marks(**long, settings=settings)
    assert marks(**long, settings=settings, max_analyzed_offset=-1) == ["<em>a</em> b c d a"]


def test_fvh_needs_term_vectors():
    with refused("term vector"):
        marks("a", match("a", "title"), "title", type="fvh")
