import json

import jsonschema
import pytest

import esplan
from esplan.backends.own import run_form
from esplan.planner import form_json
from esplan.planner.form import CompiledForm, Refusal
from esplan.runtime.errors import EsplanError
from esplan.testing.random_requests import MAPPINGS, NOW, Sampler

BEYOND_THE_KIT = [
    {
        "query": {"fuzzy": {"title": "fix"}},
        "_source": ["k*"],
        "fields": [{"field": "made", "format": "yyyy"}],
    },
    {"query": {"span_near": {"clauses": [{"span_term": {"title": "red"}}, {"span_term": {"title": "fox"}}]}}},
    {"query": {"intervals": {"body": {"match": {"query": "red fox", "max_gaps": 1}}}}, "min_score": 0.1},
    {"query": {"function_score": {"gauss": {"price": {"origin": 0, "scale": 3}}}}},
    {"sort": [{"made": {"format": "yyyy-MM"}}, {"absent": {"unmapped_type": "ip"}}, "_doc"]},
    {"aggs": {"a": {"significant_terms": {"field": "kind"}}, "b": {"percentiles": {"field": "price"}}}},
    {
        "aggs": {
            "a": {"terms": {"field": "kind"}, "meta": {"node": [1]}},
            "b": {"max_bucket": {"buckets_path": "a>_count"}},
        }
    },
]


@pytest.fixture(scope="module")
def engine():
    with esplan.memory(clock=esplan.Clock(NOW)) as engine:
        sampler = Sampler(0)
        index = engine.create_index(
            "things", mappings=MAPPINGS, aliases={"open": {"filter": {"term": {"open": True}}}}
        )
        index.bulk([sampler.document() for _ in range(40)], refresh=True)
        yield engine


def planned(engine, request, index="things"):
    return engine.request("POST", f"/{index}/_esplan/plan", request)


def test_a_form_round_trips_and_gives_the_requests_answer(engine):
    sampler = Sampler(1)
    for request in [*BEYOND_THE_KIT, *(sampler.request() for _ in range(60))]:
        written = planned(engine, request)
        form = CompiledForm.from_json(written)
        assert json.loads(json.dumps(form.to_json(), allow_nan=False)) == written
        assert form == esplan.compile(request, MAPPINGS, clock=engine.clock).form
        assert run_form(engine.node, "things", form) == engine.index("things").search(request) | {"took": 0}


def test_forms_fit_the_schema(engine):
    validator = jsonschema.Draft202012Validator(engine.request("GET", "/_esplan/plan/schema"))
    for request in BEYOND_THE_KIT:
        validator.validate(planned(engine, request))
    assert not validator.is_valid({"version": 1, "search": planned(engine, {})["search"] | {"size": "ten"}})


def test_text_is_analysed_and_dates_and_counts_are_resolved(engine):
    match = {"match": {"body": {"query": "Foxes running cold", "minimum_should_match": "67%"}}}
    search = planned(engine, {"query": match, "post_filter": {"range": {"made": {"gte": "now"}}}})["search"]
    assert [term["text"] for term in search["query"]["should"]] == ["fox", "run", "cold"]
    assert (search["query"]["min_should_match"], search["post_filter"]["low"]) == (2, NOW)


def test_the_filter_of_an_alias_is_part_of_the_form(engine):
    form = CompiledForm.from_json(planned(engine, {}, "open"))
    assert run_form(engine.node, "things", form)["hits"] == engine.index("open").search()["hits"]


def test_no_two_classes_share_a_name():
    names = list(form_json._catalog().names.values())
    assert len(set(names)) == len(names)


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        (
            {"query": {"script": {"script": "true"}}},
            r"the ScriptFilter node .* no JSON form, at \[query.script\]",
        ),
        ({"aggs": {"a": {"top_hits": {}}}}, r"the top_hits aggregation \[a\] .* at \[aggs.a\]"),
        ({"aggs": {"a": {"sum": {"script": "1"}}}}, r"its CompiledScript has no JSON form, at \[aggs.a\]"),
        ({"highlight": {"fields": {"title": {}}}}, r"\[highlight\] is refused"),
        ({"query": {"match_all": {"_name": "all"}}}, r"\[_name\] is refused"),
    ],
)
def test_what_has_no_form_is_refused_by_name(engine, request_, reason):
    with pytest.raises(Refusal, match=reason):
        planned(engine, request_)


def test_faulty_json_is_refused_with_its_place(engine):
    written = planned(engine, {"query": {"term": {"kind": "a"}}})
    with pytest.raises(EsplanError, match=r"has version \[2\]"):
        CompiledForm.from_json(written | {"version": 2})
    del written["search"]["query"]["text"]
    with pytest.raises(EsplanError, match="Field required") as fault:
        CompiledForm.from_json(written)
    assert fault.value.at == ("search", "query", "text")
