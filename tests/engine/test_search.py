"""The coordinator: several shards give what one would, and paging sees each document once."""

import math
from random import Random

import orjson
import pytest

from esplan.engine.node import Engine
from esplan.engine.options import EngineOptions
from esplan.engine.search import shard_search
from esplan.rest.handler import handle
from esplan.runtime.clock import Clock
from tests.random_searches import FIELDS, call, document, query

DOCS = [document(Random(seed)) | {"seq": seed, "group": f"g{seed % 7}"} for seed in range(120)]
TYPES = FIELDS | {"seq": "long", "group": "keyword"}
MATCH = {"match": {"body": "w1 w5 w9"}}


def load(shards, clock=None):
    engine = Engine(EngineOptions(deterministic=True, clock=clock or Clock()))
    mappings = {"properties": {name: {"type": type} for name, type in TYPES.items()}}
    call(engine, "PUT", "/test", {"settings": {"number_of_shards": shards}, "mappings": mappings})
    for batch in (DOCS[:50], DOCS[50:]):
        lines = [line for doc in batch for line in ({"index": {"_id": str(doc["seq"])}}, doc)]
        call(
            engine, "POST", "/test/_bulk?refresh=true", b"".join(orjson.dumps(line) + b"\n" for line in lines)
        )
    return engine


@pytest.fixture(scope="module")
def one():
    return load(1)


@pytest.fixture(scope="module")
def three():
    return load(3)


def search(engine, parameters="", **body):
    return call(engine, "POST", f"/test/_search?{parameters}", body)


def ids(response):
    return [hit["_id"] for hit in response["hits"]["hits"]]


def scores(response):
    return {hit["_id"]: hit["_score"] for hit in response["hits"]["hits"]}


def refusal(engine, target, body):
    status, _, reply = handle(
        engine, "POST", target, {"content-type": "application/json"}, orjson.dumps(body)
    )
    return status, orjson.loads(reply)["error"]["root_cause"][0]["reason"]


def test_dfs_gives_the_scores_of_one_shard(one, three):
    rng = Random(0)
    for wanted in [query(rng) for _ in range(15)]:
        together = search(three, "search_type=dfs_query_then_fetch", query=wanted, size=200)
        assert scores(together) == scores(search(one, query=wanted, size=200))
    assert scores(search(three, query=MATCH, size=200)) != scores(search(one, query=MATCH, size=200))


@pytest.mark.parametrize(
    "sort", [["tag", "seq"], [{"tag": {"order": "desc", "missing": "_first"}}, {"x": "desc"}, "seq"]]
)
def test_shards_merge_in_sort_order(one, three, sort):
    assert ids(search(three, sort=sort, size=30, **{"from": 20})) == ids(search(one, sort=sort, size=50))[20:]


@pytest.mark.parametrize(("mode", "value"), [("min", 1), ("max", 10), ("sum", 15), ("avg", 4), ("median", 2)])
def test_sort_modes(mode, value):
    engine = Engine()
    call(engine, "PUT", "/test/_doc/1?refresh=true", {"n": [10, 1, 2, 2]})
    assert search(engine, sort={"n": {"mode": mode}})["hits"]["hits"][0]["sort"] == [value]
    engine.close()


@pytest.mark.parametrize("body", [{"sort": ["_doc"]}, {"query": MATCH}, {"sort": ["tag"]}])
def test_a_scroll_shows_each_hit_once_in_order(three, body):
    page, seen = search(three, "scroll=1m", size=17, **body), []
    while ids(page):
        seen += ids(page)
        page = call(three, "POST", "/_search/scroll", {"scroll_id": page["_scroll_id"], "scroll": "1m"})
    assert seen == ids(search(three, size=200, **body))


@pytest.mark.parametrize("slices", [{"max": 2}, {"max": 7}, {"max": 5, "field": "seq"}])
def test_slices_share_out_the_documents(three, slices):
    parts = [search(three, "scroll=1m", size=200, slice={"id": id, **slices}) for id in range(slices["max"])]
    assert sorted(int(id) for part in parts for id in ids(part)) == list(range(len(DOCS)))


def test_a_point_in_time_outlasts_writes_and_then_expires():
    engine = load(2, clock := Clock(0))
    body = {
        "pit": {"id": call(engine, "POST", "/test/_pit?keep_alive=1m")["id"]},
        "sort": ["group"],
        "size": 25,
    }
    call(engine, "POST", "/test/_delete_by_query?refresh=true", {"query": {"match_all": {}}})
    page, seen = call(engine, "POST", "/_search", body), []
    while ids(page):
        seen += ids(page)
        page = call(engine, "POST", "/_search", body | {"search_after": page["hits"]["hits"][-1]["sort"]})
    assert sorted(map(int, seen)) == list(range(len(DOCS)))
    clock.fixed_millis = 61_000
    assert refusal(engine, "/_search", body)[0] == 404


def test_collapse_keeps_the_best_of_each_group(three):
    ranked = search(three, query=MATCH, size=200)["hits"]["hits"]
    groups = {}
    for hit in ranked:
        groups.setdefault(hit["_source"]["group"], []).append(hit["_id"])
    collapsed = search(
        three, query=MATCH, size=5, collapse={"field": "group", "inner_hits": {"name": "more"}}
    )
    assert ids(collapsed) == [members[0] for members in groups.values()][:5]
    for hit in collapsed["hits"]["hits"]:
        assert ids(hit["inner_hits"]["more"]) == groups[hit["fields"]["group"][0]][:3]


