import random

import pytest

from esplan.planner.rewrite import rewrite
from esplan.planner.tree import MatchNone, Query
from esplan.runtime.errors import EsplanError
from tests.planner.books import tree_of


def classic(text, **options):
    fields = {} if "default_field" in options else {"fields": ["title"]}
    return tree_of({"query_string": {"query": text, **fields, **options}})


def simple(text, **options):
    return tree_of({"simple_query_string": {"query": text, "fields": ["title"], **options}})


@pytest.mark.parametrize(
    ("text", "options", "printed"),
    [
        ("a b AND c", {}, "+b +c a"),
        ("a AND b OR c", {}, "+a +b c"),
        ("a OR b c", {"default_operator": "AND"}, "+c a b"),
        ("+a -b !c NOT d ANDY", {}, "+a -b -c -d andy"),
        ("a b", {"type": "phrase", "phrase_slop": 1}, '"a b"~1'),
        ("-a", {}, "-a #*:*"),
        ("a - b", {}, "a b"),
        ("(a b)^2 author:(c OR d)", {}, "(a b)^2.0 (author:c author:d)"),
        ("(a b c)^2", {"minimum_should_match": 2}, "((a b c)~2)^2.0"),
        ('"a b"~2 "c d"', {"phrase_slop": 1}, '"a b"~2 "c d"~1'),
        ("Rou* R?ut* /ro.t/ routng~ x~1", {}, "rou* r?ut* /ro.t/ routng~2 x~1"),
        ("year:[1 TO 5} year:>=7 tags:{a TO *]", {}, "year:[1 TO 4] year:[7 TO 2147483647] tags:{a TO *]"),
        ("<3", {"default_field": "year"}, "year:[-2147483648 TO 2]"),
        ("dark blue", {"default_field": "tags"}, "tags:dark blue"),
        (r"tags:x\-1 tags:\u0041", {}, "tags:x-1 tags:A"),
        ("tags:(a", {"escape": True}, "tags a"),
        ("_exists_:tags", {}, "ConstantScore(FieldExistsQuery [field=tags])"),
        ("*:*", {}, "*:*"),
        (r"auth\*:a", {}, "author:a"),
        ("new york", {"analyzer": "graph"}, '(ny "new york")'),
        ('"A B" c', {"quote_field_suffix": ".keyword"}, "title.keyword:A B c"),
        ("summary:Foxes*", {"analyze_wildcard": True}, "summary:fox*"),
    ],
)
def test_classic_syntax(text, options, printed):
    assert str(classic(text, **options)).replace("title:", "") == printed


@pytest.mark.parametrize(
    ("text", "offset"),
    [
        ("title:(a AND", 12),
        ("AND a", 0),
        ('a "b', 2),
        ("a:b:c", 3),
        ("a)", 1),
        ("year:[1 2]", 8),
        ("a year:x", 2),
    ],
)
def test_a_fault_points_inside_the_string(text, offset):
    with pytest.raises(EsplanError) as raised:
        classic(text)
    assert (raised.value.at, raised.value.offset) == (("query_string", "query"), offset)


def test_lenient_passes_over_values_and_not_over_syntax():
    assert isinstance(classic("year:x", lenient=True), MatchNone)
    for text in ("year:(x", "*x"):
        with pytest.raises(EsplanError, match="Failed to parse query"):
            classic(text, lenient=True, allow_leading_wildcard=False)


@pytest.mark.parametrize(
    ("text", "options", "printed"),
    [
        ("a + b | c", {}, "(+a +b) c"),
        ("a b", {"default_operator": "and"}, "+a +b"),
        ("a -b --c", {}, "a (-b *:*) c"),
        ("a + (b | c)", {}, "+a +(b c)"),
        ('"a b"~2 Rou* routng~1 x~9', {}, '"a b"~2 rou* routng~1 x~2'),
        ('(a "b', {}, "a b"),
        (r"a\*", {"analyzer": "keyword"}, "a*"),
        ("a + b*", {"flags": "WHITESPACE|OR"}, "a b"),
        ("*", {}, "*:*"),
    ],
)
def test_simple_syntax(text, options, printed):
    assert str(simple(text, **options)).replace("title:", "") == printed


@pytest.mark.parametrize("build", [classic, simple])
def test_deep_groups_are_refused(build):
    with pytest.raises(EsplanError):
        build("(a " * 2000 + ")" * 2000)


def test_any_text_gives_a_tree_or_a_clear_error():
    pieces = [*'a +-!()[]{}"~*?:^/\\|2', " AND ", " TO ", "year:", "\\u", "\\ud800"]
    rng = random.Random(1)
    for _ in range(500):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 9)))
        assert isinstance(rewrite(simple(text))[0], Query)
        try:
            assert isinstance(rewrite(classic(text))[0], Query)
        except EsplanError as error:
            assert error.offset is not None and error.offset <= len(text)
