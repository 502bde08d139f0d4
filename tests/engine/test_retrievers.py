"""Retrievers against their children's own searches, fused by hand."""

import random
from collections import Counter

import pytest

import esplan
from esplan.runtime.errors import EsplanError

WORDS = ["red", "green", "blue", "fox", "owl"]
TEXT = {"standard": {"query": {"match": {"text": "red fox"}}}}
NEAR = {"knn": {"field": "v", "query_vector": [1, 0.5], "k": 8}}
RERANKERS = {
    "shortest": lambda query, texts: [len(query) - len(text) for text in texts],
    "broken": lambda query, texts: 1 / 0,
    "silent": lambda query, texts: [],
}


@pytest.fixture(scope="module", params=[1, 3])
def index(request):
    rng = random.Random(5)
    properties = {"v": {"type": "dense_vector"}, "tag": {"type": "keyword"}, "notes": {"type": "nested"}}
    with esplan.memory(rerankers=RERANKERS) as engine:
        index = engine.create_index(
            "r", mappings={"properties": properties}, settings={"number_of_shards": request.param}
        )
        documents = [
            {
                "_id": n,
                "text": " ".join(rng.choices(WORDS, k=rng.randint(1, 9))),
                "v": [rng.random(), rng.random()],
                "tag": rng.choice("ab"),
                "notes": [{"n": n}],
            }
            for n in range(40)
        ]
        index.bulk(documents, refresh=True)
        yield index


def hits(index, retriever, **body):
    return index.search({"retriever": retriever} | body)["hits"]["hits"]


def scores(index, retriever, **body):
    return {hit["_id"]: hit["_score"] for hit in hits(index, retriever, **body)}


def assert_best(found, expected, size):
    assert list(found.values()) == pytest.approx([score for _, score in expected.most_common(size)], rel=1e-5)
    assert found == pytest.approx({id: expected[id] for id in found}, rel=1e-5)


def test_rrf_sums_weighted_reciprocal_ranks(index):
    expected = Counter()
    for child, weight in ((TEXT, 1), (NEAR, 2.5)):
        expected.update({id: weight / (7 + rank) for rank, id in enumerate(scores(index, child, size=6), 1)})
    rrf = {
        "retrievers": [TEXT, {"retriever": NEAR, "weight": 2.5}],
        "rank_constant": 7,
        "rank_window_size": 6,
    }
    assert_best(scores(index, {"rrf": rrf}), expected, 6)


def test_linear_sums_normalized_scores(index):
    expected = Counter()
    for own in (scores(index, TEXT), scores(index, NEAR)):
        low, high = min(own.values()), max(own.values())
        expected.update({id: (score - low) / (high - low) for id, score in own.items()})
    linear = {"retrievers": [{"retriever": TEXT}, {"retriever": NEAR}], "normalizer": "minmax"}
    assert scores(index, {"linear": linear}) == pytest.approx(dict(expected.most_common(10)), abs=1e-3)


@pytest.mark.parametrize("page", [{}, {"from": 4, "size": 3}, {"size": 0}, {"track_total_hits": 5}])
def test_the_total_and_aggregations_cover_all_that_the_children_match(index, page):
    body = {"retriever": {"rrf": {"retrievers": [TEXT, NEAR]}}} | page
    counted = index.search(body | {"aggs": {"n": {"value_count": {"field": "tag"}}}})
    assert counted["aggregations"]["n"]["value"] == len(scores(index, TEXT, size=40) | scores(index, NEAR))
    assert index.search(body)["hits"] == counted["hits"]


@pytest.mark.parametrize(
    "child",
    [
        {"standard": {"query": {"term": {"tag": "a"}}}},
        {"standard": {"query": {"term": {"tag": {"value": "a", "_name": "named"}}}}},
        {"standard": {"query": {"knn": {"field": "v", "query_vector": [0, 1]}}}},
        {"standard": {"query": {"term": 3}}},
        {"standard": {}},
        {"knn": {"field": "v", "query_vector": [0, 1], "k": 8}},
        {"knn": {"field": "v", "query_vector": [0, 0], "k": 8}},
        {"knn": {"field": "v", "query_vector": [0, None], "k": 8}},
        {"knn": {"field": "absent", "query_vector": [0, 1], "k": 8}},
        {"knn": []},
    ],
)
def test_a_shape_that_was_compiled_before_gives_what_the_general_way_does(index, child):
    def outcome(**options):
        try:
            return index.search({"retriever": {"rrf": {"retrievers": [child, NEAR]}}}, **options)["hits"]
        except EsplanError as error:
            return error.body()

    hits(index, {"rrf": {"retrievers": [TEXT, NEAR]}})
    assert outcome() == outcome(search_type="query_then_fetch")


def test_highlights_names_and_inner_hits_come_from_the_children(index):
    notes = {"nested": {"path": "notes", "query": {"match_all": {}}, "inner_hits": {}}}
    query = {"bool": {"must": {"match": {"text": {"query": "owl", "_name": "bird"}}}, "filter": notes}}
    children = [{"standard": {"query": query, "_name": "words"}}, {"knn": NEAR["knn"] | {"_name": "meaning"}}]
    found = hits(index, {"rrf": {"retrievers": children}}, highlight={"fields": {"text": {}}})
    near = scores(index, NEAR)
    assert len(found) == 10
    for hit in found:
        has_owl = "owl" in hit["_source"]["text"]
        assert ("<em>owl</em>" in str(hit.get("highlight"))) == has_owl
        assert {*hit["matched_queries"]} == {
            *["bird", "words"] * has_owl,
            *["meaning"] * (hit["_id"] in near),
        }
        assert hit["inner_hits"]["notes"]["hits"]["hits"][0]["_source"] == {"n": int(hit["_id"])}


def reranked(name):
    options = {"field": "text", "inference_text": "a query of 20 letters", "inference_id": name}
    return {"text_similarity_reranker": {"retriever": {"rrf": {"retrievers": [TEXT, NEAR]}}} | options}


def test_a_reranker_orders_its_childs_hits(index):
    found = hits(index, reranked("shortest"), explain=True)
    assert {hit["_id"] for hit in found} == scores(index, {"rrf": {"retrievers": [TEXT, NEAR]}}).keys()
    lengths = [len(hit["_source"]["text"]) for hit in found]
    assert lengths == sorted(lengths)
    for hit in found:
        assert hit["_explanation"]["value"] == hit["_score"] > 0
        assert hit["_explanation"]["details"][0]["description"].startswith("rrf score")


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("absent", "no reranker named .absent."),
        ("broken", "ZeroDivisionError"),
        ("silent", "one finite score"),
    ],
)
def test_a_reranker_that_cannot_answer_is_named(index, name, fault):
    with pytest.raises(EsplanError, match=fault):
        hits(index, reranked(name))


def test_a_rescorer_over_a_fusion_and_pins_over_that(index):
    fused = {"rrf": {"retrievers": [TEXT, NEAR]}}
    bonus = {"rescore_query": {"constant_score": {"filter": {"term": {"tag": "a"}}}}}
    rescorer = {"rescorer": {"retriever": fused, "rescore": {"window_size": 10, "query": bonus}}}
    expected = Counter(
        {hit["_id"]: hit["_score"] + (hit["_source"]["tag"] == "a") for hit in hits(index, fused)}
    )
    assert_best(scores(index, rescorer), expected, 10)
    organic = [id for id in scores(index, rescorer) if id not in ("9", "3")]
    assert list(scores(index, {"pinned": {"retriever": rescorer, "ids": ["9", "3"]}})) == [
        "9",
        "3",
        *organic[:8],
    ]
