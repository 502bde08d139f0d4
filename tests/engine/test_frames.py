"""A frame that is compiled once gives what compiling the whole request gives."""

import pytest

import esplan
from esplan.engine.search import api
from esplan.runtime.errors import EsplanError

PROPERTIES = {
    "text": {"type": "text"},
    "tag": {"type": "keyword"},
    "n": {"type": "integer"},
    "parts": {"type": "nested", "properties": {"size": {"type": "integer"}}},
}
QUERIES = [
    {},
    {"query": {"match": {"text": "fox"}}},
    {"query": {"match": {"text": {"query": "dog", "_name": "named"}}}},
    {"query": {"nested": {"path": "parts", "query": {"term": {"parts.size": 1}}, "inner_hits": {}}}},
    {"query": {"match": {"text": "dog"}}, "search_after": [1]},
    {"query": {"term": {"n": "no number"}}},
    {"query": {"mtach": {}}},
]


@pytest.fixture
def engine():
    with esplan.memory(deterministic=True) as engine:
        index = engine.create_index("a", mappings={"properties": PROPERTIES})
        texts = enumerate(["quick fox", "lazy dog", "fox and dog", "dog"])
        documents = ({"text": text, "tag": text[0], "n": n, "parts": {"size": n}} for n, text in texts)
        index.bulk(documents, refresh=True)
        yield engine


def outcome(index, body):
    try:
        return index.search(body, request_cache=False) | {"took": 0}
    except EsplanError as error:
        return error.body(), error.at


@pytest.mark.parametrize(
    "frame",
    [
        {},
        {"size": 2, "from": 1, "sort": "n"},
        {"sort": {"n": "desc"}, "_source": ["n"], "highlight": {"fields": {"text": {}}}},
        {"explain": True, "aggs": {"tags": {"terms": {"field": "tag"}}}},
        {"aggs": {"top": {"top_hits": {"highlight": {"fields": {"text": {}}}}}}},
        {"sort": "n", "aggs": {"low": {"filter": {"bool": {"filter": {"range": {"n": {"lt": 2}}}}}}}},
        {"highlight": {"fields": {"text": {"highlight_query": {"match_all": {}}}, "tag": {}}}},
        {"sort": "text"},
    ],
)
def test_one_query_after_another(engine, frame, monkeypatch):
    index = engine.index("a")
    kept = [outcome(index, frame | query) for query in QUERIES * 2]
    monkeypatch.setattr(api, "framed", lambda _: None)
    assert kept == [outcome(index, frame | query) for query in QUERIES * 2]


def test_a_frame_follows_the_mapping_and_the_documents_that_it_looks_up(engine):
    index, lookup = engine.index("a"), {"terms": {"tag": {"index": "lists", "id": "1", "path": "tags"}}}
    frames = [{"aggs": {"it": kind}} for kind in ({"filter": lookup}, {"max": {"field": "later"}})]
    found = []
    for tags in (["q"], ["q", "l"]):
        engine.request("PUT", "/lists/_doc/1", {"tags": tags})
        found += [
            index.search(frame | {"query": {"match_all": {}}})["aggregations"]["it"] for frame in frames
        ]
        index.bulk([{"later": 7}], refresh=True)
    assert found == [{"doc_count": 1}, {"value": None}, {"doc_count": 2}, {"value": 7}]


@pytest.mark.parametrize(
    "kind",
    [
        {"date_range": {"field": "at", "ranges": [{"from": "now"}]}},
        {"filters": {"filters": [{"range": {"at": {"gte": "now"}}}]}},
    ],
)
def test_a_frame_follows_the_clock(engine, kind):
    index, counts = engine.index("a"), []
    index.bulk([{"at": "2020-06-01"}], refresh=True)
    for day in ("2020-01-01", "2021-01-01"):
        engine.node.clock.set(day)
        counts.append(index.search({"aggs": {"it": kind}})["aggregations"]["it"]["buckets"][0]["doc_count"])
    assert counts == [1, 0]
