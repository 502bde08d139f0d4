"""Seeded random documents, segment layouts and queries, for checks against the oracle."""

import orjson

from esplan.engine.node import Engine
from esplan.engine.options import EngineOptions
from esplan.rest.handler import handle

WORDS = [f"w{i}" for i in range(60)]
FREQUENCIES = [1 / (i + 1) ** 1.4 for i in range(len(WORDS))]
TAGS = ["red", "green", "blue", "amber"]
FIELDS = {"title": "text", "body": "text", "tag": "keyword", "n": "long", "many": "long", "x": "double"}


def call(engine, method, target, body=None):
    raw = body if isinstance(body, bytes) else orjson.dumps(body) if body is not None else b""
    status, _, reply = handle(engine, method, target, {"content-type": "application/json"}, raw)
    assert status < 300, reply
    return orjson.loads(reply)


def text(rng, most):
    return " ".join(rng.choices(WORDS, FREQUENCIES, k=rng.randint(1, most)))


def document(rng):
    parts = {
        "title": text(rng, 4),
        "body": rng.choice([text(rng, 8), text(rng, 50), [text(rng, 3), text(rng, 3)]]),
        "tag": rng.sample(TAGS, rng.randint(1, 2)),
        "n": rng.randrange(400),
        "many": [rng.randrange(50) for _ in range(rng.randint(1, 3))],
        "x": rng.random(),
    }
    return {name: value for name, value in parts.items() if rng.random() < 0.9}


class Corpus:
    """An index of one shard, loaded in batches with deletions between them."""

    def __init__(self, rng, batches, *, deletes=0.0, merge=False, extra=(), similarity=None):
        self.engine = Engine(EngineOptions(deterministic=True))
        properties = {name: {"type": type} for name, type in FIELDS.items()}
        settings = {"similarity": {"default": {"type": "BM25", **similarity}}} if similarity else {}
        call(self.engine, "PUT", "/test", {"settings": settings, "mappings": {"properties": properties}})
        self.live, self.counted = {}, []
        for size in batches:
            docs = {
                str(len(self.counted) + i): doc
                for i, doc in enumerate([*(document(rng) for _ in range(size)), *extra])
            }
            self._bulk(line for id, doc in docs.items() for line in ({"index": {"_id": id}}, doc))
            self.live |= docs
            self.counted += docs.values()
            # A segment's first document stays, since a segment with none left is dropped with its statistics.
            if gone := [id for id in list(docs)[1:] if rng.random() < deletes]:
                self._bulk({"delete": {"_id": id}} for id in gone)
                self.live = {id: doc for id, doc in self.live.items() if id not in set(gone)}
        if merge:
            call(self.engine, "POST", "/test/_forcemerge?max_num_segments=1")
            call(self.engine, "POST", "/test/_refresh")
            self.counted = list(self.live.values())

    def search(self, **body):
        return call(self.engine, "POST", "/test/_search", {"_source": False, **body})

    def _bulk(self, lines):
        body = b"".join(orjson.dumps(line) + b"\n" for line in lines)
        assert not call(self.engine, "POST", "/test/_bulk?refresh=true", body)["errors"]


def leaf(rng):
    field, boost = rng.choice(["title", "body"]), rng.choice([{}, {}, {"boost": 2.5}])
    words = " ".join(dict.fromkeys(text(rng, 5).split()))
    number, low = rng.choice([("n", rng.randrange(400)), ("many", rng.randrange(50)), ("x", rng.random())])
    return rng.choice(
        [
            {"match": {field: {"query": words, **boost}}},
            {"match": {field: {"query": f"{words} {rng.choice(WORDS[30:])}x", **boost}}},
            {"match": {field: {"query": words, "operator": "and"}}},
            {"match_phrase": {field: {"query": f"{text(rng, 2)} {text(rng, 1)}", **boost}}},
            {"term": {field: {"value": rng.choice(WORDS), **boost}}},
            {"term": {"tag": {"value": rng.choice(TAGS), **boost}}},
            {"terms": {"tag": rng.sample(TAGS, 2), **boost}},
            {"range": {number: {"gte": low, "lt": low * rng.choice([2, 9]), **boost}}},
            {"exists": {"field": rng.choice(list(FIELDS))}},
            {"match_all": boost},
        ]
    )


def query(rng, depth=2):
    if depth == 0 or rng.random() < 0.3:
        return leaf(rng)

    def some(least, most):
        return [query(rng, depth - 1) for _ in range(rng.randint(least, most))]

    kind = rng.choice(["or", "or", "bool", "bool", "dis_max", "constant_score", "boosting"])
    if kind == "or":
        should = some(2, 4)
        return {"bool": {"should": should, "minimum_should_match": rng.choice([1, 1, 2])}}
    if kind == "bool":
        return {
            "bool": {"must": some(1, 2), "filter": some(0, 1), "should": some(0, 2), "must_not": some(0, 1)}
        }
    if kind == "dis_max":
        return {"dis_max": {"queries": some(1, 3), "tie_breaker": rng.choice([0, 0.5])}}
    if kind == "boosting":
        return {"boosting": {"positive": some(1, 1)[0], "negative": leaf(rng), "negative_boost": 0.25}}
    return {"constant_score": {"filter": some(1, 1)[0], "boost": 3}}
