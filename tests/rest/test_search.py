def test_url_parameters_override_the_body(books):
    reply = books.ok("POST /books/_search?q=quick&df=title&sort=year:desc&size=1&_source=year", {"size": 9})
    assert [hit["_source"] for hit in reply["hits"]["hits"]] == [{"year": 2010}]
    assert books.ok("GET /books/_count?q=genre:fable")["count"] == 2
    assert "missing query string parameter 'q'" in books.error("GET /books/_search?df=title")


def test_multi_search_fails_one_search_alone(books):
    lines = [
        {},
        {"size": 0},
        {"index": "missing"},
        {},
        {"index": ["missing"], "ignore_unavailable": True},
        {},
    ]
    responses = books.ok("POST /books/_msearch?rest_total_hits_as_int", lines)["responses"]
    assert [response["status"] for response in responses] == [200, 404, 200]
    assert responses[0]["hits"]["total"] == 3


def test_multi_search_lines(books):
    assert len(books.ok("POST /books/_msearch", "\r\n{}\r\n\r\n{}\r\n\r\n")["responses"]) == 2
    assert "terminated by a newline" in books.error("POST /_msearch", "{}\n{}")
    assert "has no body" in books.error("POST /_msearch", "{}\n{}\n{}\n")
    assert "key [size] is not supported" in books.error("POST /_msearch", [{"size": 1}, {}])


def test_scroll(books):
    id = books.ok("GET /books/_search?scroll=1m&size=2&sort=year")["_scroll_id"]
    assert books.ids("POST /_search/scroll", {"scroll_id": id, "scroll": "1m"}) == ["3"]
    assert books.ok(f"DELETE /_search/scroll/{id}")["num_freed"] == 1
    assert books.call("DELETE /_search/scroll", {"scroll_id": id})[0] == 404


def test_point_in_time(books):
    pit = {"id": books.ok("POST /books/_pit?keep_alive=1m")["id"]}
    books.ok("DELETE /books/_doc/1?refresh")
    assert books.ids("POST /_search", {"pit": pit}) == ["1", "2", "3"]
    assert "[indices] cannot be used with point in time" in books.error("POST /books/_search", {"pit": pit})
    assert books.ok("DELETE /_pit", pit)["num_freed"] == 1
    assert "[keep_alive] is not specified" in books.error("POST /books/_pit")


def test_explain_and_validate(books):
    reply = books.ok("GET /books/_explain/2?q=title:dog&_source=year")
    assert (reply["matched"], reply["get"]["_source"]) == (True, {"year": 1999})
    assert books.call("GET /books/_explain/9?q=dog")[0] == 404
    assert books.ok("GET /books/_validate/query?q=year:abc&lenient=false")["valid"] is False


def test_stored_template(books):
    script = {"lang": "mustache", "source": {"query": {"match": {"title": "{{word}}"}}}}
    books.ok("PUT /_scripts/by-title", {"script": script})
    assert books.ids("POST /books/_search/template", {"id": "by-title", "params": {"word": "dog"}}) == ["2"]


def test_boosted_indices_must_exist(books):
    body = {"indices_boost": [{"missing": 2}]}
    assert books.error("POST /books/_search", body).startswith("404 index_not_found_exception")
    assert len(books.ids("POST /books/_search?ignore_unavailable", body)) == 3
