"""An index with every kind of field that scripts and scoring functions read."""

import random
from functools import cache

from esplan.engine.search import api
from esplan.runtime.json import plain
from tests.engine.writing import open_engine, send

PROPERTIES = {
    "title": {"type": "text"},
    "color": {"type": "keyword"},
    "tags": {"type": "keyword"},
    "views": {"type": "long"},
    "need": {"type": "integer"},
    "price": {"type": "double"},
    "sizes": {"type": "integer"},
    "sold": {"type": "boolean"},
    "added": {"type": "date"},
    "place": {"type": "geo_point"},
    "rank": {"type": "rank_feature"},
    "topics": {"type": "sparse_vector"},
    "shape": {"type": "dense_vector", "dims": 3},
}
WORDS = ["lamp", "desk", "chair", "oak", "steel", "small"]


def _document(chance):
    document = {
        "title": " ".join(chance.choices(WORDS, k=chance.randint(1, 9))),
        "color": chance.choice(["red", "green", "blue"]),
        "tags": chance.sample(WORDS, chance.randint(0, 4)),
        "views": chance.randint(0, 9),
        "need": chance.randint(1, 3),
        "sizes": [chance.randint(-20, 20) for _ in range(chance.randint(0, 3))],
        "sold": chance.random() < 0.5,
        "added": 1_700_000_000_000 + chance.randint(0, 400) * 86_400_000,
        "place": {"lat": chance.randint(40, 50), "lon": chance.randint(-5, 5)},
        "rank": chance.randint(1, 64),
        "topics": {word: chance.randint(1, 8) / 4 for word in chance.sample(WORDS, 2)},
        "shape": [chance.randint(1, 5) for _ in range(3)],
    }
    return document | ({"price": chance.randint(1, 900) / 4} if chance.random() < 0.8 else {})


_chance = random.Random(7)
DOCUMENTS = [_document(_chance) for _ in range(400)]


@cache
def engine():
    """Two segments. A document's id is its place in DOCUMENTS."""
    opened = open_engine()
    index = opened.create_index("books", {"mappings": {"properties": PROPERTIES}})
    for ids in (range(360), range(360, 400)):
        send(opened, *(line for id in ids for line in ({"index": {"_id": str(id)}}, DOCUMENTS[id])))
        index.refresh()
    return opened


def search(**body):
    return plain(api.search(engine(), engine().resolve("books"), {"size": 400} | body))


def scores(query, **body):
    return {int(hit["_id"]): hit["_score"] for hit in search(query=query, **body)["hits"]["hits"]}
