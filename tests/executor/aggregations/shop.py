"""Small indices to aggregate over."""

import orjson

from esplan.engine import bulk
from esplan.engine.node import Engine
from esplan.engine.options import EngineOptions
from esplan.engine.search.api import search
from esplan.engine.search.options import SearchOptions
from esplan.engine.writes import Write
from esplan.runtime.json import plain


class Shop:
    """`fields` gives each field's type, or its whole definition. Documents get their position as id."""

    def __init__(self, fields, docs, **layout):
        self.engine = Engine(EngineOptions(deterministic=True))
        self.add_index("shop", fields, docs, **layout)

    def add_index(self, name, fields, docs, shards=1, batch=10_000):
        properties = {key: {"type": type} if isinstance(type, str) else type for key, type in fields.items()}
        self.engine.create_index(
            name, {"settings": {"number_of_shards": shards}, "mappings": {"properties": properties}}
        )
        for start in range(0, len(docs), batch):
            self.write(
                name,
                [
                    line
                    for id, doc in enumerate(docs[start : start + batch], start)
                    for line in _lines(id, doc)
                ],
            )

    def write(self, index, lines):
        ndjson = b"".join(orjson.dumps(line) + b"\n" for line in lines)
        assert not bulk.bulk(self.engine, ndjson, Write("index", index), "true")["errors"]

    def search(self, body, **options):
        return plain(
            search(self.engine, self.engine.resolve(None), {"size": 0, **body}, SearchOptions(**options))
        )

    def all(self, aggs, query=None, **options):
        return self.search({"aggs": aggs, **({"query": query} if query else {})}, **options)["aggregations"]

    def one(self, kind, subs=None, query=None, **body):
        return self.all({"it": {kind: body, **({"aggs": subs} if subs else {})}}, query)["it"]

    def counts(self, kind, **body):
        """(key, doc_count) for each bucket."""
        buckets = self.one(kind, **body)["buckets"]
        return [(bucket.get("key_as_string", bucket["key"]), bucket["doc_count"]) for bucket in buckets]


def _lines(id, doc):
    routing = {"routing": doc["_routing"]} if "_routing" in doc else {}
    return {"index": {"_id": str(id), **routing}}, {key: doc[key] for key in doc if key != "_routing"}


def column(name, type, values, **layout):
    """A shop of one field. None is a document without a value."""
    return Shop({name: type}, [{name: value} for value in values], **layout)
