import pytest

FOX = {"query": {"match": {"title": "fox"}}, "seq_no_primary_term": True, "version": True}


@pytest.fixture(scope="module")
def esplan_seed(esplan_factory):
    engine = esplan_factory(now="2024-03-15", compat=8)
    books = engine.create_index("books", settings={"number_of_shards": 2}, aliases={"shelf": {}})
    books.bulk([{"_id": n, "title": "fox " + "trot " * n} for n in range(6)], refresh=True)
    books.delete("5")
    books.put({"title": "unrefreshed fox"})
    engine.request("PUT", "/_scripts/one", {"script": {"lang": "painless", "source": "1"}})
    return engine


@pytest.mark.parametrize("turn", [1, 2])
def test_a_copy_answers_alike_and_keeps_its_changes(esplan_seed, esplan_engine, turn):
    before = esplan_seed.index("shelf").search(FOX)["hits"]
    books = esplan_engine.index("books")
    assert books.search(FOX)["hits"] == before
    assert before["total"]["value"] == 6
    assert esplan_engine.clock.millis() == esplan_seed.clock.millis()
    assert esplan_engine.request("GET", "/_scripts/one")["found"]
    assert "turn" not in books.mappings["properties"]

    assert books.put({"_id": "5", "title": "fox"})["_version"] == 3
    assert books.update("0", {"doc": {"turn": turn}})["_version"] == 2
    books.put({"title": "another fox"})
    books.delete("1")
    books.force_merge()
    assert len({hit["_id"] for hit in books.search(FOX)["hits"]["hits"]}) == 7
    esplan_engine.clock.advance(days=1)
    esplan_engine.request("DELETE", "/_scripts/one")
    esplan_engine.delete_index("books")
    assert esplan_seed.index("shelf").search(FOX)["hits"] == before


def test_a_new_index_has_a_uuid_of_its_own(esplan_engine):
    esplan_engine.create_index("more")
    assert len({index.uuid for index in esplan_engine.node.indices.values()}) == 2


def test_the_seed_passes_its_options_on(esplan_client):
    assert esplan_client.info()["version"]["number"].startswith("8.")
