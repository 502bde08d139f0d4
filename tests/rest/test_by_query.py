FABLES = {"match": {"genre": "fable"}}


def test_delete_by_query(books):
    reply = books.ok("POST /books/_delete_by_query?refresh&scroll_size=1", {"query": FABLES})
    assert (reply["total"], reply["deleted"], reply["batches"]) == (2, 2, 2)
    assert books.ids("GET /books/_search") == ["3"]
    assert "query is missing" in books.error("POST /books/_delete_by_query", {})


def test_a_document_changed_since_the_refresh_is_a_conflict(books):
    books.ok("PUT /books/_doc/1", {"genre": "changed"})
    status, reply = books.call("POST /books/_delete_by_query?scroll_size=1", {"query": FABLES})
    assert (status, reply["total"], reply["deleted"], reply["failures"][0]["id"]) == (409, 2, 0, "1")
    reply = books.ok("POST /books/_delete_by_query?conflicts=proceed", {"query": FABLES})
    assert (reply["deleted"], reply["version_conflicts"], reply["failures"]) == (1, 1, [])


def test_update_by_query_follows_the_script(books):
    script = "ctx.op = ['1': 'noop', '2': 'delete', '3': 'index'][ctx._id]; ctx._source.year++"
    reply = books.ok("POST /books/_update_by_query?refresh", {"script": script})
    assert (reply["noops"], reply["deleted"], reply["updated"]) == (1, 1, 1)
    assert [hit["_source"]["year"] for hit in books.ok("GET /books/_search")["hits"]["hits"]] == [2001, 2011]
    assert "_id cannot be updated" in books.error("POST /books/_update_by_query", {"script": "ctx._id = 'x'"})


def test_reindex(books):
    source = {"index": "books", "sort": {"year": "desc"}, "_source": ["year"]}
    body = {"source": source, "dest": {"index": "copy"}, "max_docs": 2, "script": "ctx._id += 'c'"}
    assert books.ok("POST /_reindex?refresh", body)["created"] == 2
    hits = books.ok("GET /copy/_search")["hits"]["hits"]
    assert {hit["_id"]: hit["_source"] for hit in hits} == {"3c": {"year": 2010}, "1c": {"year": 2001}}


def test_reindex_keeps_vectors_and_routing(rest):
    rest.ok("PUT /points", {"mappings": {"properties": {"v": {"type": "dense_vector"}}}})
    rest.ok("PUT /points/_doc/1?routing=north&refresh", {"v": [1.0, 0.5]})
    rest.ok("POST /_reindex", {"source": {"index": "points"}, "dest": {"index": "copy"}})
    copy = rest.ok("GET /copy/_doc/1?routing=north")
    assert (copy["_routing"], copy["_source"]) == ("north", {"v": [1.0, 0.5]})


def test_reindex_refusals(books):
    assert "its reading from" in books.error(
        "POST /_reindex", {"source": {"index": "b*"}, "dest": {"index": "books"}}
    )
    remote = {"source": {"index": "books", "remote": {}}, "dest": {"index": "copy"}}
    assert "esplan does not support it" in books.error("POST /_reindex", remote)


def test_a_task_holds_the_response(books):
    task = books.ok("POST /books/_delete_by_query?wait_for_completion=false", {"query": FABLES})["task"]
    reply = books.ok(f"GET /_tasks/{task}")
    assert (reply["completed"], reply["response"]["deleted"]) == (True, 2)
