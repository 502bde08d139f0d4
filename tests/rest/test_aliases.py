def add(index, alias, **options):
    return {"add": {"index": index, "alias": alias, **options}}


def test_filters_of_several_aliases_are_alternatives(books):
    old, food = {"range": {"year": {"lt": 2000}}}, {"match": {"genre": "food"}}
    books.ok(
        "POST /_aliases", {"actions": [add("books", "old", filter=old), add("books", "food", filter=food)]}
    )
    assert books.ids("GET /old/_search") == ["2"]
    assert books.ids("GET /ol*,food/_search") == ["2", "3"]
    assert books.ids("GET /old,books/_search") == ["1", "2", "3"]


def test_routing(rest):
    rest.ok("PUT /books", {"settings": {"number_of_shards": 4}, "aliases": {"mine": {"routing": 7}}})
    rest.ok("PUT /mine/_doc/1?refresh", {})
    assert rest.ok("GET /books/_doc/1?routing=7")["_routing"] == "7"
    assert (
        rest.ok("GET /mine/_search")["_shards"]["total"]
        == len(rest.ok("GET /mine/_search_shards")["shards"])
        == 1
    )
    assert "has index routing associated" in rest.error("PUT /mine/_doc/1?routing=8", {})


def test_write_index(rest):
    for name in ("one", "two"):
        rest.ok(f"PUT /{name}", {"aliases": {"both": {}}})
    assert "no write index is defined" in rest.error("POST /both/_doc", {})
    assert "more than one index associated" in rest.error("GET /both/_doc/1")
    rest.ok("PUT /two/_alias/both", {"is_write_index": True})
    assert rest.ok("POST /both/_doc", {})["_index"] == "two"
    assert "more than one write index" in rest.error("PUT /one/_alias/both", {"is_write_index": True})


def test_an_alias_can_take_the_place_of_an_index(books):
    books.ok("PUT /books-2")
    books.ok("POST /_aliases", {"actions": [add("books-2", "books"), {"remove_index": {"index": "books"}}]})
    assert books.ok("GET /_alias") == {"books-2": {"aliases": {"books": {}}}}


def test_actions_apply_all_or_none(books):
    remove = {"remove": {"index": "books", "alias": "missing", "must_exist": True}}
    assert books.error("POST /_aliases", {"actions": [add("books", "new"), remove]}).startswith(
        "404 aliases_not"
    )
    assert books.call("GET /_alias/new") == (404, {"error": "alias [new] missing", "status": 404})


def test_bad_definitions(books):
    assert "failed to parse filter" in books.error("PUT /books/_alias/a", {"filter": {"nonsense": {}}})
    assert "same name as the alias" in books.error("PUT /books/_alias/books")
    assert "same name as the alias" in books.error("PUT /new", {"aliases": {"books": {}}})
    assert books.call("HEAD /new")[0] == 404
