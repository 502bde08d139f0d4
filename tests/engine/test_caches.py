from random import Random

import pytest

from esplan.engine.search.caches import Caches
from esplan.executor import filter_cache
from esplan.runtime.sized_cache import ENTRY_BYTES, Account, SizedCache
from tests.random_searches import Corpus, call, query

COUNTS = {"size": 0, "aggs": {"n": {"value_count": {"field": "n"}}}}


@pytest.fixture
def corpus(monkeypatch):
    monkeypatch.setattr(filter_cache, "LEAST_ROWS", 0)
    return Corpus(Random(0), [60, 40])


def stats(corpus, cache):
    return corpus.engine.service(Caches).stats(corpus.engine.indices["test"].shards[0])[cache]


def test_cached_filters_give_the_same_hits(corpus):
    rng = Random(1)
    for _ in range(12):
        wanted = {"bool": {"must": query(rng, 1), "filter": query(rng)}}
        answers = [corpus.search(query=wanted, size=100)["hits"] for _ in range(6)]
        assert all(answer == answers[0] for answer in answers)
    assert stats(corpus, "query_cache")["hit_count"] > 0


def test_a_cached_filter_outlives_a_deletion(corpus):
    wanted = {"constant_score": {"filter": {"range": {"n": {"gte": 100}}}}}
    first, *others = [corpus.search(query=wanted, size=100)["hits"]["hits"] for _ in range(2)][-1]
    assert stats(corpus, "query_cache")["cache_size"] == 2
    call(corpus.engine, "DELETE", f"/test/_doc/{first['_id']}?refresh=true")
    response = corpus.search(query=wanted, size=100, profile=True)
    assert response["hits"]["hits"] == others
    assert (
        response["profile"]["shards"][0]["searches"][0]["query"][0]["children"][0]["debug"]["cache_hits"] == 2
    )


def test_a_cached_filter_is_extended_to_a_new_segment(corpus):
    wanted = {"constant_score": {"filter": {"range": {"n": {"gte": 100}}}}}
    before = [corpus.search(query=wanted, size=100)["hits"]["hits"] for _ in range(2)][-1]
    call(corpus.engine, "PUT", "/test/_doc/new?refresh=true", {"n": 100})
    *same, new = corpus.search(query=wanted, size=100)["hits"]["hits"]
    assert (same, new["_id"]) == (before, "new")
    assert stats(corpus, "query_cache")["cache_size"] == 3


def test_a_response_is_kept_until_the_next_refresh(corpus):
    first, second = (corpus.search(**COUNTS)["aggregations"]["n"]["value"] for _ in range(2))
    call(corpus.engine, "PUT", "/test/_doc/new?refresh=true", {"n": 1})
    assert corpus.search(**COUNTS)["aggregations"]["n"]["value"] == first + 1 == second + 1
    assert [stats(corpus, "request_cache")[key] for key in ("hit_count", "miss_count")] == [1, 2]


def test_a_response_that_depends_on_another_document_follows_it(corpus):
    lookup = {"terms": {"tag": {"index": "wanted", "id": "1", "path": "tags"}}}
    totals = []
    for tags in (["none"], ["red"]):
        call(corpus.engine, "PUT", "/wanted/_doc/1", {"tags": tags})
        totals.append(corpus.search(query=lookup, size=0)["hits"]["total"]["value"])
    assert totals[0] == 0 < totals[1]


def test_the_least_recently_used_entry_goes_first():
    cache, account = SizedCache(2 * (ENTRY_BYTES + 10)), Account()
    for key in "aba" + "c":
        if cache.get(key) is None:
            cache.put(key, key, 10, account)
    assert [cache.get(key) for key in "abc"] == ["a", None, "c"]
    assert (account.evictions, account.entries) == (1, 2)
