"""Pruning, counting, sorting and explaining agree with scoring every document, in any segment layout."""

import math
from functools import cache
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from esplan.runtime import kernel
from tests.oracle import Oracle, values
from tests.random_searches import Corpus, call, leaf, query

# These need the wide form of a posting: a frequency over 254, and positions over 65,535.
LONG_DOCUMENTS = ({"body": "w0 w1 " * 300 + "w40"}, {"body": ["w2 w0"] * 700})
ROUNDS = 40 if kernel.MODE == "always" else 8


def check_scores(corpus, oracle, wanted, size, count_up_to):
    scores = {id: float(s) for id, doc in corpus.live.items() if (s := oracle.score(wanted, doc)) is not None}
    hits = corpus.search(query=wanted, size=size, track_total_hits=count_up_to, explain=size == 3)["hits"]
    assert hits["total"] == {
        "value": min(len(scores), count_up_to),
        "relation": "gte" if len(scores) > count_up_to else "eq",
    }
    best = sorted(scores.values(), reverse=True)[:size]
    assert [hit["_score"] for hit in hits["hits"]] == pytest.approx(best, rel=2e-6), wanted
    for hit in hits["hits"]:
        assert hit["_score"] == pytest.approx(scores[hit["_id"]], rel=2e-6)
        assert size != 3 or hit["_explanation"]["value"] == hit["_score"]
    return hits["hits"]


@given(
    seed=st.integers(0, 1 << 32),
    batches=st.lists(st.integers(1, 70), min_size=1, max_size=4),
    deletes=st.sampled_from([0, 0.3]),
    merge=st.booleans(),
)
@settings(max_examples=25)
def test_small_layouts(seed, batches, deletes, merge):
    rng = Random(seed)
    corpus = Corpus(rng, batches, deletes=deletes, merge=merge)
    oracle = Oracle(corpus.counted)
    for _ in range(6):
        check_scores(corpus, oracle, query(rng), rng.choice([1, 3, 20]), rng.choice([5, 10_000]))


@cache
def large(layout):
    similarity = {"k1": 2.0, "b": 0.3} if layout == "tuned" else None
    batches, deletes = ([8300], 0) if layout == "whole" else ([4200, 300, 4100], 0.1)
    corpus = Corpus(Random(layout), batches, deletes=deletes, extra=LONG_DOCUMENTS, similarity=similarity)
    return corpus, Oracle(corpus.counted, **similarity or {})


@pytest.mark.parametrize("layout", ["whole", "tuned"])
def test_pruning_across_windows(layout):
    (corpus, oracle), rng = large(layout), Random(layout)
    phrases = [{"match_phrase": {"body": {"query": text}}} for text in ("w0 w1", "w2 w0", "w1 w40")]
    both = [{"match": {"body": {"query": text, "operator": "and"}}} for text in ("w0 w1", "w0 w55")]
    for wanted in [*phrases, *phrases, *both, *(query(rng, rng.randrange(3)) for _ in range(ROUNDS))]:
        pruned = check_scores(corpus, oracle, wanted, 10, rng.choice([0, 300, 10_000]))
        exhaustive = corpus.search(query=wanted, sort=["_score", "_doc"], search_after=[1e30, 0])["hits"][
            "hits"
        ]
        assert [(hit["_id"], hit["_score"]) for hit in pruned] == [
            (hit["_id"], hit["_score"]) for hit in exhaustive
        ]


@pytest.mark.parametrize("layout", ["whole", "tuned"])
def test_sorting_and_paging(layout):
    (corpus, oracle), rng = large(layout), Random(layout)
    for _ in range(ROUNDS):
        wanted = rng.choice([leaf(rng), {"match_all": {}}])
        keys = [(field, rng.choice([1, -1])) for field in rng.sample(["n", "many", "x"], rng.randint(1, 2))]

        def rank(id, keys=keys):
            doc = corpus.live[id]
            return [
                min((sign * value for value in values(doc, field)), default=math.inf) for field, sign in keys
            ]

        matches = sorted(
            (id for id, doc in corpus.live.items() if oracle.score(wanted, doc) is not None), key=rank
        )
        sort = [{field: "asc" if sign > 0 else "desc"} for field, sign in keys]
        first = corpus.search(query=wanted, sort=sort, size=7)["hits"]["hits"]
        assert [hit["_id"] for hit in first] == matches[:7]
        if first:
            second = corpus.search(query=wanted, sort=sort, size=7, search_after=first[-1]["sort"])["hits"][
                "hits"
            ]
            assert [hit["_id"] for hit in second] == [
                id for id in matches if rank(id) > rank(first[-1]["_id"])
            ][:7]


def rescored(rng):
    factor = {"field": rng.choice(["n", "n", "x"]), "modifier": rng.choice(["log1p", "sqrt"]), "missing": 1}
    decay = {"n": {"origin": rng.randrange(400), "scale": rng.choice([3, 100])}}
    functions = [
        {"field_value_factor": factor},
        {rng.choice(["gauss", "exp", "linear"]): decay},
        {"field_value_factor": factor, "weight": 3},
        {"filter": {"term": {"tag": "red"}}, "weight": 2},
    ]
    common = {"match": {"body": f"w0 w{rng.randrange(1, 30)}"}}
    inner = rng.choice([common, common, {"match_all": {}}, {"bool": {"should": [common, leaf(rng)]}}])
    if rng.random() < 0.3:
        source = "_score * Math.log(params.least + (doc['n'].empty ? 0 : doc['n'].value))"
        return {"script_score": {"query": inner, "script": {"source": source, "params": {"least": 2}}}}
    modes = {
        mode: rng.choice(["multiply", "multiply", "sum", "max"]) for mode in ("score_mode", "boost_mode")
    }
    return {
        "function_score": {"query": inner, "functions": rng.sample(functions, rng.randint(1, 2)), **modes}
    }


@pytest.mark.parametrize("layout", ["whole", "tuned"])
def test_pruning_under_a_ceiling_finds_the_hits_of_computing_every_score(layout):
    (corpus, _), rng = large(layout), Random(layout)
    for _ in range(ROUNDS):
        wanted = rescored(rng)
        few, many = (corpus.search(query=wanted, size=size)["hits"] for size in (3, 100))
        assert (few["hits"], few["total"]) == (many["hits"][:3], many["total"]), wanted


def test_a_phrase_scores_alike_where_a_segment_lacks_one_of_its_endings():
    texts = ["w0 wa", "w0 wb w1 w1", "w0 wa w1"]
    whole, parted = (Corpus(Random(0), []) for _ in range(2))
    for corpus in (whole, parted):
        for id, text in enumerate(texts):
            call(
                corpus.engine,
                "PUT",
                f"/test/_doc/{id}?refresh={str(corpus is parted).lower()}",
                {"body": text},
            )
        call(corpus.engine, "POST", "/test/_refresh")
    hits = [
        corpus.search(query={"match_phrase_prefix": {"body": "w0 w"}})["hits"] for corpus in (whole, parted)
    ]
    assert len({hit["_score"] for hit in hits[0]["hits"]}) == 3
    assert hits[0] == hits[1]
