import json
from pathlib import Path

import pytest

from esplan.planner.lint import select_rules
from esplan.planner.lint.manual import entry_of, rules_page
from esplan.planner.validation import validate
from esplan.runtime.errors import EsplanError
from tests.planner.books import books

KNN = {"field": "embedding", "query_vector": [1, 2, 3], "k": 5}
BY_STARS = {"a": {"terms": {"field": "reviews.stars"}}}


def codes(body):
    return [diagnostic.code for diagnostic in validate(body, books())]


@pytest.mark.parametrize("rule", select_rules(ignore=["data"]), ids=lambda rule: rule.code)
def test_a_rule_fires_on_its_example_and_not_on_the_remedy(rule):
    _, breaking, keeping = entry_of(rule)
    assert codes(json.loads(breaking)) == [rule.code]
    assert codes(json.loads(keeping)) == []
    assert [d.code for d in validate(json.loads(breaking))] in ([], [rule.code])


def test_the_page_of_rules_is_current():
    page = Path(__file__).parents[2] / "docs" / "rules.md"
    assert page.read_text(encoding="utf-8") == rules_page(), (
        "python -m esplan.planner.lint.manual > docs/rules.md"
    )


@pytest.mark.parametrize(
    ("body", "at", "help"),
    [
        (
            {"query": {"term": {"tags.keyword": "a"}}},
            ("query", "term", "tags.keyword"),
            "did you mean `tags`?",
        ),
        ({"query": {"terms": {"stars": [1]}}}, ("query", "terms", "stars"), "`reviews.stars`"),
        (
            {"query": {"multi_match": {"query": "a", "fields": ["title", "autor^2"]}}},
            ("query", "multi_match", "fields", 1),
            "`author`",
        ),
        ({"query": {"query_string": {"query": "a yaer:1"}}}, ("query", "query_string", "query"), "`year`"),
        (
            {"aggregations": {"a": {"max": {"field": "yaer"}}}},
            ("aggregations", "a", "max", "field"),
            "`year`",
        ),
        ({"fields": ["title", "yaer"]}, ("fields", 1), "`year`"),
        ({"highlight": {"fields": {"titel": {}}}}, ("highlight", "fields", "titel"), "`title`"),
    ],
)
def test_an_unknown_field_is_found_wherever_it_stands(body, at, help):
    (diagnostic,) = validate(body, books())
    assert (diagnostic.code, diagnostic.at) == ("unknown-field", at)
    assert help in diagnostic.help


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"aggs": BY_STARS}, ["outside-nested"]),
        ({"aggs": {"n": {"nested": {"path": "reviews"}, "aggs": BY_STARS}}}, []),
        ({"query": {"nested": {"path": "reviews", "query": {"term": {"year": 1}}}}}, ["outside-nested"]),
        ({"query": {"term": {"title": "routing"}}}, []),
        ({"query": {"exists": {"field": "shop"}}, "sort": [{"x": {"unmapped_type": "long"}}, "_doc"]}, []),
        ({"query": {"terms": {"year": [1, "2.5"]}}}, ["fraction-on-integer"]),
        ({"query": {"range": {"published": {"gte": "now-1h"}}}}, []),
        ({"query": {"range": {"published": {"gte": "now/d", "lt": "now-1d/d"}}}}, ["never-matches"]),
        (
            {"query": {"bool": {"filter": {"match": {"tags": "a"}}, "must_not": {"term": {"tags": "a"}}}}},
            ["never-matches"],
        ),
        (
            {"query": {"bool": {"filter": {"term": {"tags": "a"}}, "minimum_should_match": 1}}},
            ["unmet-minimum"],
        ),
        ({"query": {"query_string": {"query": "a title:*ing"}}}, ["leading-wildcard"]),
        ({"knn": KNN, "post_filter": {"term": {"year": 1}}}, ["filter-outside-knn"]),
        ({"knn": KNN | {"boost": 20}, "query": {"match": {"title": "a"}}}, []),
        (
            {
                "query": {
                    "script_score": {
                        "query": {"match_all": {}},
                        "script": "_score * Math.log(2 + doc['year'].value)",
                    }
                }
            },
            ["needless-script"],
        ),
        ({"query": {"script_score": {"query": {"match_all": {}}, "script": "doc['year'].value % 7"}}}, []),
    ],
)
def test_rules_tell_near_cases_apart(body, expected):
    assert codes(body) == expected


def test_rules_are_selected_by_code_or_category():
    chosen = {rule.code for rule in select_rules(["slow", "no-terms"], ["huge-terms"])}
    assert {"no-terms", "deep-paging"} <= chosen
    assert not {"huge-terms", "term-on-text"} & chosen
    with pytest.raises(EsplanError, match="unknown rule"):
        select_rules(["no-term"])
