"""On a cluster of two worker nodes. The tests share one index, and those that end nodes come last."""

import itertools
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import pytest

import esplan
from esplan.engine.check import check_data
from esplan.engine.search import phases
from esplan.runtime.clock import Clock
from esplan.runtime.errors import EsplanError
from tests import random_searches
from tests.engine.cluster.loopback import NODE, loopback_cluster

ray = pytest.importorskip("ray")

from esplan.engine.cluster import copies  # noqa: E402

pytestmark = pytest.mark.xdist_group("ray")

PROPERTIES = {name: {"type": type} for name, type in random_searches.FIELDS.items()}
PROPERTIES |= {"group": {"type": "keyword"}, "vector": {"type": "dense_vector", "dims": 2}}
MATCH = {"match": {"body": "w1 w7"}}
NEAREST = {"field": "vector", "query_vector": [1, 2], "k": 4}
BODIES = [
    {"query": MATCH, "explain": True, "highlight": {"fields": {"body": {}}}, "size": 3},
    {"query": MATCH, "rescore": {"query": {"rescore_query": {"term": {"tag": "red"}}}}, "explain": True},
    {"sort": [{"n": "desc"}], "collapse": {"field": "group", "inner_hits": {"name": "others", "size": 2}}},
    {"knn": NEAREST, "query": MATCH},
    {"retriever": {"rrf": {"retrievers": [{"standard": {"query": MATCH}}, {"knn": NEAREST}]}}},
    {"size": 0, "aggs": {"tags": {"terms": {"field": "tag"}, "aggs": {"top": {"top_hits": {"size": 1}}}}}},
    {"size": 0, "aggs": {"groups": {"terms": {"field": "group", "size": 2, "shard_size": 3}}}},
    {"suggest": {"words": {"text": "w10x", "term": {"field": "body", "min_word_length": 2}}}},
    {
        "runtime_mappings": {"twice": {"type": "long", "script": "for (n in doc['n']) emit(2 * n)"}},
        "query": {
            "script_score": {"query": MATCH, "script": {"source": "_score * params.by", "params": {"by": 3}}}
        },
        "fields": ["twice"],
    },
]


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster() as running:
        yield running


@pytest.fixture(scope="module")
def engine(cluster, tmp_path_factory):
    options = {"ray": cluster.address, "clock": Clock(0), "deterministic": True}
    with esplan.open(tmp_path_factory.mktemp("shared"), **options) as opened:
        fill(opened)
        wait_until_green(opened)
        yield opened


def fill(engine):
    rng = Random(1)
    index = engine.create_index("t", mappings={"properties": PROPERTIES}, settings={"number_of_shards": 2})
    for _ in range(2):
        own = (
            {"_id": rng.randrange(90), "group": f"g{n % 7}", "vector": [1, rng.random()]} for n in range(60)
        )
        index.bulk((random_searches.document(rng) | each for each in own), refresh=True)
    return index


def wait_until_green(engine):
    assert engine.request("GET", "/_cluster/health?wait_for_status=green&timeout=60s")["status"] == "green"


def comparable(response):
    if isinstance(response, dict):
        return {
            key: comparable(value)
            for key, value in response.items()
            if key not in ("took", "_node", "index_uuid")
        }
    return list(map(comparable, response)) if isinstance(response, list) else response


def nodes_asked(engine, preference):
    phases = engine.index("t").search({"profile": True}, preference=preference)["profile"]["phases"]
    return [phase["node"] for phase in phases if phase["name"] == "query"]


def process_of(copy):
    return ray.get(copy._actor.__ray_call__.remote(lambda _: os.getpid()))


def test_answers_are_those_of_one_process(engine):
    rng, local = Random(2), esplan.memory(clock=Clock(0), deterministic=True)
    fill(local)
    bodies = BODIES + [{"query": random_searches.query(rng)} for _ in range(20)]
    calls = [("POST", "/t/_search", body) for body in bodies] + [
        ("POST", "/t/_search?search_type=dfs_query_then_fetch", {"query": MATCH}),
        ("PUT", "/t/_doc/new", {"fresh": "field"}),
        ("POST", "/t/_update/new", {"script": "ctx._source.n = 1"}),
        ("GET", "/t/_doc/new", None),
        ("POST", "/t/_delete_by_query?refresh=true", {"query": {"term": {"group": "g3"}}}),
        ("POST", "/t/_forcemerge?max_num_segments=1", None),
        ("POST", "/t/_search", {"query": {"match": {"fresh": "field"}}, "version": True}),
        ("POST", "/t/_explain/new", {"query": {"match": {"fresh": "field"}}}),
        ("GET", "/t/_stats/docs,translog?filter_path=_all", None),
    ]
    for call in calls:
        assert comparable(engine.request(*call)) == comparable(local.request(*call)), call


