def test_health(books):
    reply = books.ok("GET /_cluster/health/books?wait_for_status=green&level=indices")
    assert (reply["status"], reply["indices"]["books"]["active_shards"]) == ("green", 1)
    assert books.call("GET /_cluster/health/missing")[0] == 408
    assert books.call("GET /_cluster/health?wait_for_nodes=>=2")[0] == 408


def test_settings_are_checked_layered_and_reset(rest):
    rest.ok(
        "PUT /_cluster/settings",
        {"persistent": {"search.max_buckets": 5}, "transient": {"search.max_buckets": 7}},
    )
    assert rest.engine.settings["search.max_buckets"] == 7
    rest.ok("PUT /_cluster/settings", {"transient": {"search.*": None}})
    assert rest.ok("GET /_cluster/settings") == {
        "persistent": {"search": {"max_buckets": "5"}},
        "transient": {},
    }
    assert "not recognized" in rest.error("PUT /_cluster/settings", {"persistent": {"search.max_bukets": 1}})
    assert "Failed to parse value" in rest.error(
        "PUT /_cluster/settings", {"persistent": {"search.max_buckets": "x"}}
    )


def test_statistics_add_up_over_shards(rest):
    rest.ok("PUT /books", {"settings": {"number_of_shards": 3}})
    rest.load("books", {}, {}, {}, {})
    rest.ok("POST /books/_search", {"stats": ["front"]})
    total = rest.ok("GET /books/_stats/docs,search?groups=*")["_all"]["total"]
    assert (total["docs"]["count"], total["search"]["groups"]) == (4, {"front": {"query_total": 3}})
    (node,) = rest.ok("GET /_nodes/stats/indices/docs")["nodes"].values()
    assert node["indices"] == {"docs": total["docs"]}
    assert "unrecognized metric: [dosc]" in rest.error("GET /_stats/dosc")


def test_the_request_cache_is_counted_and_can_be_cleared(books):
    for line in ("GET /books/_search?size=0",) * 2 + (
        "POST /_cache/clear?request",
        "GET /books/_search?size=0",
    ):
        books.ok(line)
    counts = books.ok("GET /books/_stats/request_cache")["_all"]["total"]["request_cache"]
    assert (counts["hit_count"], counts["miss_count"]) == (1, 2)


def test_state_and_nodes(books):
    assert books.ok("GET /_cluster/state/metadata/books")["metadata"]["indices"]["books"]["state"] == "open"
    assert list(books.ok("GET /_nodes/_local")["nodes"]) == [books.engine.node_id]
    assert books.ok("GET /_nodes/stranger")["nodes"] == {}


def test_cat_as_text_and_json(books):
    assert books.ok("GET /_cat/indices?v&h=index,dc") == "index dc\nbooks  3\n"
    assert books.ok("GET /_cat/count/books?format=json") == [
        {"epoch": "1710504000", "timestamp": "12:00:00", "count": "3"}
    ]


def test_every_table_has_a_cell_under_each_heading(books):
    books.ok("PUT /books/_alias/all")
    for path in books.ok("GET /_cat").split():
        for row in books.ok(f"GET {path}?format=json") if "{" not in path else ():
            assert None not in row.values(), path


def test_segments(books):
    books.ok("PUT /books/_doc/4?refresh", {})
    assert books.ok("GET /books/_segments")["indices"]["books"]["shards"]["0"][0]["num_search_segments"] == 2
    books.ok("POST /books/_forcemerge?max_num_segments=1")
    books.ok("POST /_refresh")
    assert books.ok("GET /_cat/segments?h=docs.count") == "4\n"
