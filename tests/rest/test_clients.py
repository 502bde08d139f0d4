"""The official clients, in process and over HTTP."""

import asyncio

import pytest

import esplan

elasticsearch = pytest.importorskip("elasticsearch")
helpers = pytest.importorskip("elasticsearch.helpers")

BOOKS = [{"_index": "books", "_id": f"a/{n}", "title": f"volume {n}", "year": 2000 + n} for n in range(5)]


@pytest.fixture
def engine():
    with esplan.memory(deterministic=True) as engine:
        yield engine


@pytest.fixture(params=["in process", "http"])
def client(request, engine):
    if request.param == "in process":
        yield engine.client()
        return
    with (
        engine.serve() as url,
        elasticsearch.Elasticsearch(url, http_compress=True, sniff_on_start=True) as client,
    ):
        yield client


def test_helpers(client):
    assert client.ping()
    assert helpers.bulk(client, BOOKS, refresh=True) == (5, [])
    assert len(list(helpers.scan(client, index="books", size=2))) == 5
    assert helpers.reindex(client, "books", "copy") == (5, 0)
    assert client.get(index="copy", id="a/3")["_source"]["year"] == 2003
    assert client.cat.indices(h="index", s="index").body == "books\ncopy\n"


def test_errors_become_the_clients_exceptions(client):
    assert not client.indices.exists(index="books")
    with pytest.raises(elasticsearch.NotFoundError, match="index_not_found_exception"):
        client.search(index="books")
    client.create(index="books", id="1", document={})
    with pytest.raises(elasticsearch.ConflictError):
        client.create(index="books", id="1", document={})


def test_dsl(engine):
    dsl, client = pytest.importorskip("elasticsearch.dsl"), engine.client()

    class Book(dsl.Document):
        title = dsl.Text()
        genre = dsl.Keyword()

        class Index:
            name = "books"

    Book.init(using=client)
    Book.init(using=client)  # The second time, it compares and updates the index.
    book = Book(title="Lazy dog", genre="fable")
    book.save(using=client)
    book.update(using=client, genre="pets", refresh=True)
    search = Book.search(using=client).query("match", title="dog")
    search.aggs.bucket("genres", "terms", field="genre")
    assert search.execute().aggregations.genres.buckets[0].key == "pets"
    assert [hit.title for hit in search.iterate()] == ["Lazy dog"]


def test_async_client(engine):
    async def scenario():
        async with engine.async_client() as client:
            await helpers.async_bulk(client, BOOKS, refresh=True)
            return [hit["_id"] async for hit in helpers.async_scan(client, index="books", size=2)]

    assert asyncio.run(scenario()) == [book["_id"] for book in BOOKS]


def test_opensearch_client(engine):
    opensearchpy = pytest.importorskip("opensearchpy")
    client = engine.opensearch_client()
    opensearchpy.helpers.bulk(client, BOOKS, refresh=True)
    assert client.count(index="books", q="year:>2002")["count"] == 2
    assert not client.exists(index="books", id="missing")
    with pytest.raises(opensearchpy.NotFoundError):
        client.get(index="books", id="missing")
