import re

import pytest

from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.mapping import Mapping
from esplan.schema.settings import IndexSettings

KEYWORD, TEXT = {"type": "keyword"}, {"type": "text"}


def mapping_of(**properties):
    return Mapping.parse({"properties": properties})


def test_prints_without_defaults_and_with_dots_expanded():
    mapping = Mapping.parse(
        {
            "dynamic": False,
            "properties": {
                "b.c": {"type": "keyword", "index": "true", "copy_to": "a"},
                "a": {"type": "text", "norms": False},
                "empty": {"type": "object", "enabled": True},
                "v": {"type": "dense_vector", "dims": 3},
            },
        }
    )
    assert mapping.to_json() == {
        "dynamic": "false",
        "properties": {
            "a": {"type": "text", "norms": False},
            "b": {"properties": {"c": {"type": "keyword", "copy_to": ["a"]}}},
            "empty": {"type": "object"},
            "v": {
                "type": "dense_vector",
                "dims": 3,
                "index": True,
                "similarity": "cosine",
                "index_options": {"type": "int8_hnsw", "m": 16, "ef_construction": 100},
            },
        },
    }
    assert Mapping.parse(mapping.to_json()).to_json() == mapping.to_json()
    assert mapping.field("a").source_paths == ("a", "b.c")


def test_names_resolve():
    mapping = mapping_of(
        title=TEXT | {"fields": {"raw": KEYWORD}},
        name={"type": "alias", "path": "title"},
        labels={"type": "flattened"},
        parts={"type": "nested", "properties": {"id": KEYWORD}},
    )
    assert mapping.field("name").name == "title"
    assert mapping.field("labels.any.key").kind == "keyword"
    assert mapping.field("parts.id").nested_path == "parts"
    assert mapping.field("parts") is None
    assert mapping.matching("t*") == ["title", "title.raw"]
    assert (mapping.matching("_*"), mapping.matching("_id")) == ([], ["_id"])


def test_a_runtime_field_shadows_for_one_search():
    mapping = mapping_of(n=KEYWORD)
    seen = mapping.with_runtime({"n": {"type": "long"}})
    assert (seen.field("n").type, seen.stored_field("n").type) == ("long", "keyword")
    assert not mapping.field("n").runtime


def test_merging_adds_and_keeps():
    mapping = mapping_of(a=TEXT | {"fields": {"x": KEYWORD}}, parts={"type": "nested"})
    merged = mapping.merge({"properties": {"a": TEXT | {"fields": {"y": KEYWORD}}, "parts.id": KEYWORD}})
    assert list(merged.fields) == ["a", "a.x", "a.y", "parts.id"]
    assert list(mapping.fields) == ["a", "a.x"]
    assert merged.merge(merged.to_json()) is merged


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (TEXT, KEYWORD, "mapper [f] cannot be changed from type [text] to [keyword]"),
        (
            TEXT,
            TEXT | {"analyzer": "simple"},
            "Cannot update parameter [analyzer] from [default] to [simple]",
        ),
        (KEYWORD | {"index": False}, KEYWORD, "Cannot update parameter [index] from [false] to [true]"),
        (TEXT | {"norms": False}, TEXT, "Cannot update parameter [norms]"),
        (TEXT, {"properties": {}}, "can't merge a non object mapping [f]"),
        ({"type": "nested"}, {"type": "object"}, "can't merge a non-nested mapping [f]"),
        ({"enabled": False}, {"enabled": True}, "the [enabled] parameter can't be updated"),
    ],
)
def test_conflicts(old, new, reason):
    with pytest.raises(EsplanError, match=re.escape(reason)):
        mapping_of(f=old).merge({"properties": {"f": new}})


@pytest.mark.parametrize(
    ("definition", "reason"),
    [
        ({"type": "string"}, "The mapper type [string] declared on field [f] does not exist"),
        (TEXT | {"analyser": "x"}, "unknown parameter [analyser] on mapper [f] of type [text]"),
        (TEXT | {"analyzer": "x"}, "analyzer [x] has not been configured in mappings"),
        ({"type": "date", "format": "bad"}, "Invalid format: [bad]"),
        ({"type": "ip", "null_value": "x"}, "'x' is not an IP string literal"),
        ({"type": "alias", "path": "nowhere"}, "an alias must refer to an existing field"),
        ({"type": "scaled_float"}, "scaling_factor"),
        ({"type": "dense_vector", "dims": 4097}, "in the range [1, 4096] but was [4097]"),
    ],
)
def test_faulty_definitions(definition, reason):
    with pytest.raises(EsplanError, match=re.escape(reason)) as caught:
        mapping_of(f=definition)
    assert caught.value.type == "mapper_parsing_exception"


def test_a_valid_type_that_is_missing_here_says_so():
    with pytest.raises(Unsupported, match="geo_shape"):
        mapping_of(f={"type": "geo_shape"})


def test_a_dynamic_template_is_checked_before_any_document_uses_it():
    with pytest.raises(EsplanError, match=r"dynamic template \[t\] has invalid content"):
        Mapping.parse({"dynamic_templates": [{"t": {"match": "*", "mapping": {"type": "txt"}}}]})


@pytest.mark.parametrize(
    ("sort", "reason"),
    [
        ({"field": "x"}, "unknown index sort field:[x]"),
        ({"field": "t"}, "docvalues not found for index sort field:[t]"),
        ({"field": "k", "order": ["asc", "desc"]}, "size mismatch"),
    ],
)
def test_an_index_sort_must_fit_the_mapping(sort, reason):
    with pytest.raises(EsplanError, match=re.escape(reason)):
        Mapping.parse({"properties": {"k": KEYWORD, "t": TEXT}}, IndexSettings.parse({"sort": sort}))


def test_limits():
    settings = IndexSettings.parse({"mapping.total_fields.limit": 2, "mapping.depth.limit": 1})
    with pytest.raises(EsplanError, match=r"Limit of total fields \[2\]"):
        Mapping.parse({"properties": dict.fromkeys("abc", TEXT)}, settings)
    assert len(Mapping.restore({"properties": dict.fromkeys("abc", TEXT)}, settings).fields) == 3
    with pytest.raises(EsplanError, match=r"Limit of mapping depth \[1\]"):
        Mapping.parse({"properties": {"a.b": TEXT}}, settings)
