import json

import pytest

from tests.cli.commands import esplan

A, B = {"title": "路由", "index": {"n": 1}}, {"title": "b"}
EXPECTED = [("1", A), ("2", B)]


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def hit(id, source, **more):
    return {"_index": "books", "_id": id, "_source": source, **more}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, options="", encoding="utf-8"):
        (tmp_path / "docs").write_bytes(text.encode(encoding))
        return esplan(f"search - --docs docs --format json {options}", {})

    return load


def found(ran):
    return [(hit["_id"], hit["_source"]) for hit in json.loads(ran.out)["hits"]["hits"]]


@pytest.mark.parametrize(
    "text",
    [
        lines(A, B),
        "\n\n" + lines(A, B).replace("\n", "\r\n\r\n").rstrip(),
        json.dumps([A, B], indent=2),
        json.dumps(A, indent=2) + json.dumps(B, indent=2),
        lines(A) + '// one more\n{"title": """b""" /* last */}',
        lines(A | {"_id": 1}, B | {"_id": "2"}),
        lines({"index": {}}, A, {"index": {}}, B),
        "POST /books/_bulk?refresh\n" + lines({"index": {"_id": 1}}, A, {"create": {"_id": 2}}, B),
        lines(hit("1", A, _score=1), hit("2", B, _score=1)),
        json.dumps({"took": 1, "hits": {"hits": [hit("1", A), hit("2", B)]}}, indent=2),
        lines({"hits": {"hits": [hit("1", A)]}}, {"hits": {"hits": [hit("2", B)]}}),
    ],
)
def test_every_form_gives_the_same_documents(load, text):
    assert found(load(text)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings(load, encoding):
    assert found(load(lines(A, B), encoding=encoding)) == EXPECTED


def test_a_bulk_file_updates_and_deletes(load):
    text = lines({"index": {"_id": "a"}}, B, {"index": {"_id": "b"}}, B, {"delete": {"_id": "a"}})
    assert found(load(text + lines({"update": {"_id": "b"}}, {"doc": {"n": 1}}))) == [("b", B | {"n": 1})]


def test_indices_stay_apart_and_a_repeated_id_is_noted(load):
    text = lines(hit("1", A), hit("1", B) | {"_index": "notes"})
    assert found(load(text)) == [("1", A), ("1", B)]
    assert found(load(text, "--index notes")) == [("1", B)]
    assert "1 document replaced another" in load(lines(hit("1", A), hit("1", B))).err


@pytest.mark.parametrize(
    ("text", "place", "fact"),
    [
        ('{"a": 1}\n{"a": 2,}\n', "2:8", "a comma before `}`"),
        ('{"a": 1}\n\n{"a": "x"}\n', "3:2", "error[bad-document]: failed to parse field [a]"),
        ('{"a": NaN}', "1:7", "JSON has `null`"),
        ('[{"a": 1},\n 7]', "2:2", "found `7`"),
        ('[{"a": 1},\n {"a": 2}', "1:1", "never closed"),
        ("title,year\nx,1\n", "1:1", "give NDJSON"),
        ("", "1:1", "holds no documents"),
        ('{"index": {}}\n{"a": 1}\n{"a": 2}\n', "3:1", "take turns"),
        ('{"index": {}}\n{"index": {}}\n{"a": 2}\n', "1:1", "no document follows"),
        ('{"hits": {"hits": [{"_id": "1"}]}}', "1:1", "has no `_source`"),
        ('{"a": 1}\n{"_index": "Bad Name", "a": 1}', "2:1", "Invalid index name"),
    ],
)
def test_a_fault_is_named_with_its_place(load, text, place, fact):
    status, out, err = load(text)
    assert (status, out) == (2, "")
    assert f"--> docs:{place}\n" in err
    assert fact in err
