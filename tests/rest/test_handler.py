import pytest

from esplan.rest.filter_path import filter_response
from esplan.rest.handler import handle
from esplan.runtime.patience import TooSlow, briefly


def test_every_response_names_the_product(rest):
    for target in ("/", "/missing", "/_cat/indices", "/a/b/c/d"):
        assert ("X-Elastic-Product", "Elasticsearch") in handle(rest.engine, "GET", target, {}, b"").headers


def test_unknown_parameter_is_refused_before_anything_is_done(rest):
    assert rest.error("PUT /books/_doc/1?refersh=true", {}) == (
        "400 illegal_argument_exception: request [/books/_doc/1] contains unrecognized parameter: "
        "[refersh] -> did you mean [refresh]?"
    )
    assert rest.ok("GET /_all") == {}


def test_paths_without_a_route(rest):
    assert rest.call("DELETE /_search") == (
        405,
        {
            "error": "Incorrect HTTP method for uri [/_search] and method [DELETE], allowed: [GET, POST]",
            "status": 405,
        },
    )
    assert rest.call("GET /books/_serch")[1]["error"].startswith("no handler found")
    assert "[POST /_sql] is valid in Elasticsearch" in rest.error("POST /_sql", {})


def test_absent_features_answer_as_clients_expect(rest):
    assert rest.ok("GET /_data_stream/*?expand_wildcards=all") == {"data_streams": []}
    assert rest.ok("GET /_snapshot/_all") == {}
    assert rest.call("GET /_data_stream/books")[0] == 404
    assert rest.call("POST /_ml/trained_models/elser/_infer", {})[0] == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"content-type": "application/vnd.elasticsearch+json; compatible-with=8"}, 200),
        ({"content-type": "Application/JSON; charset=UTF-8", "accept": "text/plain,application/json"}, 200),
        ({"content-type": "application/vnd.elasticsearch+json; compatible-with=7"}, 400),
        ({"content-type": "application/json", "accept": "application/cbor"}, 406),
        ({"content-type": "text/plain"}, 406),
        ({}, 406),
    ],
)
def test_media_types(rest, headers, status):
    assert rest.call("POST /_search", {"size": 0}, headers)[0] == status


def test_bodies_may_have_comments_and_a_byte_order_mark(books):
    body = '\ufeff{ // a "note"\r\n "query": /* : */ {"match": {"title": "dog // /* no comment"}}}'
    assert books.ids("POST /books/_search", body) == ["2"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('{"query": {"bool": {"must": [], "must": []}}}', "Duplicate field 'must'"),
        ('{/* a\nb */ "size": }', "[2:14]"),
        ("[]", "Expected [START_OBJECT]"),
        ('{"a":' * 500 + "1" + "}" * 500, "nested too deeply"),
    ],
    ids=["duplicate", "syntax", "array", "depth"],
)
def test_bad_bodies(rest, body, reason):
    assert reason in rest.error("POST /_search", body)


def test_an_id_may_hold_any_character(rest):
    rest.ok("PUT /books/_doc/a%2Fb%20%3F+%E8%B7%AF", {})
    assert rest.ok("GET /books/_doc/a%2Fb%20%3F+%E8%B7%AF")["_id"] == "a/b ?+路"


def test_a_write_is_never_tried_on_the_event_loop(rest):
    with pytest.raises(TooSlow):
        briefly(lambda: rest.call("PUT /books"))
    assert rest.ok("GET /_all") == {}


@pytest.mark.parametrize(
    ("filter_path", "kept"),
    [
        ("a.b", {"a": [{"b": 1}]}),
        ("**.c", {"a": [{"c": 2}, {"c": 3}]}),
        ("a.**,-**.c", {"a": [{"b": 1}]}),
        ("-a", {"d.e": 4, "f": []}),
        ("d\\.e,f*", {"d.e": 4, "f": []}),
        ("nothing", {}),
    ],
)
def test_filter_path(filter_path, kept):
    assert filter_response({"a": [{"b": 1, "c": 2}, {"c": 3}], "d.e": 4, "f": []}, filter_path) == kept


def test_filter_path_reaches_into_sources(books):
    reply = books.ok("GET /books/_search?size=1&filter_path=hits.hits._source.year")
    assert reply == {"hits": {"hits": [{"_source": {"year": 2001}}]}}
