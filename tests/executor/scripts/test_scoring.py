"""The scoring queries, against formulas over the documents' sources."""

import math
import random
import statistics

import pytest

from esplan.runtime.errors import EsplanError
from tests.executor.scripts.shop import DOCUMENTS, WORDS, scores, search

MATCH = {"match": {"title": "lamp oak"}}
DAY = 86_400_000


def expect(query, formula):
    """`formula` gives a document's score, or None if it does not match."""
    wanted = {id: score for id, doc in enumerate(DOCUMENTS) if (score := formula(doc)) is not None}
    assert wanted
    assert scores(query) == pytest.approx(wanted, rel=1e-5, abs=1e-30)


def root_cause(query):
    with pytest.raises(EsplanError) as caught:
        scores(query)
    return caught.value.body()["error"]["root_cause"][0]


FUNCTIONS = [
    ({}, lambda doc: 1),
    (
        {"field_value_factor": {"field": "views", "modifier": "log2p"}},
        lambda doc: math.log10(doc["views"] + 2),
    ),
    (
        {"field_value_factor": {"field": "price", "missing": 4, "factor": 2}},
        lambda doc: 2 * doc.get("price", 4),
    ),
    (
        {"gauss": {"price": {"origin": 100, "scale": 80, "offset": 5}}},
        lambda doc: 0.5 ** (max(abs(doc.get("price", 100) - 100) - 5, 0) / 80) ** 2,
    ),
    (
        {"exp": {"added": {"origin": 1_700_000_000_000, "scale": "100d", "decay": 0.25}}},
        lambda doc: 0.25 ** ((doc["added"] - 1_700_000_000_000) / (100 * DAY)),
    ),
    (
        {"linear": {"sizes": {"origin": 0, "scale": 20}, "multi_value_mode": "avg"}},
        lambda doc: 1 - statistics.mean(map(abs, doc["sizes"] or [0])) / 40,
    ),
    ({"script_score": {"script": "doc['views'].value / 2"}}, lambda doc: doc["views"] // 2),
]
SCORE_MODES = {
    "multiply": math.prod,
    "sum": sum,
    "max": max,
    "min": min,
    "first": lambda values: values[0],
    "avg": sum,
}
BOOST_MODES = {
    "multiply": lambda a, b: a * b,
    "replace": lambda a, b: b,
    "sum": lambda a, b: a + b,
    "avg": lambda a, b: (a + b) / 2,
    "max": max,
    "min": min,
}


@pytest.mark.parametrize("seed", range(30))
def test_function_score(seed):
    chance = random.Random(seed)
    picked = [
        (*chance.choice(FUNCTIONS), chance.choice([0.5, 1, 3]), chance.choice([None, "red", "blue"]))
        for _ in range(chance.randint(1, 3))
    ]
    mode = chance.choice([*SCORE_MODES])
    boost_mode = chance.choice([*BOOST_MODES])
    cap = chance.choice([5, 1e9])
    functions = [
        json | {"weight": weight} | ({"filter": {"term": {"color": color}}} if color else {})
        for json, _, weight, color in picked
    ]
    query = {
        "function_score": {
            "query": MATCH,
            "functions": functions,
            "score_mode": mode,
            "boost_mode": boost_mode,
            "max_boost": cap,
        }
    }

    def factor(doc):
        applying = [
            (formula(doc) * weight, weight)
            for _, formula, weight, color in picked
            if color in (None, doc["color"])
        ]
        if not applying:
            return 1
        values, weights = zip(*applying, strict=True)
        averaged = mode == "avg" and (len(picked) > 1 or picked[0][3])
        return SCORE_MODES[mode](values) / (sum(weights) if averaged else 1)

    wanted = {
        id: BOOST_MODES[boost_mode](score, min(factor(DOCUMENTS[id]), cap))
        for id, score in scores(MATCH).items()
    }
    found = scores(query)
    assert found == pytest.approx(wanted, rel=1e-5)
    best = search(query=query, size=1, explain=True)["hits"]["hits"][0]
    assert (int(best["_id"]), best["_score"]) == next(iter(found.items()))
    assert best["_explanation"]["value"] == best["_score"]


@pytest.mark.parametrize(
    "source",
    [
        "_score * Math.log(2 + doc['views'].value)",
        "doc['views'].value + _score / 2",
        "_score * (doc['price'].empty ? 900 : 1)",
    ],
)
def test_bounding_a_script_loses_no_hit(source):
    query = {"script_score": {"query": MATCH, "script": source, "boost": 2}}
    assert [*scores(query, size=2).items()] == [*scores(query).items()][:2]


def test_min_score_also_filters_without_scores():
    query = {"function_score": {"field_value_factor": {"field": "views"}, "min_score": 7}}
    expect(query, lambda doc: doc["views"] if doc["views"] >= 7 else None)
    expect({"bool": {"filter": query}}, lambda doc: 0 if doc["views"] >= 7 else None)


def test_random_scores_repeat_for_a_seed_and_a_value():
    first, again, other = (
        scores({"function_score": {"random_score": {"seed": seed, "field": "views"}}}) for seed in (1, 1, "x")
    )
    assert first == again != other
    assert len(set(first.values())) == 10


def test_a_script_filter_sees_only_what_other_filters_leave():
    script = {"script": {"script": "doc['price'].value > 100"}}
    assert root_cause(script)["type"] == "script_exception"
    expect(
        {"bool": {"must": script, "filter": {"exists": {"field": "price"}}}},
        lambda doc: 1 if doc.get("price", 0) > 100 else None,
    )


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ({"function_score": {"field_value_factor": {"field": "price"}}}, "Missing value for field [price]"),
        (
            {"function_score": {"field_value_factor": {"field": "views", "factor": -1}}},
            "must not produce negative scores",
        ),
        ({"function_score": {"gauss": {"nope": {"origin": 1, "scale": 1}}}}, "unknown field [nope]"),
        ({"script_score": {"query": MATCH, "script": "-1"}}, "Must be a non-negative score"),
        ({"rank_feature": {"field": "views"}}, "only works on [rank_feature] fields"),
    ],
)
def test_refusals(query, reason):
    assert reason in root_cause(query)["reason"]


