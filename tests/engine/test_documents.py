import random

import pytest

from esplan.engine import reads
from esplan.runtime.clock import Clock
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import plain
from tests.engine.writing import open_engine, searchable, send, write


@pytest.fixture
def engine():
    with open_engine(clock=Clock(0)) as engine:
        write(engine, "index", "1", {"title": "Emma", "about": {"year": 1815, "pages": 1}})
        yield engine


def get(engine, id, **options):
    return plain(reads.get(engine, "books", id, **options))


def refused(engine, *args, **options):
    with pytest.raises(EsplanError) as caught:
        write(engine, *args, **options)
    return caught.value


def test_a_get_is_realtime_unless_told_otherwise(engine):
    assert get(engine, "1")["_source"]["title"] == "Emma"
    assert not get(engine, "1", realtime=False)["found"]
    assert get(engine, "1", realtime=False, refresh=True)["found"]


def test_a_generated_id_can_be_read_and_overwritten(engine):
    id = write(engine, "index", None, {"n": 1})["_id"]
    assert len(id) == 20 and get(engine, id)["found"]
    engine.indices["books"].refresh()
    assert write(engine, "index", id, {"n": 2})["result"] == "updated"


def test_an_id_that_was_given_is_never_generated(engine):
    with open_engine() as twin:
        upcoming = write(twin, "index", None, {})["_id"]
    write(engine, "index", upcoming, {})
    assert write(engine, "index", None, {})["_id"] != upcoming


@pytest.mark.parametrize(
    ("action", "options", "why"),
    [
        ("create", {}, "document already exists (current version [1])"),
        ("index", {"version": 1, "version_type": "external"}, "is higher or equal to the one provided [1]"),
        ("delete", {"version": 0, "version_type": "external_gte"}, "is higher than the one provided [0]"),
        ("update", {"if_seq_no": 3, "if_primary_term": 1}, "document has seqNo [0] and primary term [1]"),
    ],
)
def test_conflicts(engine, action, options, why):
    error = refused(engine, action, "1", None if action == "delete" else {"doc": {}}, **options)
    assert (error.status, error.fields["shard"]) == (409, "0")
    assert error.reason.endswith(why)


@pytest.mark.parametrize(
    ("id", "options", "why"),
    [
        ("1", {"version": 1}, "internal versioning can not be used"),
        ("1", {"if_seq_no": 0}, "primary term is [0]"),
        ("1", {"version": 2**63, "version_type": "external"}, "illegal version value"),
        ("é" * 257, {}, "no longer than 512 bytes but was: 514"),
    ],
)
def test_invalid_requests(engine, id, options, why):
    assert why in refused(engine, "index", id, {}, **options).reason


def test_versions_outlive_a_deletion_for_a_minute(engine):
    write(engine, "delete", "1")
    engine.indices["books"].force_merge(1)
    assert write(engine, "create", "1", {})["_version"] == 3
    write(engine, "delete", "1")
    engine.clock.fixed_millis = 61_000
    assert write(engine, "create", "1", {})["_version"] == 1


def test_an_update_merges_objects_and_notices_when_nothing_changes(engine):
    assert write(engine, "update", "1", {"doc": {"about": {"pages": 1}}})["result"] == "noop"
    assert write(engine, "update", "1", {"doc": {"about": {"pages": 1.0}}})["result"] == "updated"
    assert write(engine, "update", "1", {"doc": {}, "detect_noop": False})["_version"] == 3
    reply = write(engine, "update", "1", {"doc": {"about": {"pages": 9}}, "_source": "about"})
    assert reply["get"]["_source"] == {"about": {"year": 1815, "pages": 9}}


def test_upserts(engine):
    assert refused(engine, "update", "2", {"doc": {}}).type == "document_missing_exception"
    write(engine, "update", "2", {"doc": {"n": 1}, "doc_as_upsert": True})
    write(engine, "update", "3", {"script": "ctx._source.n += 1", "upsert": {"n": 1}})
    write(
        engine, "update", "4", {"script": "ctx._source.n += 1", "upsert": {"n": 1}, "scripted_upsert": True}
    )
    assert [get(engine, id)["_source"]["n"] for id in "234"] == [1, 1, 2]


