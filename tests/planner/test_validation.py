import base64
import copy

import pytest

from esplan.planner.validation import validate
from esplan.runtime.errors import EsplanError
from esplan.schema.partial_mapping import checkable_mapping
from esplan.schema.saved_index import definition_of
from tests.planner.books import books


def found(body, mapping=books):
    return {(d.severity, d.at) for d in validate(body, mapping and mapping())}


def test_faults_of_shape_of_meaning_and_of_style_come_in_one_run():
    must = [{"mtach": {"title": "a"}}, {"match": {"year": "soon"}}, "x", {"match": {"titel": "a"}}]
    body = {
        "query": {"bool": {"must": must}},
        "sort": [{"year": "up"}, "title", "nowhere"],
        "aggs": {"a": {"avg": {"field": "tags"}}, "b": {"terms": {"field": "summary"}}, "c": {"rate": {}}},
        "size": -1,
    }
    written = copy.deepcopy(body)
    assert {(severity, at[:4] if at[0] == "query" else at[:2]) for severity, at in found(body)} == {
        *(("error", ("query", "bool", "must", i)) for i in range(3)),
        ("warning", ("query", "bool", "must", 3)),
        *(("error", ("sort", i)) for i in range(3)),
        ("error", ("aggs", "a")),
        ("error", ("aggs", "b")),
        ("note", ("aggs", "c")),
        ("error", ("size",)),
    }
    assert body == written


@pytest.mark.parametrize(
    "body",
    [
        {"query": {"match": {"title": {"qeury": "a"}}}},
        {"query": {"bool": {"should": [{"mtach": {}}, {"match_all": {}}], "minimum_should_match": 2}}},
        {"sort": ["title", "isbn"], "search_after": ["a", "b"]},
        {
            "aggs": {
                "a": {
                    "terms": {"field": "tags", "order": {"b": "asc"}},
                    "aggs": {"b": {"avg": {"feld": "year"}}},
                }
            }
        },
        [],
    ],
)
def test_one_mistake_is_one_fault(body):
    assert len(validate(body, books())) == 1


def test_without_a_mapping_only_what_needs_none_is_judged():
    nested = {"nested": {"path": "a", "query": {"match": {"a.b": {"query": "x", "analyzer": "mine"}}}}}
    body = {
        "query": nested,
        "sort": ["a"],
        "collapse": {"field": "b"},
        "aggs": {"a": {"avg": {"field": "c"}}},
    }
    assert found(body, None) == set()
    for query in ({"query_string": {"query": "(a"}}, {"regexp": {"a": "[b"}}, {"script": {"script": "1 +"}}):
        nested["nested"]["query"] = query
        ((severity, at),) = found(body, None)
        assert (severity, at[:4]) == ("error", ("query", "nested", "query", *query))


@pytest.mark.parametrize(
    ("body", "fact", "remedy"),
    [
        (
            {"retriever": {"knn": {"field": "embedding", "query_vector": [1, 2, 3]}}},
            "Required [k]",
            '"k": 10',
        ),
        ({"sort": ["_id"]}, "_id field is disallowed", "keyword field"),
        ({"sort": ["title"]}, "Fielddata is disabled", "`title.keyword`"),
        ({"sort": ["yaer"]}, "No mapping found for [yaer]", "`year`"),
    ],
)
def test_common_mistakes_are_explained(body, fact, remedy):
    (diagnostic,) = validate(body, books())
    assert fact in diagnostic.message
    assert remedy in diagnostic.help


def test_a_mapping_that_esplan_cannot_run_is_used_as_far_as_it_goes():
    analysis = {
        "analyzer": {"zh": {"tokenizer": "ik_smart"}, "up": {"tokenizer": "standard", "filter": "uppercase"}}
    }
    fields = {
        "area": {"type": "geo_shape"},
        "zh": {"type": "text", "analyzer": "zh", "fields": {"up": {"type": "text", "analyzer": "up"}}},
        "year": {"type": "integer"},
    }
    saved = {"settings": {"analysis": analysis, "index.mode": "logsdb"}, "mappings": {"properties": fields}}
    should = [
        {"term": {"zh": "分片路由"}},
        {"term": {"zh.up": "a"}},
        {"term": {"year": "x"}},
        {"exists": {"field": "area"}},
    ]
    body = {
        "query": {"bool": {"should": should}},
        "sort": "zh",
        "aggs": {"a": {"geo_bounds": {"field": "area"}}},
    }
    found = validate(body, checkable_mapping(definition_of(saved)))
    assert sorted((d.code, d.at[-1]) for d in found) == [
        ("bad-number", "year"),
        ("no-doc-values", "sort"),
        ("not-checked", "field"),
        ("not-checked", "field"),
        ("term-on-text", "zh.up"),
    ]


def test_an_unknown_analyzer_is_a_fault_only_where_the_settings_are_known():
    mappings = {"properties": {"a": {"type": "text", "analyzer": "mine"}}}
    partial = checkable_mapping(definition_of({"books": {"mappings": mappings}}))
    assert [
        d.severity for d in validate({"query": {"match": {"a": {"query": "x", "analyzer": "b"}}}}, partial)
    ] == ["warning"]
    with pytest.raises(EsplanError, match="mine"):
        checkable_mapping(definition_of({"settings": {"number_of_shards": 1}, "mappings": mappings}))


def test_faults_inside_a_wrapper_are_placed_on_its_text_and_never_fixed():
    inner = b'{"bool": {"filter": [{"term": {"year": "x"}}, {"range": {"year": {"gt": 1.5}}}]}}'
    found = validate({"query": {"wrapper": {"query": base64.b64encode(inner).decode()}}}, books())
    assert [(d.severity, d.at, d.fix) for d in found] == [
        (severity, ("query", "wrapper", "query"), None) for severity in ("error", "warning")
    ]


def test_checking_stops_after_very_many_faults():
    *errors, last = validate({"query": {"terms": {"tags": [None] * 5000}}}, books())
    assert [error.at[-1] for error in errors] == list(range(300))
    assert last.code == "not-checked"
