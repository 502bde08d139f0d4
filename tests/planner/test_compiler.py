import pytest

from esplan.grammar.queries import parse_query
from esplan.planner.compiler import compile_query
from esplan.planner.context import MAX_CLAUSES, Context
from esplan.planner.tree import Boost, MatchAll, MatchNone, Range, Term
from esplan.runtime.errors import EsplanError
from tests.planner.books import books, tree_of

A, B = {"term": {"tags": "a"}}, {"term": {"tags": "b"}}


def match(text, field="title", kind="match", **options):
    return {kind: {field: {"query": text, **options}}}


def multi(text, type, fields=("title^2", "author"), **options):
    return {"multi_match": {"query": text, "type": type, "fields": list(fields), **options}}


@pytest.mark.parametrize(
    ("query", "printed"),
    [
        ({"bool": {"must": None}}, "*:*"),
        ({"bool": {"must_not": A}}, "-tags:a #*:*"),
        (
            {"bool": {"filter": A, "should": [A, B], "minimum_should_match": "50%"}},
            "(tags:a tags:b #tags:a)~1",
        ),
        ({"dis_max": {"queries": [A, B], "tie_breaker": 0.3}}, "(tags:a | tags:b)~0.3"),
        ({"constant_score": {"filter": A, "boost": 3.7}}, "(ConstantScore(tags:a))^3.7"),
        ({"wrapper": {"query": "eyJ0ZXJtIjp7InRhZ3MiOiJhIn19"}}, "tags:a"),
        ({"term": {"shelf": "Top"}}, "shelf:top"),
        ({"term": {"in_print": "true"}}, "in_print:T"),
        ({"term": {"year": "7"}}, "year:[7 TO 7]"),
        ({"term": {"_id": 7}}, "_id:(7)"),
        ({"term": {"tags": {"value": "A*", "case_insensitive": True}}}, r"tags:A\*"),
        ({"terms": {"tags": ["b", "a", "b"]}}, "tags:(a b)"),
        ({"terms": {"year": [3, 1, 2.5]}}, "year:{1 3}"),
        ({"range": {"year": {"gt": 1, "lt": 4.5}}}, "year:[2 TO 4]"),
        ({"range": {"tags": {"gt": "a"}}}, "tags:{a TO *]"),
        ({"range": {"ages": {"gte": 3, "lt": 9, "relation": "WITHIN"}}}, "within(ages:[3 TO 8])"),
        ({"range": {"tags": {}}}, "ConstantScore(FieldExistsQuery [field=tags])"),
        (
            {"exists": {"field": "shop"}},
            "ConstantScore(FieldExistsQuery [field=shop.ip] FieldExistsQuery [field=shop.place])",
        ),
        (match("Quick Fox"), "title:quick title:fox"),
        (match("Quick Fox", operator="and"), "+title:quick +title:fox"),
        (match("a b c", minimum_should_match=-1), "(title:a title:b title:c)~2"),
        (match("fox", minimum_should_match=2), "title:fox"),
        (match("Quick Fox", "tags"), "tags:Quick Fox"),
        (match("the", "summary", zero_terms_query="all"), "*:*"),
        (match("routing ox", fuzziness="AUTO"), "title:routing~2 title:ox~0"),
        (match("quick fox", analyzer="same"), "Synonym(title:fast title:quick) title:fox"),
        (match("in ny", analyzer="graph"), 'title:in (title:"new york" title:ny)'),
        (match("ny", "notes", analyzer="graph"), "((+notes:new +notes:york) notes:ny)"),
        (match("the foxes of war", "summary", "match_phrase", slop=2), 'summary:"? fox ? war"~2'),
        (match("quick fox", kind="match_phrase", analyzer="same"), 'title:"(quick fast) fox"'),
        (
            match("in ny", kind="match_phrase", analyzer="graph"),
            "spanNear([title:in, spanOr([spanNear([title:new, title:york], 0, true), title:ny])], 0, true)",
        ),
        (
            match("in ny", kind="match_phrase", analyzer="graph", slop=1),
            'title:"in new york"~1 title:"in ny"~1',
        ),
        (match("quick f", kind="match_phrase_prefix"), 'title:"quick f*"'),
        (match("quick f", kind="match_bool_prefix"), "title:quick title:f*"),
        (match("quick f ", kind="match_bool_prefix"), "title:quick title:f"),
        (multi("a b", "best_fields"), "((title:a title:b)^2.0 | (author:a author:b))"),
        (multi("a", "most_fields", ["titl*"]), "(title:a | title.keyword:a)~1.0"),
        (multi("a b", "phrase", tie_breaker=0.5), '((title:"a b")^2.0 | author:"a b")~0.5'),
        (
            multi("a b", "cross_fields", operator="and"),
            "+blended(terms:[title:a^2.0, author:a]) +blended(terms:[title:b^2.0, author:b])",
        ),
        (multi("dogs", "cross_fields", ["title", "summary"]), "(title:dogs | summary:dog)"),
    ],
)
def test_the_tree_prints_as_in_lucene(query, printed):
    assert str(tree_of(query)) == printed


