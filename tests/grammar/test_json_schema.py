import json

import jsonschema
import pytest

from esplan.grammar.json_schema import request_schema
from esplan.planner.lint import all_rules
from esplan.planner.lint.manual import entry_of


@pytest.fixture(scope="module")
def editor():
    return jsonschema.Draft202012Validator(json.loads(json.dumps(request_schema())))


def test_valid_requests_are_not_marked(editor):
    rules = [rule for rule in all_rules() if rule.category != "data"]
    examples = [json.loads(text) for rule in rules for text in entry_of(rule)[1:]]
    short_forms = {
        "size": "5",
        "_source": "a",
        "sort": "a",
        "aggregations": {"a": {"filter": {"term": {"a": 1}}}},
    }
    assert [body for body in [*examples, short_forms] if not editor.is_valid(body)] == []


@pytest.mark.parametrize(
    "body",
    [
        {"qeury": {}},
        {"query": {"bool": {"must": [{"mtach": {"a": "x"}}]}}},
        {"query": {"match": {"a": {"query": "x", "operator": "both"}}}},
        {"aggs": {"a": {"term": {"field": "a"}}}},
    ],
)
def test_misspellings_are_marked(editor, body):
    assert not editor.is_valid(body)
