import pytest


@pytest.mark.parametrize("name", ["Books", "_books", "a%2Fb", "..", "a%20b", "a*", "a:b", "a" * 256])
def test_invalid_names(rest, name):
    assert rest.error(f"PUT /{name}").startswith("400 invalid_index_name_exception")


def test_date_math_names(rest):
    assert rest.ok("PUT /%3Clogs-{now%2FM}%3E")["index"] == "logs-2024.03.01"
    assert rest.ok("PUT /%3Clogs-{now%2Fd{yyyy-MM-dd|%2B13:00}}%3E")["index"] == "logs-2024-03-16"
    assert "must be paired" in rest.error("GET /%3Clogs-{now%3E")


@pytest.mark.parametrize(
    ("expression", "found"),
    [
        ("*", ["logs-1", "logs-2"]),
        ("logs-*,-logs-2", ["logs-1"]),
        ("logs-*?expand_wildcards=closed", ["logs-shut"]),
        ("logs-*?expand_wildcards=open,hidden", ["logs-1", "logs-2", "logs-hidden"]),
        ("logs-hidden,missing?ignore_unavailable", ["logs-hidden"]),
        ("rec*", ["logs-2"]),
        ("nothing*", []),
    ],
)
def test_expressions(rest, expression, found):
    rest.ok("PUT /logs-1")
    rest.ok("PUT /logs-2", {"aliases": {"recent": {}}})
    rest.ok("PUT /logs-hidden", {"settings": {"hidden": True}})
    rest.ok("PUT /logs-shut")
    rest.ok("POST /logs-shut/_close")
    assert list(rest.ok(f"GET /{expression}")) == found


def test_a_definition_can_be_put_back(rest):
    analysis = {"analyzer": {"plain": {"tokenizer": "whitespace"}}}
    mappings = {"properties": {"title": {"type": "text", "analyzer": "plain"}}}
    rest.ok("PUT /books", {"settings": {"analysis": analysis}, "mappings": mappings, "aliases": {"a": {}}})
    shown = rest.ok("GET /books")["books"]
    assert "private index setting" in rest.error("PUT /copy", shown)
    for key in ("uuid", "creation_date", "provided_name", "version"):
        del shown["settings"]["index"][key]
    rest.ok("PUT /copy", shown)
    assert rest.ok("GET /copy/_mapping")["copy"]["mappings"] == mappings


def test_wildcards_delete_only_when_allowed(books):
    assert "Wildcard expressions or all indices are not allowed" in books.error("DELETE /b*")
    books.ok("PUT /_cluster/settings", {"transient": {"action": {"destructive_requires_name": False}}})
    books.ok("DELETE /b*")
    assert books.call("HEAD /books")[0] == 404


def test_a_closed_index_takes_static_settings_and_no_requests(books):
    analysis = {"analysis": {"analyzer": {"plain": {"tokenizer": "keyword"}}}}
    assert "Can't update non dynamic settings" in books.error("PUT /books/_settings", analysis)
    books.ok("POST /books/_close")
    for line in ("GET /books/_search", "GET /books/_doc/1", "PUT /books/_doc/1"):
        assert books.error(line, {}) == "400 index_closed_exception: closed"
    books.ok("PUT /books/_settings", analysis)
    books.ok("POST /books/_open")
    assert (
        books.ok("POST /books/_analyze", {"analyzer": "plain", "text": "A b"})["tokens"][0]["token"] == "A b"
    )


def test_a_mapping_that_one_index_refuses_changes_none(books):
    books.ok("PUT /authors")
    assert "cannot be changed" in books.error(
        "PUT /authors,books/_mapping", {"properties": {"year": {"type": "ip"}}}
    )
    assert books.ok("GET /authors/_mapping") == {"authors": {"mappings": {}}}


def test_field_mappings_and_single_settings(books):
    assert list(books.ok("GET /books/_mapping/field/ti*")["books"]["mappings"]) == ["title", "title.keyword"]
    reply = books.ok("GET /books/_settings/*_of_shards?flat_settings")
    assert reply == {"books": {"settings": {"index.number_of_shards": "1"}}}


def test_split_and_shrink(books):
    books.ok("PUT /books/_block/write")
    books.ok("POST /books/_split/halves", {"settings": {"number_of_shards": 2}})
    books.ok("POST /halves/_shrink/whole")
    assert books.ok("GET /_cat/indices?h=i,pri,dc&s=i") == "books  1 3\nhalves 2 3\nwhole  1 3\n"
    assert "is required for split" in books.error("POST /books/_split/bad")


def test_auto_creation_can_be_limited(rest):
    rest.ok("PUT /_cluster/settings", {"persistent": {"action.auto_create_index": "-logs-old,+logs-*"}})
    assert [rest.call(f"POST /{name}/_doc", {})[0] for name in ("logs-1", "logs-old", "books")] == [
        201,
        404,
        404,
    ]


def test_the_number_of_shards_is_limited(rest):
    assert "maximum normal shards open" in rest.error("PUT /huge", {"settings": {"number_of_shards": 1001}})
