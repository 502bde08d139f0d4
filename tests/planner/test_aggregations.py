import pytest

from esplan.grammar.request import parse_request
from esplan.planner.aggregations import compile_aggregations
from esplan.planner.aggregations.description import ColumnFacts, describe
from esplan.planner.context import Context
from esplan.runtime.errors import EsplanError
from esplan.schema.mapping import Mapping

TYPES = {"title": "text", "tag": "keyword", "n": "long", "at": "date"}
MAPPING = Mapping.parse({"properties": {name: {"type": type} for name, type in TYPES.items()}})
MEAN = {"mean": {"avg": {"field": "n"}}}
DAYS = {"date_histogram": {"field": "at", "calendar_interval": "day"}}


def compiled(aggs, now=0):
    body = {"aggregations": aggs}
    return compile_aggregations(parse_request(body).aggs, Context(MAPPING, now, body=body))


@pytest.mark.parametrize(
    ("entry", "at", "words"),
    [
        ({"trems": {}}, ["trems"], "Unknown aggregation type [trems]"),
        ({"rate": {}}, ["rate"], "esplan does not support it"),
        ({"terms": {"field": "tag", "sise": 1}}, ["terms", "sise"], "unknown field [sise]"),
        ({"terms": {"field": "tag", "size": 0}}, ["terms", "size"], "[size] must be greater than 0"),
        ({"terms": {"field": "title"}}, ["terms", "field"], "ielddata"),
        ({"terms": {"field": "n", "include": "1.*"}}, ["terms", "include"], "regular expression"),
        (
            {"terms": {"field": "tag", "order": {"maen": "asc"}}, "aggs": MEAN},
            ["terms", "order"],
            "order path [maen]",
        ),
        (
            {"avg": {"field": "tag"}},
            ["avg", "field"],
            "of type [keyword] is not supported for aggregation [avg]",
        ),
        ({"avg": {"field": "n", "missing": "few"}}, ["avg", "missing"], "few"),
        ({"avg": {"field": "n"}, "aggs": MEAN}, ["aggs"], "cannot accept sub-aggregations"),
        ({"filter": {"term": {"n": "few"}}}, ["filter", "term", "n"], "few"),
        (
            {"filters": {"filters": [{"match_all": {}}, {"mtach": {}}]}},
            ["filters", "filters", 1, "mtach"],
            "unknown query",
        ),
        (
            {"date_histogram": {"field": "at", "calendar_interval": "2d"}},
            ["date_histogram", "calendar_interval"],
            "[2d]",
        ),
        ({"derivative": {"buckets_path": "_count"}}, ["derivative"], "doesn't have a parent"),
        (
            DAYS | {"aggs": {"p": {"derivative": {"buckets_path": "x"}}}},
            ["aggs", "p", "derivative", "buckets_path"],
            "[x]",
        ),
        (
            DAYS | {"aggs": {"p": {"derivative": {"buckets_path": "p"}}}},
            ["aggs", "p", "derivative", "buckets_path"],
            "Cyclical",
        ),
        (DAYS | {"aggs": {"g": {"global": {}}}}, ["aggs", "g", "global"], "top level"),
    ],
)
def test_faults_have_their_place(entry, at, words):
    with pytest.raises(EsplanError) as caught:
        compiled({"it": entry})
    assert words in caught.value.reason
    assert caught.value.at == ("aggregations", "it", *at)


def test_equal_requests_make_equal_plans():
    aggs = {"it": {"terms": {"field": "tag"}, "meta": {"a": 1}, "aggs": {"days": DAYS | {"aggs": MEAN}}}}
    assert len({compiled(aggs), compiled(aggs | {"it": dict(reversed(aggs["it"].items()))})}) == 1


def test_the_description_follows_the_data():
    facts = {
        "at": ColumnFacts(900, 0.9 * 86_400_000, 9.1 * 86_400_000, True, True),
        "tag": ColumnFacts(4, None, None, True, False),
    }
    plan = compiled(
        {"days": DAYS, "tags": {"terms": {"field": "tag"}, "aggs": {"days": DAYS | {"aggs": MEAN}}}}
    )
    days, tags = describe(plan, facts.get)
    assert str(days) == "days: date_histogram of at (bit counts over ranges of sorted rows, about 10 buckets)"
    assert (tags.strategy, tags.buckets) == ("one pass over ordinals", 4)
    assert (tags.children[0].strategy, tags.children[0].buckets) == ("one fused pass", 40)
    assert tags.children[0].children[0].strategy == "fused into the parent's pass"
