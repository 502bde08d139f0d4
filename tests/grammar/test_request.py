import base64

import pytest

from esplan.grammar.faults import Faults
from esplan.grammar.queries import parse_query
from esplan.grammar.queries.base import MAX_DEPTH
from esplan.grammar.queries.options import allowed_edits, required_matches
from esplan.grammar.request import is_bare_query, parse_request
from esplan.runtime.errors import EsplanError, Unsupported


def faults_of(body):
    with pytest.raises(Faults) as raised:
        parse_request(body)
    return raised.value.faults


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ({"match": {"a": "x"}}, {"match": {"a": {"query": "x", "operator": "OR"}}}),
        ({"match": {"a": True}}, {"match": {"a": {"query": "true"}}}),
        ({"term": {"a": 1}}, {"term": {"a": {"term": 1}}}),
        ({"bool": {"must": {"ids": {"values": 1}}}}, {"bool": {"must": [{"ids": {"values": ["1"]}}]}}),
        ({"range": {"a": {"gt": 1, "gte": 2}}}, {"range": {"a": {"gte": 2}}}),
    ],
)
def test_forms_of_one_query_are_equal(short, long):
    assert dict(parse_query(short)) == dict(parse_query(long))


def test_a_term_keeps_the_type_of_its_value():
    values = parse_query({"terms": {"a": [1, "1", 1.5, True], "boost": 2}}).values
    assert [type(value) for value in values] == [int, str, float, bool]


def test_every_form_of_sort():
    sort = [
        "a",
        "_score",
        {"b": "DESC"},
        {"c": {"mode": "min"}, "d": "asc"},
        {"_geo_distance": {"e": [1, 2]}},
    ]
    keys = parse_request({"sort": sort}).sort
    assert [key.field for key in keys] == ["a", "_score", "b", "c", "d", "e"]
    assert [key.order for key in keys] == ["asc", "desc", "desc", "asc", "asc", "asc"]


def test_every_fault_is_found_with_its_place():
    must = [{"match": {"a": {"query": "x", "operater": "and"}}}, {"mtach": {}}, {"terms": {"a": [1, None]}}]
    found = faults_of({"query": {"bool": {"must": must}}, "size": -1})
    assert {fault.at: fault.help for fault in found} == {
        ("size",): None,
        ("query", "bool", "must", 0, "match", "a", "operater"): "did you mean `operator`?",
        ("query", "bool", "must", 1, "mtach"): "did you mean `match`?",
        ("query", "bool", "must", 2, "terms", "a", 1): None,
    }


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ({}, "query malformed, empty clause found"),
        ({"match": {"a": "x", "b": "y"}}, "[match] query doesn't support multiple fields, found [a] and [b]"),
        ({"match": {"a": "x"}, "term": {"a": 1}}, "[match] malformed query, expected [END_OBJECT]"),
        ({"match": {"a": {"query": "x", "boost": -1}}}, "negative [boost] are not allowed."),
        ({"match": {"a": {"query": "x", "field": "b"}}}, "[match] query does not support [field]"),
        ({"match": {"a": {"query": "x", "fuzziness": 3}}}, "fuzziness cannot be [3]."),
        ({"match": {"a": {"query": "x", "lenient": "yes"}}}, "[lenient] must be [true] or [false]"),
        ({"term": {"a": [1]}}, "[term] query does not support array of values"),
        ({"terms": {"a": 1}}, "[terms] query does not support [a]"),
        ({"range": {"a": {"from": 1}}}, "[range] query does not support [from]"),
        ({"exists": {}}, "[exists] requires [field]"),
        ({"bool": {"minimum_should_match": "most"}}, 'For input string: "most"'),
        ({"wrapper": {"query": "{}"}}, "[wrapper] query must be JSON in base64"),
        (
            {"simple_query_string": {"query": "a", "flags": "OR|AMD"}},
            "Unknown simple_query_string flag [AMD]",
        ),
    ],
)
def test_a_malformed_query_names_its_cause(query, reason):
    (fault,) = faults_of({"query": query})
    assert fault.reason.startswith(reason)
    assert fault.status == 400


@pytest.mark.parametrize("body", [{"query": {"geo_shape": {}}}, {"rank": {}}, {"retriever": {"rule": {}}}])
def test_what_only_elasticsearch_runs_is_no_misspelling(body):
    (fault,) = faults_of(body)
    assert isinstance(fault, Unsupported)


def test_nesting_is_limited_also_through_wrappers():
    query = {"match_all": {}}
    for _ in range(MAX_DEPTH - 1):
        query = {"bool": {"must": query}}
    assert parse_query(query).kind == "bool"
    wrapped = {"wrapper": {"query": base64.b64encode(str(query).replace("'", '"').encode()).decode()}}
    for deeper in ({"bool": {"must": query}}, wrapped):
        with pytest.raises(EsplanError, match="nested depth"):
            parse_query(deeper)
    assert parse_query(query).kind == "bool"


@pytest.mark.parametrize(
    ("specification", "required"),
    [("2", 2), ("-1", 4), ("9", 9), ("-9", 0), ("75%", 3), ("-25%", 4), ("5<1", 5), ("2<-1 4<60%", 3)],
)
def test_minimum_should_match_of_five(specification, required):
    assert required_matches(specification, 5) == required


def test_automatic_fuzziness_grows_with_length():
    assert [allowed_edits("AUTO", "x" * n) for n in (2, 3, 5, 6)] == [0, 1, 1, 2]
    assert [allowed_edits("AUTO:1,2", "x" * n) for n in (1, 2)] == [1, 2]


def test_a_bare_query_is_told_from_a_request():
    assert all(map(is_bare_query, [{"match": {}}, {"mtach": {}}, {"geo_shape": {}}]))
    assert not any(map(is_bare_query, [{}, {"query": {}}, {"qeury": {}}, {"knn": {}}, []]))
