import pytest

import esplan
from esplan.engine.insight.contributions import contributions
from esplan.engine.insight.explanations import compare, explain_document, why_not
from esplan.runtime.pages import as_text

FIELDS = {
    "text": {"type": "text"},
    "tag": {"type": "keyword", "ignore_above": 5},
    "n": {"type": "integer"},
    "open": {"type": "boolean"},
    "ip": {"type": "ip"},
    "place": {"type": "geo_point"},
    "v": {"type": "dense_vector", "dims": 2, "similarity": "l2_norm"},
    "notes": {"type": "nested", "properties": {"by": {"type": "keyword"}, "stars": {"type": "integer"}}},
}
NOTES = [{"by": "ann", "stars": 1}, {"by": "bo", "stars": 5}]
DOCUMENTS = [
    {"_id": "a", "text": "quick brown fox", "tag": "too long", "n": 3, "open": True, "ip": "10.0.0.1"}
    | {"place": [5, 45], "v": [9, 9], "notes": NOTES},
    {"_id": "b", "text": "fox fox", "tag": "red", "n": 7, "v": [0, 0]},
    {"_id": "c", "text": "fox " + " ".join(f"w{n}" for n in range(20)) + " routing", "n": 7},
]
FOX, QUICK = {"match": {"text": "fox"}}, {"match": {"text": "quick"}}
NEAREST = {"field": "v", "query_vector": [0, 0], "k": 1}
TOKENS = "[quick, brown, fox]"
PLACES = "[quick@0, brown@1, fox@2]"


@pytest.fixture(scope="module")
def index():
    with esplan.memory(deterministic=True) as engine:
        index = engine.create_index("test", mappings={"properties": FIELDS})
        index.bulk(DOCUMENTS, refresh=True)
        yield index


def causes(index, body, id="a"):
    """The innermost rejections."""
    inquiry, found = index.inquire(body), []
    pending = why_not(inquiry, inquiry.standing(id))
    while pending:
        first, *pending = pending
        pending[:0] = first.causes
        found += [] if first.causes else [(first.asked, first.held)]
    return found


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (FOX, []),
        ({"term": {"text": "Fox"}}, [("text:Fox", TOKENS)]),
        ({"bool": {"must": FOX, "filter": {"range": {"n": {"gt": 3}}}}}, [("n:[4 TO *]", "3")]),
        ({"bool": {"must_not": {"term": {"open": True}}}}, [("not open:true", "true")]),
        ({"match": {"text": {"query": "fox dog", "minimum_should_match": 2}}}, [("text:dog", TOKENS)]),
        ({"match_phrase": {"text": "quick fox"}}, [('text:"quick fox"', PLACES)]),
        (
            {"span_first": {"match": {"span_term": {"text": "fox"}}, "end": 1}},
            [("spanFirst(text:fox, 1)", PLACES)],
        ),
        ({"multi_match": {"query": "z", "type": "cross_fields", "fields": "text"}}, [("text:z", TOKENS)]),
        ({"wildcard": {"text": "z*"}}, [("text:z*", TOKENS)]),
        ({"term": {"tag": "too long"}}, [("tag:too long", "no value within ignore_above (5)")]),
        ({"term": {"ip": "10.1.0.0/16"}}, [("ip:[10.1.0.0 TO 10.1.255.255]", '"10.0.0.1"')]),
        ({"ids": {"values": ["b"]}}, [("_id:(b)", "a")]),
        ({"term": {"notes.by": "ann"}}, [("notes.by:ann", "nothing outside a `nested` query on `notes`")]),
        (
            {
                "nested": {
                    "path": "notes",
                    "query": {"query_string": {"query": "notes.by:ann AND notes.stars:5"}},
                }
            },
            [("notes.stars:[5 TO 5]", "1"), ("notes.by:ann", "[bo]")],
        ),
        ({"script": {"script": "doc['n'].value > 5"}}, [("script doc['n'].value > 5", "3")]),
        ({"function_score": {"weight": 2, "min_score": 3}}, [("a score of at least 3", "2")]),
        (
            {"boosting": {"positive": {"term": {"n": 1}}, "negative": FOX, "negative_boost": 0}},
            [("n:[1 TO 1]", "3")],
        ),
        ({"knn": NEAREST}, [("a place among the 1 nearest in v", "a vector that is further away")]),
    ],
)
def test_the_clause_that_rejects_a_document_is_named(index, query, expected):
    assert causes(index, {"query": query}) == expected


@pytest.mark.parametrize(
    ("body", "asked"),
    [
        ({"post_filter": {"term": {"n": 3}}}, "n:[3 TO 3]"),
        ({"query": QUICK, "rescore": {"query": {"rescore_query": FOX}}}, "text:quick"),
        ({"min_score": 2}, "a score of at least 2"),
        ({"collapse": {"field": "n"}}, "the best hit of each group"),
        ({"sort": "n", "search_after": [7]}, "a place after the given sort values"),
        ({"knn": NEAREST}, "a place among the 1 nearest in v"),
        (
            {"retriever": {"rrf": {"retrievers": [{"standard": {"query": QUICK}}, {"knn": NEAREST}]}}},
            "text:quick",
        ),
    ],
)
def test_other_parts_of_a_request_reject_too(index, body, asked):
    assert causes(index, body, "c")[0][0] == asked


def test_of_many_tokens_the_nearest_are_shown(index):
    assert causes(index, {"query": {"term": {"text": "Routin"}}}, "c") == [
        ("text:Routin", "[routing] and 21 other terms")
    ]


def amounts(parts):
    return {
        label: amount
        for part in parts
        for label, amount in (
            amounts(part.parts) if part.amount is None else {part.label: part.amount}
        ).items()
    }


@pytest.mark.parametrize(
    ("query", "weights"),
    [
        ({"bool": {"should": [FOX, QUICK], "filter": {"term": {"n": 3}}}}, (1, 1)),
        ({"dis_max": {"queries": [FOX, QUICK], "tie_breaker": 0.25}}, (0.25, 1)),
        (
            {
                "function_score": {
                    "query": {"bool": {"must": [FOX, QUICK]}},
                    "field_value_factor": {"field": "n"},
                }
            },
            (3, 3),
        ),
        ({"script_score": {"query": {"bool": {"must": [FOX, QUICK]}}, "script": "_score * 2"}}, (2, 2)),
    ],
)
def test_each_term_gets_its_part_of_the_score(index, query, weights):
    fox, quick = (index.explain("a", each)["explanation"]["value"] for each in (FOX, QUICK))
    found = amounts(contributions(index.explain("a", query)["explanation"]))
    assert found == pytest.approx({"fox": weights[0] * fox, "quick": weights[1] * quick})


def test_a_document_below_the_page_has_its_rank(index):
    assert explain_document(index.inquire({"query": FOX, "size": 1}), "c").title.endswith("has rank 3")


def test_a_comparison_names_what_decides(index):
    def verdict(body):
        return as_text(compare(index.inquire(body), "c", "b")[:1])

    assert "tf 2 against 1; length 2 against 22" in verdict({"query": FOX})
    assert "They tie" in verdict({"sort": "n"})
    assert "its values are red against null" in verdict({"sort": "tag"})
