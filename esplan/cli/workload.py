"""A small index, and requests that between them launch the kernels with the types that real data has."""

from collections.abc import Iterator
from random import Random

from esplan.api import memory
from esplan.embedded import IndexHandle
from esplan.runtime import bitsets
from esplan.runtime.json import Json
from esplan.storage import vectors_writer

DOCUMENTS = 300
_WORDS = ["quick", "brown", "fox", "lazy", "dog", "running", "café", "路由"]
# A column takes the narrowest type.
_WIDTHS = {"byte": 2**6, "short": 2**14, "integer": 2**30, "long": 2**62}
_NUMBERS = (*_WIDTHS, "double", "float", "date")
_DIMENSIONS = 16
MAPPINGS = {
    "properties": {
        **{name: {"type": name} for name in (*_NUMBERS, "text", "keyword", "boolean", "ip", "geo_point")},
        "english": {"type": "text", "analyzer": "english"},
        "unique": {"type": "keyword"},
        "rising": {"type": "long"},
        "tags": {"type": "keyword"},
        "vector": {"type": "dense_vector", "dims": _DIMENSIONS},
        "parts": {"type": "nested", "properties": {"size": {"type": "integer"}}},
    }
}


def exercise() -> None:
    """Indexing comes first, and then the commonest requests, since a server may be waiting for them."""
    random = Random(0)
    with memory(deterministic=True) as engine:
        index = engine.create_index("warmup", mappings=MAPPINGS)
        documents = [sample_document(number, random) for number in range(DOCUMENTS)]
        # Nested rows rule some fast paths out.
        flat: list[Json] = [document | {"parts": []} for document in documents]
        named = [document | {"_id": document["unique"]} for document in documents]
        for batch in (flat, named + named[:1]):
            index.bulk(batch, refresh=True)
            for request in sample_requests():
                index.search(request, request_cache=False)
        index.force_merge()
        bitsets.count(bitsets.full(1 << 20))  # Only a large segment's bits are counted by a kernel.
        _build_graph(engine.create_index("graph", mappings=MAPPINGS), random)


def _build_graph(index: IndexHandle, random: Random) -> None:
    """Only a segment with this many vectors gets one."""
    vectors = [[random.gauss() for _ in range(_DIMENSIONS)] for _ in range(vectors_writer.GRAPH_FROM)]
    index.bulk(({"vector": vector} for vector in vectors), refresh=True)
    index.search({"knn": {"field": "vector", "query_vector": vectors[0], "k": 1}})


def sample_document(number: int, random: Random) -> Json:
    text = " ".join(random.choices(_WORDS, k=8))
    return {
        **{name: random.randrange(-most, most) for name, most in _WIDTHS.items()},
        **dict.fromkeys(["double", "float"], random.random()),
        **dict.fromkeys(["text", "english"], text),
        "date": f"2024-{random.randint(1, 12):02}-{random.randint(1, 28):02}T12:00:00Z",
        "keyword": random.choice(_WORDS),
        "unique": f"document-{number}",
        "rising": number * 100,
        "tags": random.sample(_WORDS, random.randrange(3)),
        "boolean": random.random() < 0.5,
        "ip": f"10.0.0.{random.randrange(256)}",
        "geo_point": [random.uniform(-9, 9), random.uniform(-9, 9)],
        "vector": [random.gauss() for _ in range(_DIMENSIONS)],
        "parts": [{"size": random.randrange(9)} for _ in range(random.randrange(3))],
    }


def sample_requests() -> Iterator[Json]:
    match: Json = {"match": {"text": "quick fox"}}
    both: list[Json] = [match, {"match_all": {}}]
    yield {"query": match, "highlight": {"fields": {"text": {}}}, "explain": True}
    yield from ({"query": query} for query in _queries())
    for field in (*_NUMBERS, "keyword", "unique", "tags"):
        yield from ({"query": query, "sort": {field: "desc"}} for query in both)
    for aggregation in _aggregations():
        yield from ({"query": query, "size": 0, "aggs": {"a": aggregation}} for query in both)
    yield {"query": match, "collapse": {"field": "keyword"}}
    yield {"suggest": {"s": {"text": "quik", "term": {"field": "text"}}}}
    knn = {"field": "vector", "query_vector": [1.0] * _DIMENSIONS, "k": 3}
    yield from ({"knn": knn}, {"knn": knn | {"filter": match}})


def _queries() -> Iterator[Json]:
    yield from ({"range": {field: {"gte": 0}}} for field in _NUMBERS)
    yield {"match_phrase": {"text": {"query": "quick fox", "slop": 1}}}
    yield {"match_phrase_prefix": {"text": "quick fo"}}
    yield {"terms": {"keyword": _WORDS}}
    yield {"ids": {"values": ["document-1"]}}
    yield from ({"prefix": {"text": "qu"}}, {"wildcard": {"text": "*o*"}}, {"fuzzy": {"text": "quack"}})
    yield {"combined_fields": {"query": "quick fox", "fields": ["text"]}}
    yield {"intervals": {"text": {"match": {"query": "quick fox", "max_gaps": 2}}}}
    yield {"span_near": {"clauses": [{"span_term": {"text": word}} for word in _WORDS[:2]], "slop": 2}}
    yield {"nested": {"path": "parts", "query": {"range": {"parts.size": {"gte": 3}}}}}
    yield {"geo_distance": {"distance": "500km", "geo_point": [0, 0]}}
    yield {"function_score": {"field_value_factor": {"field": "double"}}}


def _aggregations() -> Iterator[Json]:
    for field in ("keyword", "unique", "tags", "byte"):
        yield from ({kind: {"field": field}} for kind in ("terms", "cardinality"))
        yield from ({"terms": {"field": field}, "aggs": {"b": {"stats": {"field": by}}}} for by in _NUMBERS)
    # Few buckets are counted otherwise from the second time.
    yield from [{"terms": {"field": "boolean"}}] * 2
    for field in _NUMBERS:
        yield from ({kind: {"field": field}} for kind in ("stats", "percentiles", "cardinality"))
        yield {"range": {"field": field, "ranges": [{"to": 0}, {"from": 0}]}}
    yield from ({"histogram": {"field": field, "interval": 10_000}} for field in ("short", "rising"))
    months = {"date_histogram": {"field": "date", "calendar_interval": "month"}}
    yield from (months, months | {"aggs": {"b": {"terms": {"field": "keyword"}}}})
    yield {"terms": {"field": "keyword"}, "aggs": {"b": {"top_hits": {"size": 1}}}}
    yield {"composite": {"sources": [{field: {"terms": {"field": field}}} for field in ("keyword", "byte")]}}
