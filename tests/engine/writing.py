"""Short ways to write to an engine, and to see what it holds."""

import json

from esplan.engine import bulk, documents
from esplan.engine.node import Engine
from esplan.engine.options import EngineOptions
from esplan.engine.writes import Write
from esplan.runtime import bitsets
from esplan.runtime.json import plain


def open_engine(data=None, deterministic=True, **options):
    return Engine(EngineOptions(data=data, deterministic=deterministic, **options))


def write(engine, action, id, body=None, **options):
    encoded = None if body is None else json.dumps(body).encode()
    return plain(documents.write(engine, Write(action, "books", id, **options), encoded)[1])


def send(engine, *lines):
    """A bulk, and its response's items without their outer key."""
    ndjson = b"".join(
        (line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n" for line in lines
    )
    response = plain(bulk.bulk(engine, ndjson, Write("index", "books")))
    return [facts for item in response["items"] for facts in item.values()]


def searchable(index):
    """(id, version, document) for all that a search would see, in its order."""
    found = []
    for leaf in (leaf for shard in index.shards for leaf in shard.snapshot().leaves):
        segment, rows = leaf.segment, bitsets.to_flags(leaf.visible, leaf.segment.row_count).nonzero()[0]
        sources = map(json.loads, segment.sources(rows))
        found += zip(segment.ids(rows), segment.versions(rows).tolist(), sources, strict=True)
    return found
