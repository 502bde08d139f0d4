import random

import numpy as np
import orjson
import pytest

from esplan.schema.documents import parse_documents
from esplan.schema.mapping import Mapping
from esplan.schema.settings import IndexSettings

KEYWORD, LONG = {"type": "keyword"}, {"type": "long"}


def parse(mappings, *documents, settings=None):
    sources = [document if isinstance(document, bytes) else orjson.dumps(document) for document in documents]
    mapping = Mapping.parse(mappings, IndexSettings.parse(settings))
    return parse_documents(mapping, sources, [str(n) for n in range(len(sources))])


def pairs(batch, first_row=0):
    return {
        name: list(
            zip((given.rows + first_row).tolist(), np.asarray(given.values, object).tolist(), strict=True)
        )
        for name, given in batch.fields.items()
    }


def test_dynamic_mapping_follows_the_first_value():
    document = {"n": [None, 1, 2], "x": 1.5, "ok": True, "at": "2024-01-01", "year": "2024", "none": None}
    batch, errors, mapping = parse({}, document | {"a.b": "2024/01/01", "v": [0.5] * 128})
    assert not errors
    assert {name: field.type for name, field in mapping.fields.items()} == {
        "n": "long",
        "x": "float",
        "ok": "boolean",
        "at": "date",
        "year": "text",
        "year.keyword": "keyword",
        "a.b": "date",
        "v": "dense_vector",
    }
    assert pairs(batch)["n"] == [(0, 1), (0, 2)]
    assert mapping.field("v").options.dims == 128


def test_a_bad_document_fails_alone_and_maps_nothing():
    batch, errors, mapping = parse({}, {"n": 1}, b'{"new": 1,\n "n": "x"}', b"[]", b"{", {"n": 3})
    assert errors[1].describe() == {
        "type": "document_parsing_exception",
        "reason": "[2:7] failed to parse field [n] of type [long] in document with id '1'. "
        "Preview of field's value: 'x'",
        "caused_by": {"type": "illegal_argument_exception", "reason": 'For input string: "x"'},
    }
    assert (sorted(errors), list(mapping.fields), pairs(batch)) == ([1, 2, 3], ["n"], {"n": [(0, 1), (1, 3)]})


@pytest.mark.parametrize(
    ("mappings", "document", "reason"),
    [
        ({"dynamic": "strict"}, {"a": 1}, "dynamic introduction of [a] within [_doc] is not allowed"),
        ({"properties": {"a.b": LONG}}, {"a": 1}, "found a concrete value"),
        ({"properties": {"a": LONG}}, {"a.b": 1}, "Preview of field's value: '{b=1}'"),
        ({"properties": {"a": LONG | {"coerce": False}}}, {"a": "1"}, "failed to parse field [a]"),
        ({"properties": {"a": {"type": "byte"}}}, {"a": 128}, "failed to parse field [a]"),
        ({"properties": {"a": KEYWORD}}, {"a": "é" * 16_384}, "immense term"),
        ({}, {"a": [1, 2.5]}, "cannot be changed from type [long] to [float]"),
        ({}, {"_id": 1}, "is a metadata field"),
        ({}, {" ": 1}, "field name cannot be"),
        ({}, {".".join("a" * 30): 1}, "Limit of mapping depth [20]"),
        ({}, {f"f{n}": 1 for n in range(1001)}, "Limit of total fields [1000]"),
        ({}, b'{"a":' + b"[" * 1000 + b"]" * 1000 + b"}", "nests too deeply"),
    ],
    ids=range(12),
)
def test_refusals(mappings, document, reason):
    batch, errors, _ = parse(mappings, document)
    assert reason in errors[0].reason
    assert batch.row_count == 0


def test_nested_objects_come_before_their_holders():
    inner = {"type": "nested", "properties": {"n": LONG | {"copy_to": "all"}}}
    mappings = {
        "properties": {"a": {"type": "nested", "include_in_parent": True, "properties": {"b": inner}}}
    }
    batch, _, _ = parse(mappings, {"a": [{"b": [{"n": 1}, {"n": 2}], "m": 3}, None, {}]}, {})
    assert batch.roots.tolist() == [4, 5]
    assert pairs(batch) == {
        "_nested_path": [(0, "a.b"), (1, "a.b"), (2, "a"), (3, "a")],
        "a.b.n": [(0, 1), (1, 2)],
        "a.m": [(2, 3), (4, 3)],
        "all": [(4, 1), (4, 2)],
    }


def test_dynamic_templates_and_runtime_fields():
    templates = [
        {"ids": {"match": "*_id", "mapping": KEYWORD}},
        {"named": {"path_match": "a.*", "mapping": {"type": "{dynamic_type}", "meta": {"was": "{name}"}}}},
        {"places": {"match_pattern": "regex", "match": "^at[0-9]$", "mapping": {"type": "geo_point"}}},
    ]
    document = {"user_id": 7, "a": {"x": 1.5}, "at1": [1, 2], "other": {"s": "x"}}
    _, errors, mapping = parse({"dynamic": "runtime", "dynamic_templates": templates}, document)
    assert not errors
    assert mapping.to_json()["runtime"] == {"other.s": KEYWORD}
    assert mapping.to_json()["properties"] == {
        "a": {"properties": {"x": {"type": "float", "meta": {"was": "x"}}}},
        "at1": {"type": "geo_point"},
        "user_id": KEYWORD,
    }