def test_a_fault_in_a_shard_keeps_its_error(engine):
    with pytest.raises(EsplanError, match="all shards failed") as failed:
        engine.index("t").search({"query": {"script": {"script": "doc['n'].value / 0 > 1"}}})
    assert failed.value.root_cause()["type"] == "script_exception"


def test_a_lookup_field_is_refused_by_name(engine):
    lookup = {"type": "lookup", "target_index": "t", "input_field": "group", "target_field": "group"}
    body = {"runtime_mappings": {"mates": lookup | {"fetch_fields": ["n"]}}, "fields": ["mates"]}
    with pytest.raises(EsplanError, match=r"On Ray, a runtime field of the type \[lookup\]"):
        engine.index("t").search(body)


def test_preference_chooses_the_copy(engine):
    nodes = {row["id"] for row in engine.request("GET", "/_cat/shards?format=json&h=id")}
    assert len(nodes) == 2
    for node in nodes:
        assert nodes_asked(engine, f"_only_nodes:{node}") == [node, node]
        assert nodes_asked(engine, f"_shards:1|_prefer_nodes:{node[:9]}*") == [node]
    assert len({tuple(nodes_asked(engine, "a session")) for _ in range(5)}) == 1
    with pytest.raises(EsplanError, match=r"no data nodes with criteria \[nowhere\]"):
        nodes_asked(engine, "_only_nodes:nowhere")


def test_without_a_preference_the_faster_copy_is_asked(engine):
    for slow, fast in itertools.permutations(engine.node.indices["t"].shards[0].copies.live):
        slow.seconds, fast.seconds = 100, 0
        assert nodes_asked(engine, "_shards:0") == [fast.node.id]


def test_the_profile_has_time_and_bytes_by_node(engine):
    profile = engine.index("t").search({"profile": True, "size": 50})["profile"]
    remote = [phase for phase in profile["phases"] if "node" in phase]
    assert sorted(phase["name"] for phase in remote) == ["fetch", "fetch", "query", "query"]
    assert {phase["node"] for phase in remote} == {shard["node_id"] for shard in profile["shards"]}
    for phase in remote:
        assert 0 < phase["time_on_node_in_nanos"] < phase["time_in_nanos"]
        assert min(phase["bytes"], phase["bytes_sent"]) > 0


def test_a_retriever_is_profiled(engine):
    shards = engine.index("t").search(BODIES[4] | {"profile": True})["profile"]["shards"]
    assert [bool(shard["searches"]) for shard in shards] == [True, True]


def test_another_copy_takes_up_a_search_between_its_phases(engine, monkeypatch):
    index, merge = engine.index("t"), phases.merge
    expected = index.search(BODIES[1])

    def merge_after_a_loss(fleet, results):
        os.kill(process_of(fleet.shards[0].copy), signal.SIGKILL)
        index.bulk([{"_id": n, "body": "w1"} for n in range(20)], refresh=True)
        return merge(fleet, results)

    monkeypatch.setattr(phases, "merge", merge_after_a_loss)
    assert comparable(index.search(BODIES[1])) == comparable(expected)


def test_a_primary_that_hangs_is_replaced(engine, monkeypatch):
    wait_until_green(engine)
    index, shard = engine.index("t"), engine.node.indices["t"].shards[0]
    routing = next(r for r in "abcdefgh" if engine.node.indices["t"].router.shard_of("", r) == 0)
    document = {"_id": "counted", "_routing": routing}
    index.put(document)
    hung, process = shard._primary, process_of(shard._primary)
    monkeypatch.setattr(copies, "SILENCE_SECONDS", 1)
    os.kill(process, signal.SIGSTOP)
    try:
        assert index.put(document)["_version"] == 2
    finally:
        os.kill(process, signal.SIGCONT)
    assert hung.lost
    assert index.put(document)["_version"] == 3


