import pytest

from esplan.planner.scripts.mustache import Renderer
from esplan.runtime.errors import EsplanError

PARAMS = {"q": 'say "hi"', "tags": ["a", 'b"'], "user": {"age": 0}, "off": False, "tag": "{{q}}"}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ('{"q": "{{q}}"}', r'{"q": "say \"hi\""}'),
        ('{"size": {{user.age}}}', '{"size": 0}'),
        ("{{tags.0}} {{tags.size}} [{{missing}}] [{{q.upper}}] {{tag}}", "a 2 [] [] {{q}}"),
        ("{{#toJson}}tags{{/toJson}}", r'["a","b\""]'),
        ("{{#join delimiter='||'}}tags{{/join delimiter='||'}}", r"a||b\""),
        ("{{#url}}a b/{{tags.0}}{{/url}}", "a+b%2Fa"),
        ("{{#tags}}<{{.}}>{{/tags}}", r"<a><b\">"),
        ("{{#user}}{{#age}}zero counts{{/age}}{{/user}}{{#off}}no{{/off}}{{^off}}!{{/off}}", "zero counts!"),
    ],
)
def test_rendering(template, expected):
    assert Renderer(template).render(PARAMS) == expected


@pytest.mark.parametrize(
    "template",
    [
        "{{#a}}",
        "{{/a}}",
        "{{a",
        "{{}}",
        "{{>file}}",
        "{{#toJson}}{{/toJson}}",
        "{{#tags}}" * 30 + "x" * 9999 + "{{/tags}}" * 30,
    ],
    ids=lambda template: template[:20],
)
def test_faults(template):
    with pytest.raises(EsplanError) as caught:
        Renderer(template).render(PARAMS)
    assert caught.value.type == "script_exception"