@pytest.mark.parametrize(
    ("source", "formula"),
    [
        ("cosineSimilarity(params.v, 'shape') + 1.0", lambda v: 1 + v[0] / math.hypot(*v)),
        ("1 / (1 + l2norm(params.v, 'shape'))", lambda v: 1 / (1 + math.dist(v, (2, 0, 0)))),
        ("l1norm(params.v, 'shape')", lambda v: abs(v[0] - 2) + v[1] + v[2]),
        (
            "double value = dotProduct(params.v, 'shape'); return sigmoid(1, Math.E, -value);",
            lambda v: 1 / (1 + math.exp(-2 * v[0])),
        ),
        ("doc['shape'].vectorValue[1] * doc['shape'].magnitude", lambda v: v[1] * math.hypot(*v)),
    ],
)
def test_vector_functions(source, formula):
    script = {"source": source, "params": {"v": [2, 0, 0]}}
    expect(
        {"script_score": {"query": {"match_all": {}}, "script": script}}, lambda doc: formula(doc["shape"])
    )


def test_decay_functions_in_scripts_agree_with_function_score():
    curve = {"origin": "45,0", "scale": "200km", "offset": "10km"}
    script = "decayGeoGauss('45,0', '200km', '10km', 0.5, doc['place'].value)"
    assert scores({"function_score": {"gauss": {"place": curve}}}) == scores(
        {"function_score": {"script_score": {"script": script}}}
    )


@pytest.mark.parametrize(
    "minimum",
    [
        {"minimum_should_match_field": "need"},
        {"minimum_should_match_script": {"source": "Math.min(params.num_terms, doc['need'].value)"}},
    ],
)
def test_terms_set(minimum):
    terms = ["lamp", "oak", "desk"]
    wanted = {id for id, doc in enumerate(DOCUMENTS) if len(set(terms) & set(doc["tags"])) >= doc["need"]}
    everyone = scores({"bool": {"should": [{"term": {"tags": term}} for term in terms]}})
    assert scores({"terms_set": {"tags": {"terms": terms, **minimum}}}) == {id: everyone[id] for id in wanted}


def test_features():
    near = {"distance_feature": {"field": "added", "origin": 1_700_000_000_000, "pivot": "7d", "boost": 2}}
    expect(near, lambda doc: 14 * DAY / (7 * DAY + doc["added"] - 1_700_000_000_000))
    expect(
        {"rank_feature": {"field": "rank", "saturation": {"pivot": 8}}},
        lambda doc: doc["rank"] / (doc["rank"] + 8),
    )
    expect(
        {"rank_feature": {"field": "rank", "log": {"scaling_factor": 4}}},
        lambda doc: math.log(doc["rank"] + 4),
    )
    expect(
        {"sparse_vector": {"field": "topics", "query_vector": {"oak": 2, "desk": 0.5}}},
        lambda doc: 2 * doc["topics"].get("oak", 0) + doc["topics"].get("desk", 0) / 2 or None,
    )


def test_pruning_drops_tokens_that_are_common_and_light():
    common = max(WORDS, key=lambda word: sum(word in doc["topics"] for doc in DOCUMENTS))
    other = next(word for word in WORDS if word != common)

    def pruned(**config):
        options = {
            "query_vector": {common: 0.1, other: 1},
            "pruning_config": {"tokens_freq_ratio_threshold": 1, **config},
        }
        return {"sparse_vector": {"field": "topics", "prune": True, **options}}

    expect(pruned(), lambda doc: doc["topics"].get(other))
    expect(pruned(only_score_pruned_tokens=True), lambda doc: doc["topics"].get(common, 0) / 10 or None)


def test_named_functions_are_among_the_matched_queries():
    red = {"term": {"color": {"value": "red", "_name": "red"}}}
    functions = [{"filter": red, "weight": 2}, {"weight": 3, "_name": "always"}]
    for hit in search(query={"function_score": {"functions": functions}}, size=200)["hits"]["hits"]:
        assert set(hit["matched_queries"]) == ({"red", "always"} if hit["_score"] == 6 else {"always"})


def test_a_functions_filter_sees_only_the_matches():
    functions = [{"filter": {"script": {"script": "doc['price'].value > 100"}}, "weight": 2}]
    query = {"function_score": {"query": {"exists": {"field": "price"}}, "functions": functions}}
    expect(query, lambda doc: 1 + (doc["price"] > 100) if "price" in doc else None)


def test_a_script_beside_an_excluded_clause_brings_no_excluded_document_back():
    near = {"distance_feature": {"field": "added", "origin": 1_700_000_000_000, "pivot": "9d"}}
    some_views = {"script": {"script": "doc['views'].value > 3"}}
    assert scores({"bool": {"must_not": near, "should": [{"term": {"color": "red"}}, some_views]}}) == {}


def test_a_script_filter_beside_a_computed_one():
    clauses = [{"prefix": {"color": "r"}}, {"script": {"script": "doc['views'].value > 3"}}]
    wanted = {id for id, doc in enumerate(DOCUMENTS) if doc["color"] == "red" and doc["views"] > 3}
    assert scores({"bool": {"filter": clauses}}).keys() == wanted
