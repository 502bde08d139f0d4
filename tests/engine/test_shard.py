import random
import resource
import shutil
import signal
import threading
import time

import pytest

from benchmarks.crash import survive
from esplan.engine import administration, local_shard, reads, segments
from esplan.engine.check import check_data
from esplan.engine.stats import shard_stats
from esplan.engine.targets import EVERYTHING
from esplan.runtime.errors import EsplanError
from tests.engine.writing import open_engine, searchable, send, write


def crashed(data, copy):
    """An engine on what a kill would leave of one that is running."""
    return open_engine(shutil.copytree(data, copy))


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("seed", range(3))
def test_random_writes_chores_and_crashes_agree_with_a_dict(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(local_shard, "LEAST_BUFFER_BYTES", 5000)
    monkeypatch.setattr(local_shard, "BUFFER_BYTES", 5000)
    monkeypatch.setattr(segments, "SMALL_FILE_BYTES", 4000)
    rng, versions, expected = random.Random(seed), {}, {}
    engine = open_engine(tmp_path / "0")
    engine.create_index("books", {"mappings": {"properties": {"parts": {"type": "nested"}}}})
    for step in range(1, 40):
        lines = []
        for id in rng.choices("abcdefghij", k=rng.randint(1, 5)):
            versions[id] = versions.get(id, 0) + 1
            expected.pop(id, None)
            if rng.random() < 0.3:
                lines.append({"delete": {"_id": id}})
            else:
                expected[id] = {"step": step, "parts": [{"n": 1}] * rng.randint(0, 2)}
                lines += [{"index": {"_id": id}}, expected[id]]
        send(engine, *lines)
        index, chore = engine.indices["books"], rng.choice(["", "", "refresh", "flush", "merge", "crash"])
        if chore == "crash":
            with engine:
                engine = crashed(engine.options.data, tmp_path / str(step))
        elif chore:
            index.force_merge(rng.randint(1, 2)) if chore == "merge" else getattr(index, chore)()
        if chore in ("refresh", "merge", "crash"):
            assert searchable(engine.indices["books"]) == [
                (id, versions[id], expected[id]) for id in expected
            ]
    engine.close()
    assert [report.faults for report in check_data(engine.options.data)] == [[]]


def test_deleted_documents_count_until_a_merge_which_leaves_one_file(tmp_path):
    with open_engine(tmp_path) as engine:
        for id in "aba":
            write(engine, "index", id, {"text": "word"})
        index = engine.indices["books"]
        index.flush()
        assert not searchable(index)
        index.refresh()
        held = index.shards[0].snapshot()
        assert shard_stats(index.shards[0])["docs"]["deleted"] == 1
        index.force_merge(1)
        assert index.shards[0].snapshot().leaves[0].segment.postings["text"].doc_count == 2
        assert held.leaves[0].segment.postings["text"].doc_count == 3
        assert len(list(tmp_path.rglob("*.segment"))) == len(list(tmp_path.rglob("*.log"))) == 1


def test_a_wholly_deleted_segment_counts_until_a_merge():
    with open_engine() as engine:
        write(engine, "index", "1", {"text": "word"})
        index = engine.indices["books"]
        index.refresh()
        write(engine, "delete", "1")
        index.refresh()
        assert shard_stats(index.shards[0])["docs"]["deleted"] == 1
        index.force_merge(only_expunge_deletes=True)
        assert not index.shards[0].snapshot().leaves


def test_refreshes_and_merges_run_in_the_background():
    with open_engine(deterministic=False) as engine:
        index = engine.create_index("books", {"settings": {"refresh_interval": "1ms"}})
        for count in range(1, 13):
            write(engine, "index", None, {"n": count})
            eventually(lambda count=count: len(searchable(index)) == count)
        eventually(lambda: len(index.shards[0].snapshot().leaves) < 10)
        assert [document["n"] for *_, document in searchable(index)] == list(range(1, 13))


def test_every_snapshot_is_consistent_while_threads_write(tmp_path):
    def overwrite():
        for _ in range(25):
            send(engine, *[line for id in "abc" for line in ({"index": {"_id": id}}, {})])
            index.refresh()

    with open_engine(tmp_path, deterministic=False) as engine:
        index = engine.create_index("books")
        threads = [threading.Thread(target=overwrite) for _ in range(3)]
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            seen = searchable(index)
            assert [id for id, *_ in seen] in ([], list("abc")) and len({v for _, v, _ in seen}) <= 1
            index.flush()
            time.sleep(0.001)
        assert searchable(index) == [(id, 75, {}) for id in "abc"]


def test_a_full_disk_fails_that_write_alone(tmp_path):
    with open_engine(tmp_path / "data") as engine:
        write(engine, "index", "before", {"text": "short"})
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
        try:
            (failed,) = send(engine, {"index": {"_id": "long"}}, {"text": "long " * 1000})
            with pytest.raises(EsplanError, match="failed to write"):
                engine.indices["books"].flush()
            write(engine, "index", "after", {"text": "short"})
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)
        assert failed["status"] == 507
        with crashed(tmp_path / "data", tmp_path / "copy") as recovered:
            assert [id for id, *_ in searchable(recovered.indices["books"])] == ["before", "after"]


@pytest.mark.parametrize("pattern", ["*.segment", "*.log", "commit.json", "index.json"])
@pytest.mark.parametrize("missing", [True, False])
def test_a_damaged_file_is_named_and_never_read(tmp_path, pattern, missing):
    with open_engine(tmp_path) as engine:
        write(engine, "index", "1", {"title": "Emma"})
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes().replace(b"Emma", b"Anna").replace(b"_", b"-").replace(b"LG", b"lg"))
    if missing or pattern == "index.json":
        path.unlink()
    ((fault,),) = [report.faults for report in check_data(tmp_path)]
    assert str(path) in fault.reason
    with pytest.raises(EsplanError, match=path.name), open_engine(tmp_path) as engine:
        searchable(engine.indices["books"])


def test_stricter_settings_do_not_keep_an_index_from_reopening(tmp_path):
    with open_engine(tmp_path / "data") as engine:
        write(engine, "index", "1", {"a": 1, "b": 2})
        administration.put_settings(
            engine, engine.entries("books", EVERYTHING), {"mapping.total_fields.limit": 1}
        )
        with crashed(tmp_path / "data", tmp_path / "copy") as recovered:
            assert searchable(recovered.indices["books"]) == [("1", 1, {"a": 1, "b": 2})]


def test_an_unknown_format_is_refused(tmp_path):
    with open_engine(tmp_path) as engine:
        engine.create_index("books")
    (path,) = tmp_path.rglob("commit.json")
    path.write_bytes(path.read_bytes().replace(b'"format":1', b'"format":9'))
    with pytest.raises(EsplanError, match=r"format version \[9\]"):
        open_engine(tmp_path)


def test_a_split_keeps_documents_versions_and_routing():
    with open_engine() as engine:
        for id in "abcdefga":
            write(engine, "index", id, {"id": id}, routing="left" if id == "b" else None)
        administration.put_settings(engine, engine.entries("books", EVERYTHING), {"blocks.write": True})
        administration.resize(engine, "split", "books", "more", {"settings": {"number_of_shards": 3}})
        assert sorted(searchable(engine.indices["more"])) == sorted(searchable(engine.indices["books"]))
        assert reads.get(engine, "more", "b", routing="left")["_routing"] == "left"
        assert reads.get(engine, "more", "a")["_version"] == 2


def test_nothing_acknowledged_is_lost_to_a_kill(tmp_path):
    assert survive(tmp_path, kills=2, seed=1, longest=0.2) >= 2