def test_no_acknowledged_write_dies_with_a_worker_and_no_partial_answer_is_unmarked(cluster, engine):
    wait_until_green(engine)
    index = engine.create_index("lone", settings={"number_of_shards": 2, "number_of_replicas": 0})
    stop = threading.Event()
    acknowledged, answers = {"t": [], "lone": []}, {"t": [], "lone": []}
    ours = {"query": {"exists": {"field": "serial"}}, "size": 0, "track_total_hits": True}
    point = engine.request("POST", "/t/_pit?keep_alive=5m")["id"]
    before = comparable(engine.request("POST", "/_search", {"pit": {"id": point}}))

    def write(name):
        for serial in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            engine.index(name).put({"serial": serial}, refresh=True)
            acknowledged[name].append(serial)

    def search(name):
        while not stop.wait(0.01):
            least = len(acknowledged[name])
            try:
                response = engine.index(name).search(ours, request_cache=False)
            except EsplanError as error:  # The worker may have held the only copies of both shards.
                assert (name, error.status, error.reason) == ("lone", 503, "all shards failed")
                continue
            answers[name].append((response["_shards"]["failed"], response["hits"]["total"]["value"] >= least))

    def go_on(writes):
        goals, deadline = {name: len(done) + writes for name, done in acknowledged.items()}, time.time() + 90
        while any(len(acknowledged[name]) < goal for name, goal in goals.items()):
            assert time.time() < deadline and not any(job.done() for job in jobs)
            time.sleep(0.02)

    with ThreadPoolExecutor() as threads:
        jobs = [threads.submit(job, name) for job in (write, search) for name in acknowledged]
        try:
            go_on(10)
            doomed = engine.node.indices["t"].shards[0]._primary.node.id
            primaries = [s._primary for name in acknowledged for s in engine.node.indices[name].shards]
            cluster.remove_node(
                next(n for n in cluster.worker_nodes if n.node_id == doomed), allow_graceful=False
            )
            deadline = time.time() + 90  # Its actors may go on answering for a moment.
            while not all(copy.lost for copy in primaries if copy.node.id == doomed):
                assert time.time() < deadline
                go_on(1)
            go_on(30)
        finally:
            stop.set()
            [job.result() for job in jobs]
    assert set(answers["t"]) == {(0, True)}
    assert all(failed or complete for failed, complete in answers["lone"])
    for name, serials in acknowledged.items():
        assert (
            sorted(hit["_source"]["serial"] for hit in engine.index(name).scan({"query": ours["query"]}))
            == serials
        )
    assert comparable(engine.request("POST", "/_search", {"pit": {"id": point}})) == before
    assert index.count() == len(acknowledged["lone"])


def test_a_shard_with_no_copy_is_marked_and_comes_back(cluster, engine, monkeypatch):
    index, shard = engine.index("t"), engine.node.indices["t"].shards[1]
    index.refresh()
    total = index.count()
    with monkeypatch.context() as patched:
        patched.setattr(copies, "live_nodes", list)
        for copy in shard.copies.live:
            with suppress(ray.exceptions.RayError):  # It was placed on a node that had just died.
                os.kill(process_of(copy), signal.SIGKILL)
        response = index.search({"aggs": {"most": {"max": {"field": "n"}}}})
        assert response["hits"]["total"]["value"] < total
        assert (response["_shards"]["failed"], response["_shards"]["failures"][0]["shard"]) == (1, 1)
        with pytest.raises(EsplanError, match="Partial shards failure") as refused:
            index.search(allow_partial_results=False)
        assert refused.value.status == 503
        with pytest.raises(EsplanError, match="primary shard is not active"):
            shard.flush()
    cluster.add_node(**NODE)
    wait_until_green(engine)
    assert index.count() == total


def test_the_folder_opens_without_ray(engine):
    engine.index("t").put({"_id": "last"})
    engine.index("t").refresh()
    total, folder = engine.index("t").count(), engine.node.options.data
    engine.close()
    assert not any(report.faults for report in check_data(folder))
    assert not list(folder.glob("indices/*/*/published"))
    with esplan.open(folder) as local:
        assert local.index("t").count() == total


def test_what_cannot_be_joined_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    with pytest.raises(EsplanError, match="cannot stay in memory"):
        esplan.memory(ray="auto")
    with pytest.raises(EsplanError, match="HOST:PORT or auto"):
        esplan.open(tmp_path, ray="nonsense")
    with socket.socket() as deaf, pytest.raises(EsplanError, match="failed to join"):
        deaf.bind(("127.0.0.1", 0))
        esplan.open(tmp_path, ray=f"127.0.0.1:{deaf.getsockname()[1]}")
