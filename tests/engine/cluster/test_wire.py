"""Every call to a shard and every answer is encoded and decoded, with no cluster."""

import pytest

import esplan
from esplan.engine.search.fleet import Fleet
from esplan.engine.search.shard_search import ShardSearch

pytest.importorskip("ray")

from esplan.engine.cluster.fleet import RemoteSearch
from esplan.engine.cluster.wire import decode, encode

MAPPINGS = {
    "properties": {
        "name": {"type": "keyword"},
        "at": {"type": "date", "format": "dd/MM/yyyy"},
        "text": {"type": "text", "analyzer": "english"},
        "parts": {"type": "nested"},
        "rule": {"type": "percolator"},
    },
    "runtime": {"loud": {"type": "keyword", "script": "emit(doc['name'].value.toUpperCase())"}},
}
DAYS = {"date_histogram": {"field": "at", "calendar_interval": "week", "time_zone": "Europe/Berlin"}}
BODIES = [
    {"aggs": {"a": {"terms": {"field": "name", "size": 3}, "aggs": {"b": DAYS}}}},
    {"aggs": {"a": {"cardinality": {"field": "loud"}}}, "query": {"prefix": {"name": "name 19"}}},
    {
        "aggs": {
            "a": {
                "composite": {"sources": [{"k": {"terms": {"field": "tag.keyword", "missing_bucket": True}}}]}
            }
        }
    },
    {"fields": ["at", "loud"], "docvalue_fields": [{"field": "at", "format": "yyyy"}], "sort": "name"},
    {"query": {"nested": {"path": "parts", "query": {"term": {"parts.n": 7}}, "inner_hits": {}}}},
    {"query": {"match": {"text": "running"}}, "highlight": {"fields": {"text": {}}}},
    {"suggest": {"s": {"text": "runing fast", "term": {"field": "text", "analyzer": "simple"}}}},
    {"query": {"percolate": {"field": "rule", "document": {"text": "runs"}}}},
]


class Wired:
    def __init__(self, shard, mapping, sizes):
        self._shard, self._mapping, self._sizes = shard, mapping, sizes

    def __getattr__(self, method):
        def call(*arguments):
            reply = encode(getattr(self._shard, method)(*decode(encode(arguments, self._mapping))))
            self._sizes.append(len(reply))
            return decode(reply)

        return call


@pytest.fixture(scope="module")
def index():
    index = esplan.memory(deterministic=True).create_index(
        "t", mappings=MAPPINGS, settings={"number_of_shards": 2}
    )
    documents = [
        {"name": f"name {n}", "at": f"{n % 28 + 1:02}/03/2024", "text": "runs fast", "parts": [{"n": n}]}
        for n in range(2000)
    ]
    index.bulk([*documents, {"name": "x", "tag": "a", "rule": {"match": {"text": "run"}}}], refresh=True)
    return index


@pytest.mark.parametrize("body", BODIES)
def test_the_answer_is_the_same_and_no_dictionary_travels(index, body, monkeypatch):
    expected, sizes, locally = index.search(body), [], Fleet._shard_search

    def wired(fleet, place, search):
        sizes.append(len(sent := encode(search, search.mapping)))
        return Wired(locally(fleet, place, decode(sent)), search.mapping, sizes)

    monkeypatch.setattr(Fleet, "_shard_search", wired)
    assert index.search(body) | {"took": 0} == expected | {"took": 0}
    assert not expected["_shards"]["failed"]
    assert max(sizes) < 8_000


def test_a_remote_shard_answers_every_call_of_a_local_one():
    assert {name for name in vars(ShardSearch) if not name.startswith("_")} <= vars(RemoteSearch).keys()
