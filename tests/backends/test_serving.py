import duckdb
import elasticsearch
import pytest

from tests.cli.test_serve import serving


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "books.parquet"
    duckdb.sql("SELECT i AS id, 2000 + i % 2 AS year FROM range(5) AS r(i)").write_parquet(str(path))
    with serving("--backend", path) as (_, url), elasticsearch.Elasticsearch(url) as client:
        yield client


def test_the_official_client_searches_a_file(client):
    query = {"term": {"year": 2001}}
    response = client.search(
        index="books", query=query, aggs={"last": {"max": {"field": "id"}}}, typed_keys=True
    )
    assert [hit["_id"] for hit in response["hits"]["hits"]] == ["1", "3"]
    assert response["aggregations"] == {"max#last": {"value": 3}}
    assert client.count(index="b*", q="year:2000")["count"] == 3
    assert client.msearch(searches=[{}, {"query": query}])["responses"][0]["hits"]["total"]["value"] == 2
    assert client.indices.get_mapping()["books"]["mappings"]["properties"]["year"] == {"type": "long"}


def test_anything_else_is_refused(client):
    for call in (
        lambda: client.index(index="books", document={}),
        lambda: client.indices.delete(index="books"),
        lambda: client.get(index="books", id="1"),
    ):
        with pytest.raises(elasticsearch.AuthorizationException):
            call()
    with pytest.raises(elasticsearch.NotFoundError):
        client.search(index="films")
    with pytest.raises(elasticsearch.BadRequestError, match=r"\[scroll\] is refused"):
        client.search(index="books", scroll="1m")
