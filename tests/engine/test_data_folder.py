import shutil

import pytest

import esplan

DEFINITIONS = {
    "/books/_alias/library": {"filter": {"match_all": {}}},
    "/_template/logs": {"index_patterns": "logs-*"},
    "/_component_template/base": {"template": {"settings": {"number_of_shards": 2}}},
    "/_index_template/metrics": {"index_patterns": "metrics-*", "composed_of": ["base"]},
    "/_scripts/one": {"script": {"lang": "painless", "source": "1"}},
    "/_cluster/settings": {"persistent": {"search.max_buckets": 5}},
}


@pytest.fixture
def folder(tmp_path):
    with esplan.open(tmp_path) as engine:
        engine.create_index("books").put({"_id": 1, "title": "fox"})
        engine.create_index("drafts")
    return tmp_path


def test_the_catalog_outlives_the_process(folder):
    with esplan.open(folder) as engine:
        for path, body in DEFINITIONS.items():
            engine.request("PUT", path, body)
        engine.request("POST", "/drafts/_close")
        before = [engine.request("GET", path) for path in (*DEFINITIONS, "/", "/_cluster/state")]
        engine.request("PUT", "/_cluster/settings", {"transient": {"search.max_buckets": 6}})
    with esplan.open(folder) as engine:
        assert [engine.request("GET", path) for path in (*DEFINITIONS, "/", "/_cluster/state")] == before
        assert engine.index("library").count() == 1


def test_no_path_holds_an_index_name_and_a_deleted_index_leaves_nothing(folder):
    assert not list(folder.rglob("*books*"))
    with esplan.open(folder) as engine:
        engine.delete_index("books,drafts")
    assert not list((folder / "indices").iterdir())


def test_a_folder_has_one_user(folder):
    with esplan.open(folder), pytest.raises(esplan.EsplanError, match="is in use"):
        esplan.open(folder)


def test_a_lost_catalog_is_not_taken_for_a_new_folder(folder):
    (folder / "catalog.json").unlink()
    for _ in range(2):  # The first failure must let go of the lock.
        with pytest.raises(esplan.EsplanError, match=r"catalog\.json\] is damaged: it is missing"):
            esplan.open(folder)


def test_a_damaged_index_is_named_and_can_be_moved_away(folder):
    with esplan.open(folder) as engine:
        drafts = engine.node.indices["drafts"].folder
    (drafts / "index.json").write_text("{")
    with pytest.raises(esplan.EsplanError) as raised:
        esplan.open(folder)
    assert "without the index [drafts]" in raised.value.help
    shutil.rmtree(drafts)
    with esplan.open(folder) as engine:
        assert engine.indices == ["books"]