@pytest.mark.parametrize("copies", [1, 20])
def test_a_number_in_a_string_field_keeps_its_spelling(copies):
    properties = {"k": KEYWORD, "n": {"type": "double", "fields": {"k": KEYWORD}}, "f": {"type": "flattened"}}
    sources = [b'{"k": [1.1, 1.10, 1E3, 123456789012345678901], "n": 2.50}'] * copies + [
        b'{"f": {"a": [0.10]}}'
    ]
    batch, _, _ = parse({"properties": properties}, *sources)
    first = {
        name: [value for row, value in held if row in (0, copies)] for name, held in pairs(batch).items()
    }
    assert first["k"] == ["1.1", "1.10", "1E3", "123456789012345678901"]
    assert (first["n"], first["n.k"], first["f.a"]) == ([2.5], ["2.50"], ["0.10"])


def test_flattened_leaves_belong_to_the_field_and_to_their_key():
    batch, _, _ = parse(
        {"properties": {"f": {"type": "flattened"}}}, {"f": {"a": {"b": [1, True]}}, "f.c": "x"}
    )
    assert pairs(batch) == {
        "f": [(0, "1"), (0, "true"), (0, "x")],
        "f.a.b": [(0, "1"), (0, "true")],
        "f.c": [(0, "x")],
    }


PROPERTIES = {
    "n": {"type": "short"},
    "lenient": LONG | {"ignore_malformed": True, "null_value": -1},
    "x": {"type": "float"},
    "ok": {"type": "boolean"},
    "at": {"type": "date"},
    "title": {"type": "text", "fields": {"raw": KEYWORD | {"ignore_above": 4}}},
    "place": {"type": "geo_point"},
    "v": {"type": "dense_vector", "dims": 2},
    "o": {"properties": {"k": KEYWORD}},
    "parts": {"type": "nested"},
}
# The usual value of each key, and then the unusual ones.
VALUES = {
    "n": [7, "8", 2.5, 40_000, True, [1, [2]], ""],
    "lenient": [1, None, "x", [None, 2], {"a": 1}, 2**63],
    "x": [0.1, 3, "1e3", 1e39],
    "ok": [True, "false", 1, [False, True]],
    "at": ["2024-02-29T10:00:00.1234Z", "1969-12-31", "2023-02-29", 2024, "2024-01-01T10:00:00+02:00", "\n"],
    "title": ["ab", "longer", 5, ["a", None], "😀😀😀", {}],
    "place": [[1, 2], "3,4", [[1, 2], [3, 4]], {"lat": 91, "lon": 0}, []],
    "v": [[1, 2], [0, 0], None, [[1, 2]]],
    "o": [{"k": "a"}, [{"k": "b"}, {"k": 1.5}], 1, None, {"new": 1}, {"new": "x"}],
}
EXTRAS = [
    {"parts": [{"p": 1}, {"p": 2}]},
    {"o.k": "dotted"},
    {"added": 1},
    {"added": None},
    {"added": "x"},
    {"_id": 1},
]


def random_document(rng, oddness):
    document = {
        key: rng.choice(options) if rng.random() < oddness else options[0] for key, options in VALUES.items()
    }
    document = {key: value for key, value in document.items() if rng.random() > oddness}
    return document | (rng.choice(EXTRAS) if rng.random() < oddness else {})


@pytest.mark.parametrize("seed", range(24))
def test_columns_agree_with_reading_one_document_at_a_time(seed):
    rng = random.Random(seed)
    mappings = {"properties": PROPERTIES, "dynamic": rng.choice([True, True, False, "strict"])}
    documents = [random_document(rng, (0, 0.02, 0.1, 0.9)[seed % 4]) for _ in range(60)]
    batch, errors, mapping = parse(mappings, *documents)

    expected, expected_errors, grown, rows = {}, {}, Mapping.parse(mappings), 0
    for at, document in enumerate(documents):
        one, error, grown = parse_documents(grown, [orjson.dumps(document)], [str(at)])
        if error:
            expected_errors[at] = error[0].reason
        for name, found in pairs(one, rows).items():
            expected.setdefault(name, []).extend(found)
        rows += one.row_count

    assert {at: error.reason for at, error in errors.items()} == expected_errors
    assert (mapping.to_json(), batch.row_count) == (grown.to_json(), rows)
    assert {name: sorted(found) for name, found in pairs(batch).items()} == {
        name: sorted(found) for name, found in expected.items()
    }
    assert all((np.diff(given.rows) >= 0).all() for given in batch.fields.values())
