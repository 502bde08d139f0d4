def fields(**types):
    return {"mappings": {"properties": {name: {"type": type} for name, type in types.items()}}}


def test_legacy_templates_apply_in_order_and_the_request_wins(rest):
    rest.ok("PUT /_template/late", {"index_patterns": "logs-*", "order": 2, **fields(a="long", b="long")})
    rest.ok(
        "PUT /_template/early",
        {"index_patterns": "*", "aliases": {"{index}-x": {}}, **fields(a="ip", c="ip")},
    )
    rest.ok("PUT /logs-1", fields(b="date"))
    index = rest.ok("GET /logs-1")["logs-1"]
    assert index["mappings"] == fields(a="long", b="date", c="ip")["mappings"]
    assert index["aliases"] == {"logs-1-x": {}}


def test_a_composable_template_hides_legacy_ones(rest):
    rest.ok("PUT /_template/legacy", {"index_patterns": "*", **fields(z="ip")})
    rest.ok("PUT /_component_template/base", {"template": fields(a="ip", b="ip")})
    template = {"index_patterns": ["logs-*"], "composed_of": ["base"], "template": fields(b="date")}
    rest.ok("PUT /_index_template/logs", template)
    rest.ok("POST /logs-1/_doc", {})
    assert rest.ok("GET /logs-1/_mapping")["logs-1"] == fields(a="ip", b="date")
    assert rest.ok("GET /_index_template/logs") == {
        "index_templates": [{"name": "logs", "index_template": template}]
    }
    assert "still in use" in rest.error("DELETE /_component_template/base")


def test_faults_are_found_when_a_template_is_put(rest):
    assert "mapper_parsing_exception" in rest.error(
        "PUT /_template/t", {"index_patterns": "*", **fields(a="txet")}
    )
    assert "do not exist" in rest.error(
        "PUT /_index_template/t", {"index_patterns": "*", "composed_of": ["no"]}
    )
    assert rest.ok("GET /_template") == {}


def test_patterns_of_equal_priority_may_not_overlap(rest):
    rest.ok("PUT /_index_template/a", {"index_patterns": "logs-*"})
    rest.ok("PUT /_index_template/b", {"index_patterns": "books-*"})
    assert "same priority" in rest.error("PUT /_index_template/c", {"index_patterns": "*-2024"})
    rest.ok("PUT /_index_template/c", {"index_patterns": "*-2024", "priority": 1})
    rest.ok("DELETE /_index_template/*")
    assert rest.call("HEAD /_index_template/a")[0] == 404