@pytest.mark.parametrize(
    ("query", "outcome"),
    [
        ({"term": {"kind": "book"}}, MatchAll),
        ({"terms": {"kind": ["film"]}}, MatchNone),
        ({"range": {"kind": {"gt": "a", "lte": "book"}}}, MatchAll),
        ({"range": {"kind": {"lt": "book"}}}, MatchNone),
        ({"term": {"_index": "bo*"}}, MatchAll),
        ({"term": {"_index": "library"}}, MatchAll),
        ({"term": {"_index": "films"}}, MatchNone),
        ({"term": {"nowhere": 1}}, MatchNone),
        ({"term": {"year": 1.5}}, MatchNone),
        (match("the", "summary"), MatchNone),
        (match("soon", "year", lenient=True), MatchNone),
    ],
)
def test_some_queries_are_decided_by_the_mapping(query, outcome):
    assert type(tree_of(query, aliases=["library"])) is outcome


def test_with_no_fields_every_field_that_can_read_the_text_is_searched():
    nodes = list(tree_of({"multi_match": {"query": "7"}}).walk())
    assert {Term("title", "7"), Term("isbn", "7"), Range("year", 7, 7)} <= set(nodes)


def test_a_lookup_follows_its_path_through_arrays_and_dotted_keys():
    source = {"lists": [{"tags": ["a", None]}, {"tags": "b"}], "lists.tags": "c", "other": "d"}
    query = {"terms": {"tags": {"index": "users", "id": "1", "path": "lists.tags"}}}
    documents = {("users", "1", None): source}
    assert str(tree_of(query, get_document=lambda *key: documents[key])) == "tags:(a b c)"


def test_pinned_documents_outscore_each_other_in_order_as_float32():
    first, second, organic = tree_of({"pinned": {"ids": ["x", "y"], "organic": A}}).queries
    assert (str(first.query), organic) == ("ConstantScore(_id:(x))", Term("tags", "a"))
    assert str(first) != str(second).replace("y", "x")
    assert first.boost > second.boost > 2.0**127


def test_names_and_the_use_of_now_are_recorded():
    ctx = Context(books(), now=86_400_123)
    named = {"term": {"tags": {"value": "a", "boost": 2, "_name": "tagged"}}}
    tree = compile_query(parse_query({"bool": {"must": [named, {"term": {"published": "now/d"}}]}}), ctx)
    assert ctx.named == {"tagged": Boost(Term("tags", "a"), 2.0)}
    assert ctx.uses_now
    assert tree.must[1] == Range("published", 86_400_000, 2 * 86_400_000 - 1)


@pytest.mark.parametrize(
    ("query", "reason", "at"),
    [
        (
            {"bool": {"filter": [A, {"term": {"year": "x"}}]}},
            "For input string",
            ("bool", "filter", 1, "term", "year"),
        ),
        (match("a", analyzer="englsh"), r"analyzer \[englsh\] not found", ("match", "title", "analyzer")),
        (match("a b", "notes", "match_phrase"), "without position data", ("match_phrase", "notes")),
        (match("a", "shop.place"), "does not support match queries", ("match", "shop.place")),
        (match("a " * (MAX_CLAUSES + 1)), "too many nested clauses", ("match", "title")),
        (
            match("ny " * 40, kind="match_phrase", analyzer="graph", slop=1),
            "too many",
            ("match_phrase", "title"),
        ),
    ],
)
def test_a_fault_names_its_place(query, reason, at):
    with pytest.raises(EsplanError, match=reason) as raised:
        tree_of(query)
    assert raised.value.at == at


def test_expensive_queries_can_be_switched_off():
    with pytest.raises(EsplanError, match=r"search\.allow_expensive_queries"):
        tree_of({"range": {"tags": {"gt": "a"}}}, allow_expensive_queries=False)
    assert tree_of({"range": {"year": {"gt": 1}}}, allow_expensive_queries=False).low == 2
