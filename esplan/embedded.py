"""The engine as a Python program holds it. Bodies and responses are Elasticsearch's, as dicts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

import orjson

from esplan.engine import administration, bulk, documents, reads
from esplan.engine.index import Index
from esplan.engine.items import Items
from esplan.engine.node import Engine
from esplan.engine.search import api, inspection
from esplan.engine.search.options import DEFAULT_OPTIONS, SearchOptions
from esplan.engine.writes import Write
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json, dumps, plain

if TYPE_CHECKING:
    from elasticsearch import AsyncElasticsearch, Elasticsearch
    from opensearchpy import OpenSearch

    from esplan.engine.insight.inquiry import Inquiry
    from esplan.planner.outline.plan import Plan
    from esplan.rest.asgi import AsgiApp

_BULK_BATCH = 5_000
_METADATA = ("_id", "_routing")


class BulkError(EsplanError):
    """Some documents were refused, and all the others were written. `failures` holds their bulk items."""

    def __init__(self, failures: list[Json]) -> None:
        first = failures[0]
        reason = f"{len(failures)} of the documents failed, the first with: {first['error']['reason']}"
        super().__init__(reason, first["error"]["type"], first["status"])
        self.failures = failures


class EmbeddedEngine:
    """Safe to use from several threads."""

    def __init__(self, node: Engine) -> None:
        self.node, self.clock = node, node.clock

    @property
    def indices(self) -> list[str]:
        return sorted(self.node.indices)

    def create_index(
        self,
        name: str,
        *,
        mappings: Json | None = None,
        settings: Json | None = None,
        aliases: Json | None = None,
    ) -> IndexHandle:
        body = {"mappings": mappings, "settings": settings or {}, "aliases": aliases or {}}
        return IndexHandle(self.node, self.node.create_index(name, plain(body)).name)

    def index(self, name: str) -> IndexHandle:
        """For an index, an alias, or an expression such as `logs-*`."""
        self.node.resolve(name)
        return IndexHandle(self.node, name)

    def delete_index(self, name: str) -> None:
        administration.delete_indices(self.node, name)

    def request(self, method: str, target: str, body: Json | str | bytes | None = None) -> Any:
        """Any call of the REST API, such as `request("GET", "/_cat/indices?format=json")`."""
        from esplan.rest.handler import respond
        from esplan.rest.messages import JSON

        sent = dumps(body) if isinstance(body, dict) else body.encode() if isinstance(body, str) else body
        response = respond(self.node, method, target, {"content-type": JSON}, sent or b"")
        if ("Content-Type", JSON) in response.headers:
            return orjson.loads(response.body)
        return response.body.decode()

    def client(self, **options: Any) -> Elasticsearch:
        """The official client, with no socket under it."""
        from elasticsearch import Elasticsearch

        from esplan.rest.transports.elastic import URL, node_class

        return Elasticsearch(URL, node_class=node_class(self.node), **options)

    def async_client(self, **options: Any) -> AsyncElasticsearch:
        from elasticsearch import AsyncElasticsearch

        from esplan.rest.transports.elastic import URL, async_node_class

        return AsyncElasticsearch(URL, node_class=async_node_class(self.node), **options)

    def opensearch_client(self, **options: Any) -> OpenSearch:
        from opensearchpy import OpenSearch

        from esplan.rest.transports.opensearch import connection_class

        return OpenSearch(connection_class=connection_class(self.node), **options)

    def serve(self, port: int = 0) -> AbstractContextManager[str]:
        """Listen on loopback for the length of a `with` block, which gets the URL."""
        from esplan.rest.server import Server

        return Server(self.node, port=port).in_background()

    def asgi_app(self, api_key: str | None = None) -> AsgiApp:
        from esplan.rest.asgi import AsgiApp
        from esplan.rest.gateway import Gateway

        return AsgiApp(Gateway(self.node, api_key))

    def close(self) -> None:
        self.node.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class IndexHandle:
    """A name, which is looked up afresh for each call."""

    def __init__(self, node: Engine, name: str) -> None:
        self._node, self.name = node, name

    def __repr__(self) -> str:
        return f"<esplan index {self.name}>"

    @property
    def mappings(self) -> Json:
        return plain(self._node.read_target(self.name).index.mapping.to_json())

    def search(self, body: Json | None = None, *, routing: str | None = None, **options: Any) -> Json:
        """`options` are fields of `SearchOptions`, such as `search_type="dfs_query_then_fetch"`."""
        if routing:
            options["routing"] = frozenset(routing.split(","))
        chosen = SearchOptions(**options) if options else DEFAULT_OPTIONS
        return plain(api.search(self._node, self._node.resolve(self.name), body or {}, chosen))

    def count(self, query: Json | None = None) -> int:
        body = {} if query is None else {"query": query}
        return int(api.count(self._node, self._node.resolve(self.name), body)["count"])

    def scan(self, body: Json | None = None) -> Iterator[Json]:
        """Every hit, from one snapshot. The body's `size` is that of a page."""
        for page in api.scan(self._node, self._node.resolve(self.name), {"size": 1000} | (body or {})):
            yield from orjson.loads(dumps(page))

    def explain(self, id: str, query: Json, *, routing: str | None = None) -> Json:
        routing = self._node.read_target(self.name, routing).routing
        return plain(
            inspection.explain(self._node, self._node.resolve(self.name)[0], id, {"query": query}, routing)
        )

    def plan(self, body: Json) -> Plan:
        """How the search would run on the data as it is now."""
        return self.inquire(body).plan()

    def inquire(self, body: Json) -> Inquiry:
        """A search of which to ask questions, such as where a document stands in it."""
        from esplan.engine.insight.inquiry import Inquiry

        return Inquiry(self._node, self._node.resolve(self.name), body)

    def bulk(self, documents: Iterable[Mapping[str, Any]], *, refresh: bool = False) -> int:
        """Index documents, which may carry `_id` and `_routing`. Returns their number."""
        return self._counted(self._written(iter(documents)), refresh)

    def load(self, table: Any, *, vectors: Mapping[str, Any] | None = None, refresh: bool = False) -> int:
        """Index the rows of an Arrow table, a Parquet file, or a pandas or polars frame, as `bulk` does."""
        from esplan.engine.tables.loading import load

        return self._counted(load(self._node, self.name, table, vectors or {}), refresh)

    def to_arrow(self, body: Json | None = None) -> Any:
        """A `pyarrow.Table` with a row for every hit, or for the first `size`."""
        from esplan.engine.tables.export import to_arrow

        return to_arrow(self._node, self._node.resolve(self.name), body or {})

    def put(self, document: Mapping[str, Any], *, refresh: bool = False) -> Json:
        """Index one document, which may carry `_id` and `_routing`."""
        return self._write(*_split(document, Write("index", self.name)), refresh)

    def update(self, id: str, body: Json, *, routing: str | None = None, refresh: bool = False) -> Json:
        """`body` is that of `_update`, such as `{"doc": {...}}`."""
        return self._write(Write("update", self.name, id, routing), dumps(body), refresh)

    def delete(self, id: str, *, routing: str | None = None, refresh: bool = False) -> Json:
        return self._write(Write("delete", self.name, id, routing), None, refresh)

    def get(self, id: str, *, routing: str | None = None) -> Json:
        return plain(reads.get(self._node, self.name, id, routing=routing))

    def refresh(self) -> None:
        for index in self._indices():
            index.refresh()

    def flush(self) -> None:
        for index in self._indices():
            index.flush()

    def force_merge(self, max_num_segments: int = 1) -> None:
        for index in self._indices():
            index.force_merge(max_num_segments)

    def _indices(self) -> list[Index]:
        return [target.index for target in self._node.resolve(self.name)]

    def _written(self, documents: Iterator[Mapping[str, Any]]) -> Iterator[Items]:
        anonymous = Write("index", self.name)
        while batch := list(islice(documents, _BULK_BATCH)):
            writes, sources = zip(*(_split(document, anonymous) for document in batch), strict=True)
            yield bulk.perform(self._node, writes, sources, "false")

    def _counted(self, batches: Iterator[Items], refresh: bool) -> int:
        total, failures = 0, []
        for batch in batches:
            total += len(batch.writes)
            if batch.errors:
                items = plain({"items": batch.responses("false")})["items"]
                failures += [item["index"] for item in items if "error" in item["index"]]
        if refresh:
            self.refresh()
        if failures:
            raise BulkError(failures)
        return total

    def _write(self, write: Write, body: bytes | None, refresh: bool) -> Json:
        return plain(documents.write(self._node, write, body, "true" if refresh else "false")[1])


def _split(document: Mapping[str, Any], anonymous: Write) -> tuple[Write, bytes]:
    """The write that a document asks for, and its source."""
    if isinstance(document, dict) and "_id" not in document and "_routing" not in document:
        return anonymous, dumps(document)
    source = dict(document)
    id, routing = (None if (value := source.pop(key, None)) is None else str(value) for key in _METADATA)
    return Write("index", anonymous.index, id, routing), dumps(source)