def test_rescore_changes_only_its_window(one):
    first = search(one, query=MATCH, size=8)
    second = {"rescore_query": {"match_all": {"boost": 5}}, "query_weight": 0.5}
    rescored = search(one, query=MATCH, size=8, explain=True, rescore={"window_size": 3, "query": second})
    expected = {id: score / 2 + 5 * (rank < 3) for rank, (id, score) in enumerate(scores(first).items())}
    assert scores(rescored) == pytest.approx(expected)
    assert all(hit["_explanation"]["value"] == hit["_score"] for hit in rescored["hits"]["hits"])


def test_min_score_post_filter_and_terminate_after(one):
    everything = scores(search(one, query=MATCH, size=200))
    bar = sorted(everything.values())[len(everything) // 2]
    assert scores(search(one, query=MATCH, size=200, min_score=bar)) == {
        i: s for i, s in everything.items() if s >= bar
    }
    filtered = search(
        one, post_filter={"term": {"group": "g0"}}, aggs={"n": {"value_count": {"field": "seq"}}}
    )
    assert (filtered["hits"]["total"]["value"], filtered["aggregations"]["n"]["value"]) == (18, 120)
    cut = search(one, terminate_after=60, sort={"seq": "desc"})
    assert (cut["terminated_early"], cut["hits"]["total"]["value"], ids(cut)[0]) == (True, 60, "59")


def test_shards_that_cannot_match_are_skipped(three):
    response = search(three, query={"range": {"seq": {"gte": 119}}}, sort=["seq"])
    assert (ids(response), response["_shards"]["skipped"]) == (["119"], 2)


def test_profile_counts_what_each_operator_matched(one):
    wanted = {"bool": {"filter": [{"term": {"group": "g0"}}, {"range": {"seq": {"lt": 70}}}]}}
    profile = search(one, query=wanted, size=0, profile=True)["profile"]
    ((root,),) = [each["query"] for each in profile["shards"][0]["searches"]]
    assert root["debug"]["matched_docs"] == 10
    assert [child["debug"]["matched_docs"] for child in root["children"]] == [18, 10]
    assert root["time_in_nanos"] >= sum(child["time_in_nanos"] for child in root["children"]) > 0
    assert [phase["name"] for phase in profile["phases"]] == ["parse", "compile", "query", "reduce"]


def test_one_faulty_index_fails_only_its_shards():
    engine = load(1)
    call(engine, "PUT", "/other/_doc/1?refresh=true", {"seq": "text"})
    response = call(engine, "POST", "/_search", {"sort": ["seq"], "size": 1})
    assert (ids(response), response["_shards"]["failed"]) == (["0"], 1)
    assert refusal(engine, "/_search?allow_partial_search_results=false", {"sort": ["seq"]})[0] == 400


@pytest.mark.parametrize(
    ("text", "slop", "freq"),
    [
        ("a b", 0, None),
        ("a b", 1, 0.5),
        ("b a", 2, None),
        ("b a", 3, 0.25),
        ("a a", 3, 0.25),
        ("a a a", 50, None),
    ],
)
def test_sloppy_frequency(text, slop, freq):
    engine = Engine(EngineOptions(deterministic=True))
    call(
        engine, "PUT", "/test/_doc/1?refresh=true", {"t": "a x b x x x x a" if text != "a a" else "a x x x a"}
    )
    wanted = {"match_phrase": {"t": {"query": text, "slop": slop}}}
    hits = search(engine, query=wanted, explain=True)["hits"]["hits"]
    found = hits[0]["_explanation"]["details"][0]["details"][2]["details"][0]["value"] if hits else None
    assert found == freq


def test_a_purely_negative_bool_has_no_minimum(one):
    wanted = {"bool": {"must_not": {"term": {"group": "g0"}}, "minimum_should_match": 2}}
    assert search(one, query=wanted)["hits"]["total"]["value"] == 102


def test_a_shard_that_runs_out_of_time_says_so(one, monkeypatch):
    body = {"query": MATCH, "timeout": "1s", "aggs": {"n": {"value_count": {"field": "seq"}}}}
    monkeypatch.setattr(shard_search, "monotonic", lambda: math.inf)
    assert not search(one, **body)["timed_out"]
    monkeypatch.setattr(shard_search, "monotonic", lambda: -math.inf)
    response = search(one, **body)
    assert (response["timed_out"], ids(response), response["aggregations"]["n"]["value"]) == (True, [], 0)
    assert refusal(one, "/test/_search?allow_partial_search_results=false", body) == (429, "Time exceeded")


def test_a_page_is_the_same_though_later_shards_skip_what_cannot_be_on_it(three):
    rng = Random(3)
    for wanted in [{"match_all": {}}, {"term": {"group": "g1"}}, *(query(rng) for _ in range(20))]:
        whole = search(three, query=wanted, size=len(DOCS))["hits"]
        page = search(three, query=wanted, size=3, **{"from": 2})["hits"]
        assert page == whole | {"hits": whole["hits"][2:5]}, wanted