@pytest.mark.parametrize(("op", "result"), [("index", "updated"), ("noop", "noop"), ("delete", "deleted")])
def test_a_script_chooses_the_operation(engine, op, result):
    assert write(engine, "update", "1", {"script": f"ctx.op = '{op}'"})["result"] == result


def test_a_bulk_reads_as_one_write_after_another(engine):
    items = send(
        engine,
        *({"create": {"_id": 2}}, {"n": 1}),
        *({"index": {"_id": 2}}, {"n": "many"}),
        *({"update": {"_id": 2}}, {"doc": {"m": 2}}),
        *({"index": {}}, b"{broken"),
        *({"update": {"_id": 2}}, {"dock": {}}),
        {"delete": {"_id": 1}},
        {"delete": {"_id": 1}},
        {"delete": {"_id": 1, "_index": "nowhere"}},
    )
    assert [item["status"] for item in items] == [201, 400, 200, 400, 400, 200, 404, 404]
    assert ["error" in item for item in items[-2:]] == [False, True]
    engine.indices["books"].refresh()
    assert searchable(engine.indices["books"]) == [("2", 2, {"n": 1, "m": 2})]


def test_a_bulk_as_windows_saves_it(engine):
    items = send(
        engine, b'\xef\xbb\xbf{"index":{"_id":"2"}}\r', b'{"n": 1}\r', b"\r", b'{"delete":{"_id":"1"}}\r', b""
    )
    assert [item["result"] for item in items] == ["created", "deleted"]


@pytest.mark.parametrize(
    ("line", "why"),
    [
        (b"[]", "line [3], expected START_OBJECT but found [START_ARRAY]"),
        (b'{"upsert":{}}', "[index] or [update] but found [upsert]"),
        (b'{"index":{"_type":"book"}}', "line [3] contains an unknown parameter [_type]"),
        (b'{"index":{"_id":[1]}}', "expected a simple value for field [_id]"),
        (b'{"index":{"version":"new"}}', 'For input string: "new"'),
        (b'{"update":{}}', "id is missing"),
    ],
)
def test_a_faulty_action_fails_the_bulk_before_any_write(engine, line, why):
    with pytest.raises(EsplanError) as caught:
        send(engine, {"index": {"_id": "2"}}, {}, line, {})
    assert why in caught.value.reason
    assert not get(engine, "2")["found"]


def test_a_mangled_bulk_is_answered_or_refused(engine):
    rng = random.Random(0)
    keys = ["_id", "_index", "routing", "version", "version_type", "if_seq_no", "if_primary_term", "_source"]
    keys += ["dynamic_templates", "op_type", "pipeline", "require_alias", "doc", "upsert", "script"]
    values = [None, True, 0, 1, -1, 2**63, 1e300, "", "1", "external", "create", [], [{}], {}, {"a": None}]

    def mangled():
        return {rng.choice(keys): rng.choice(values) for _ in range(rng.randint(0, 2))}

    answered = 0
    for _ in range(400):
        action = rng.choice(["index", "create", "update", "delete"])
        try:
            items = send(engine, {action: {"_id": "1"} | mangled()}, *[mangled()] * (action != "delete"))
        except EsplanError as error:
            assert error.status == 400
        else:
            answered += 1
            assert items[0]["status"] < 500
    assert answered > 100


def test_each_document_of_an_mget_fails_alone(engine):
    body = {"docs": [{"_id": "1", "_source": ["title"]}, {"_id": "2"}, {"_id": "1", "_index": "nowhere"}]}
    found, missing, failed = plain(reads.mget(engine, body, "books"))["docs"]
    assert (found["_source"], missing["found"]) == ({"title": "Emma"}, False)
    assert failed["error"]["type"] == "index_not_found_exception"


def test_blocks_and_required_routing():
    with open_engine() as engine:
        index = engine.create_index("books", {"mappings": {"_routing": {"required": True}}})
        assert refused(engine, "index", "1", {}).type == "routing_missing_exception"
        write(engine, "index", "1", {}, routing="left")
        assert get(engine, "1", routing="left", refresh=True)["_routing"] == "left"
        index.change_mapping(
            lambda mapping: mapping.with_settings(index.settings.update({"blocks.write": True}))
        )
        assert refused(engine, "delete", "1", routing="left").status == 403
