"""The nodes that only this package's queries make, run on documents."""

import math
import random

import pytest

import esplan


def index_of(engine, fields, documents):
    index = engine.create_index("books", mappings={"properties": fields})
    index.bulk([{"_id": str(i), **document} for i, document in enumerate(documents)])
    index.refresh()
    return index


@pytest.fixture
def engine():
    with esplan.memory() as engine:
        yield engine


def scores(index, query):
    hits = index.search({"query": query, "size": 100})["hits"]["hits"]
    return {int(hit["_id"]): hit["_score"] for hit in hits}


@pytest.mark.parametrize(
    ("type", "written"), [("integer", int), ("double", lambda n: n / 4), ("ip", lambda n: f"10.0.{n + 9}.0")]
)
def test_ranges_against_range_fields(engine, type, written):
    rng = random.Random(1)

    def some_range():
        return sorted(rng.choices(range(-9, 9), k=2))

    held = [[some_range() for _ in range(rng.randint(0, 2))] for _ in range(40)]
    documents = [{"r": [{"gte": written(a), "lte": written(b)} for a, b in ranges]} for ranges in held]
    index = index_of(engine, {"r": {"type": f"{type}_range"}}, documents)
    for low, high in (some_range() for _ in range(10)):
        asked = set(range(low, high + 1))
        tests = {"intersects": asked.intersection, "within": asked.issuperset, "contains": asked.issubset}
        for relation, fits in tests.items():
            query = {"range": {"r": {"gte": written(low), "lte": written(high), "relation": relation}}}
            expected = {i for i, ranges in enumerate(held) if any(fits(range(a, b + 1)) for a, b in ranges)}
            assert scores(index, query).keys() == expected


def test_cross_fields_does_not_favour_the_field_where_a_word_is_rare(engine):
    people = [
        ("will", "smith"),
        ("ann", "smith"),
        ("bo", "smith"),
        ("smith", "jones"),
        ("cy", "lee"),
        ("di", "wu"),
    ]
    index = index_of(
        engine,
        {"first": {"type": "text"}, "last": {"type": "text"}},
        [{"first": a, "last": b} for a, b in people],
    )
    found = scores(
        index, {"multi_match": {"query": "smith", "fields": ["first", "last"], "type": "cross_fields"}}
    )

    def idf(doc_freq):
        return pytest.approx(math.log(1 + (6 - doc_freq + 0.5) / (doc_freq + 0.5)))

    assert found == {0: idf(3), 1: idf(3), 2: idf(3), 3: idf(4)}


def test_search_as_you_type_answers_phrases_from_its_sub_fields(engine):
    texts = ["quick brown fox jumps", "quick brown fox", "brown quick fox", "quick brownie"]
    index = index_of(engine, {"t": {"type": "search_as_you_type"}}, [{"t": text} for text in texts])
    assert scores(index, {"match_phrase": {"t": "quick brown"}}) == scores(
        index, {"term": {"t._2gram": "quick brown"}}
    )
    assert scores(index, {"match_phrase_prefix": {"t": "quick bro"}}).keys() == {0, 1, 3}
    assert scores(index, {"match_phrase_prefix": {"t": "quick brown fox j"}}).keys() == {0}


def test_pinned_documents_lead_whether_they_match_or_not(engine):
    index = index_of(engine, {"t": {"type": "text"}}, [{"t": "a"}, {"t": "a a"}, {"t": "b"}, {"t": "b"}])
    assert list(scores(index, {"pinned": {"ids": ["2", "9", "0"], "organic": {"match": {"t": "a"}}}})) == [
        2,
        0,
        1,
    ]
