"""Random trees over random layouts, counted by the kernels and from lists of documents."""

import random
from functools import cache

import pytest

from esplan.executor.aggregations import grid, running_counts
from tests.executor.aggregations import naive
from tests.executor.aggregations.shop import Shop

FIELDS = {
    "seq": "long",
    "few": "integer",
    "price": "double",
    "sizes": "integer",
    "kind": "keyword",
    "tags": "keyword",
}
NUMBERS = ("seq", "few", "price", "sizes")
LAYOUTS = {
    "windows": {"count": 4400},
    "deletions": {"count": 500, "batch": 120, "deleted": 90},
    "shards": {"count": 300, "batch": 170, "shards": 3},
}


def document(rng, seq):
    optional = {
        "few": rng.randint(-3, 12),
        "price": round(rng.uniform(0, 50), 2),
        "sizes": rng.choices(range(40), k=rng.randint(0, 3)),
        "kind": rng.choice("abcde"),
        "tags": rng.sample(["red", "green", "blue", "α", ""], rng.randint(0, 3)),
    }
    return {"seq": seq // 110, **{key: value for key, value in optional.items() if rng.random() < 0.85}}


@cache
def corpus(layout):
    rng, options = random.Random(layout), dict(LAYOUTS[layout])
    docs = [document(rng, seq) for seq in range(options.pop("count"))]
    deleted = set(rng.sample(range(len(docs)), options.pop("deleted", 0)))
    shop = Shop(FIELDS, docs, **options)
    if deleted:
        shop.write("shop", [{"delete": {"_id": str(id)}} for id in deleted])
    return shop, [doc for id, doc in enumerate(docs) if id not in deleted]


def query(rng):
    low = rng.randint(-5, 10)
    return {"range": {rng.choice(NUMBERS): {"gte": low, "lt": low + rng.randint(1, 40)}}}


def number(rng):
    return {"field": rng.choice(NUMBERS), **({"missing": 7} if rng.random() < 0.2 else {})}


def metric(rng):
    kind = rng.choice(["stats", "avg", "avg", "max", "value_count", "cardinality", "percentiles"])
    return {kind: number(rng) | ({"percents": [0.0, 37.5, 100.0]} if kind == "percentiles" else {})}


def bucket(rng):
    word = {"field": rng.choice(["kind", "tags"]), **({"missing": "c"} if rng.random() < 0.2 else {})}
    order = {"order": {"_key": "desc"}} if rng.random() < 0.3 else {}
    lows = [rng.randint(-5, 30) for _ in range(3)]
    return rng.choice(
        [
            {"terms": {**word, "size": rng.randint(1, 6), **order}},
            {"terms": {**number(rng), "size": rng.randint(1, 4), "shard_size": 9000, **order}},
            {
                "histogram": {
                    **number(rng),
                    "interval": rng.choice([7.5, 20]),
                    "min_doc_count": rng.choice([0, 0, 3]),
                }
            },
            {
                "range": {
                    **number(rng),
                    "ranges": [{"key": str(low), "from": low, "to": low + 12} for low in lows],
                }
            },
            {"filters": {"filters": [query(rng), query(rng)]}},
            {"filter": query(rng)},
            {"missing": {"field": rng.choice(list(FIELDS))}},
        ]
    )


def tree(rng, depth):
    if depth == 0:
        return metric(rng)
    return {
        **bucket(rng),
        "aggs": {name: tree(rng, rng.randrange(depth)) for name in "xy"[: rng.randint(0, 2)]},
    }


def composite(rng):
    fields = rng.sample(["few", "sizes", "kind", "tags"], 2)
    sources = [{field: {"terms": {"field": field, "missing_bucket": True}}} for field in fields]
    return {"composite": {"sources": sources, "size": 25}, "aggs": {"x": tree(rng, rng.randint(0, 1))}}


def approximately(value):
    if isinstance(value, dict):
        return {key: approximately(held) for key, held in value.items()}
    if isinstance(value, list):
        return [approximately(held) for held in value]
    return pytest.approx(value, rel=1e-13) if isinstance(value, float) else value


@pytest.mark.parametrize("kernels", [True, False], ids=["kernels", "lists"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_trees(layout, kernels, monkeypatch):
    monkeypatch.setattr(grid, "outruns_numpy", lambda *_: kernels)
    (shop, docs), rng = corpus(layout), random.Random(f"{layout} {kernels}")
    for _ in range(25 if layout == "windows" else 50):
        aggs = {"top": composite(rng) if rng.random() < 0.15 else tree(rng, rng.randint(0, 4))}
        chosen = query(rng) if rng.random() < 0.7 else None
        expected = naive.aggregate(
            aggs, [doc for doc in docs if chosen is None or naive.matches(chosen, doc)]
        )
        assert shop.all(aggs, chosen) == approximately(expected), (chosen, aggs)


@pytest.mark.parametrize(
    ("field", "filtered", "strategy"),
    [
        ("seq", True, "bit counts over ranges of sorted rows"),
        ("few", False, "stored counts"),
        ("few", True, "one pass over ordinals"),
    ],
)
def test_the_profile_names_the_shortcut(field, filtered, strategy, monkeypatch):
    monkeypatch.setattr(grid, "outruns_numpy", lambda *_: True)
    monkeypatch.setattr(grid, "FEW_BUCKETS", 0)
    body = {"aggs": {"it": {"histogram": {"field": field, "interval": 100}}}, "profile": True}
    response = corpus("windows")[0].search(body | ({"query": {"term": {"kind": "a"}}} if filtered else {}))
    (entry,) = response["profile"]["shards"][0]["aggregations"]
    assert entry["debug"] == {
        "strategy": strategy,
        "total_buckets": len(response["aggregations"]["it"]["buckets"]),
    }
    assert entry["breakdown"]["collect_count"] == response["hits"]["total"]["value"]


def test_few_buckets_are_counted_by_their_bitsets_from_the_second_search(monkeypatch):
    monkeypatch.setattr(grid, "outruns_numpy", lambda *_: True)
    docs = [document(random.Random(seq), seq) for seq in range(5_000)]
    shop, aggs, strategies = (
        Shop(FIELDS, docs, batch=len(docs)),
        {"it": {"terms": {"field": "kind", "size": 9}}},
        [],
    )
    for least in (0, 1, 2):
        chosen = {"range": {"few": {"gte": least, "lt": 10_000}}}
        response = shop.search({"aggs": aggs, "query": chosen, "profile": True})
        matches = [doc for doc in docs if naive.matches(chosen, doc)]
        assert response["aggregations"] == naive.aggregate(aggs, matches)
        strategies.append(response["profile"]["shards"][0]["aggregations"][0]["debug"]["strategy"])
    assert strategies == ["one pass over ordinals", *["bit counts against each bucket's rows"] * 2]


@pytest.mark.parametrize("fields", [["kind"], ["kind", "few"]])
def test_running_counts_stand_in_for_a_run_of_rows(fields, monkeypatch):
    monkeypatch.setattr(grid, "outruns_numpy", lambda *_: True)
    monkeypatch.setattr(running_counts, "FEWEST_BLOCKS", 1)
    rng = random.Random(0)
    docs = [document(rng, seq) for seq in range(13_000)]
    shop = Shop(FIELDS, docs, batch=len(docs))
    sources = [{name: {"terms": {"field": name, "missing_bucket": True}}} for name in fields]
    aggs, strategies = {"it": {"composite": {"sources": sources, "size": 200}}}, []
    for low, high in ((0, 40), (20, 115), (0, 90)):
        chosen = {"range": {"seq": {"gte": low, "lt": high}}}
        response = shop.search({"aggs": aggs, "query": chosen, "profile": True})
        assert response["aggregations"] == naive.aggregate(
            aggs, [doc for doc in docs if naive.matches(chosen, doc)]
        )
        strategies.append(response["profile"]["shards"][0]["aggregations"][0]["debug"]["strategy"])
    assert [strategy.startswith("running counts") for strategy in strategies] == [False, True, True]
