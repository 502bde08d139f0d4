"""The requests that are timed, drawn at random from the data, and what of their answers must agree."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from random import Random
from typing import Any, NamedTuple

import orjson

from benchmarks.table.corpora import DataFolder
from esplan.runtime.json import Json


class Draw:
    """Words are drawn from running text, so a common word comes as often as it does there."""

    def __init__(self, data: DataFolder, seed: str) -> None:
        self.random, self._texts, self._flights = Random(seed), data.lines("text"), data.lines("flights")

    def words(self, count: int) -> list[str]:
        while True:
            words = re.findall("[a-z]{2,}", orjson.loads(self.random.choice(self._texts))["body"].lower())
            if len(words) >= count:
                return words[self.random.randint(0, len(words) - count) :][:count]

    def match(self, count: int, operator: str = "or") -> Json:
        return {"match": {"body": {"query": " ".join(self.words(count)), "operator": operator}}}

    def flight(self) -> Json:
        return orjson.loads(self.random.choice(self._flights))

    def id(self) -> str:
        return str(self.random.randrange(len(self._texts)))

    def document(self) -> tuple[str, Json]:
        return (id := self.id()), orjson.loads(self._texts[int(id)])


class Workload(NamedTuple):
    corpus: str
    method: str  # Of a door. `arguments` gives those that follow the index's name.
    arguments: Callable[[Draw], tuple[Any, ...]]


def _search(corpus: str, body: Callable[[Draw], Json]) -> Workload:
    return Workload(corpus, "search", lambda draw: (body(draw),))


def _query_string(draw: Draw) -> Json:
    query = "({} OR {}) AND {} AND length:>={}".format(*draw.words(3), draw.random.randint(50, 500))
    return {"query": {"query_string": {"query": query, "default_field": "body"}}}


def _regexp(draw: Draw) -> Json:
    word = max(draw.words(6), key=len)
    return {"query": {"regexp": {"body": f"{word[:3]}[a-z]*{word[-1]}s?"}}}


def _script(draw: Draw) -> Json:
    source = "_score * Math.log(params.least + doc['length'].value)"
    script = {"source": source, "params": {"least": draw.random.randint(2, 50)}}
    return {"query": {"script_score": {"query": draw.match(2), "script": script}}}


def _nested(draw: Draw) -> Json:
    filters = [
        {"term": {"legs.dest": draw.flight()["dest"]}},
        {"range": {"legs.dep_delay": {"gte": draw.random.randint(0, 120)}}},
    ]
    return {"query": {"nested": {"path": "legs", "query": {"bool": {"filter": filters}}}}}


def _aggregation(draw: Draw) -> Json:
    start = date.fromisoformat(draw.flight()["ts"][:10])
    window = {"gte": str(start), "lt": str(start + timedelta(draw.random.randint(30, 700)))}
    delays = {"terms": {"field": "dest"}, "aggs": {"delay": {"avg": {"field": "arr_delay"}}}}
    return {"size": 0, "query": {"range": {"ts": window}}, "aggs": {"destinations": delays}}


def _scroll(draw: Draw) -> tuple[Json]:
    return ({"query": {"term": {"flight": draw.flight()["flight"]}}, "size": 200, "sort": ["_doc"]},)


def _update(draw: Draw) -> tuple[str, Json]:
    return draw.id(), {"doc": {"length": draw.random.randrange(1000)}, "detect_noop": False}


TEXT_SEARCHES = {
    "term": _search("text", lambda draw: {"query": draw.match(1)}),
    "OR": _search("text", lambda draw: {"query": draw.match(3)}),
    "AND": _search("text", lambda draw: {"query": draw.match(3, "and")}),
    "phrase": _search("text", lambda draw: {"query": {"match_phrase": {"body": " ".join(draw.words(2))}}}),
    "count": _search("text", lambda draw: {"query": draw.match(3), "size": 0, "track_total_hits": True}),
    "query_string": _search("text", _query_string),
    "regexp": _search("text", _regexp),
    "collapse": _search("text", lambda draw: {"query": draw.match(2), "collapse": {"field": "length"}}),
    "script": _search("text", _script),
}
SEARCHES = TEXT_SEARCHES | {"aggregation": _search("flights", _aggregation)}
FEATURES = SEARCHES | {
    "scroll": Workload("flights", "scroll", _scroll),
    "nested": _search("trips", _nested),
    "get": Workload("edited", "get", lambda draw: (draw.id(),)),
    "update": Workload("edited", "update", _update),
    "index one": Workload("edited", "put", Draw.document),
}

# Hits are compared by score and not by id, since copies of a document tie.
ESSENCE: dict[str, Callable[[Any], Any]] = {
    "search": lambda answer: [
        answer["hits"].get("total"),
        [[hit["_score"], bool(hit["_source"])] for hit in answer["hits"]["hits"]],
        answer.get("aggregations"),
    ],
    "scroll": lambda hits: sorted(hit["_source"]["ts"] for hit in hits),
    "get": lambda answer: [answer["_id"], answer["_source"]["body"]],
    "update": lambda answer: [answer["_id"], answer["result"]],
    "put": lambda answer: [answer["_id"], answer["result"]],
}
