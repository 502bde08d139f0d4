import shutil

import pytest

import esplan
from esplan.engine.check import check_data
from esplan.runtime.errors import EsplanError
from esplan.storage import handover
from esplan.storage.publication import PublicationReader, publish


@pytest.fixture
def writer(tmp_path):
    """An index that has committed one document and logged another, and its shard."""
    with esplan.open(tmp_path / "data", deterministic=True) as engine:
        index = engine.create_index("t")
        index.put({"_id": "committed"})
        index.flush()
        index.put({"_id": "logged"})
        yield index, engine.node.indices["t"].shards[0]


def ids_after_restart(tmp_path):
    copy = shutil.copytree(tmp_path / "data", tmp_path / "copy")
    assert [report.faults for report in check_data(copy)] == [[]]
    with esplan.open(copy) as engine:
        return sorted(hit["_id"] for hit in engine.index("t").scan())


def test_a_replaced_writer_changes_nothing(writer, tmp_path):
    index, shard = writer
    with (shard.folder.path / "1.log").open("ab") as still_open:
        handover.hand_over(shard.folder.path)
        still_open.write(b"late" * 100)
    with pytest.raises(EsplanError, match="failed to write"):
        index.put({"_id": "late"})
    assert handover.hand_over(shard.folder.path).name == "writer-2"
    assert sorted(path.name for path in shard.folder.path.iterdir()) == ["writer-2"]
    assert ids_after_restart(tmp_path) == ["committed", "logged"]


def test_a_commit_during_the_handover_loses_nothing(writer, tmp_path, monkeypatch):
    index, shard = writer
    copy = shutil.copyfile
    with monkeypatch.context() as patched:
        patched.setattr(shutil, "copyfile", lambda *paths: index.flush() or copy(*paths))
        handover.hand_over(shard.folder.path)
    assert ids_after_restart(tmp_path) == ["committed", "logged"]


def test_publications_outlive_merges_and_share_their_segments(writer, tmp_path):
    (index, shard), reader = writer, PublicationReader()
    index.refresh()
    publish(shard.snapshot(), tmp_path / "first", None)
    index.delete("logged", refresh=True)
    publish(shard.snapshot(), tmp_path / "second", tmp_path / "first")
    index.force_merge()
    first, second = reader.read(tmp_path / "first"), reader.read(tmp_path / "second")
    assert [sum(leaf.visible_count for leaf in each.leaves) for each in (first, second)] == [2, 1]
    assert first.leaves[0].segment is second.leaves[0].segment
