import pytest

import esplan
from esplan.runtime.errors import EsplanError

KEYWORD = {"type": "keyword"}
MAPPINGS = {
    "dynamic": False,
    "properties": {
        "n": {"type": "integer", "ignore_malformed": True},
        "title": {
            "type": "text",
            "store": True,
            "copy_to": "all",
            "fields": {"raw": KEYWORD | {"ignore_above": 5}},
        },
        "all": {"type": "text"},
        "name": {"type": "alias", "path": "title"},
        "rating": {"type": "float"},
        "at": {"type": "date"},
        "place": {"type": "geo_point"},
        "shop": {"type": "constant_keyword", "value": "north"},
        "v": {"type": "dense_vector", "dims": 2},
        "parts": {
            "type": "nested",
            "properties": {"id": KEYWORD, "box.bolts": {"type": "nested", "properties": {"size": KEYWORD}}},
        },
    },
}
BOOK = {
    "n": ["3", "many", 1],
    "title": "Dune Messiah",
    "rating": 4.3,
    "at": 86_400_000,
    "place": "1.5,2",
    "v": [1, 2],
    "extra": {"note": "unmapped"},
    "parts": [{"id": "a"}, None, {"id": "b", "box": {"bolts": [{"size": "s"}, {"size": "m"}]}}],
}


@pytest.fixture(scope="module")
def engine():
    with esplan.memory() as engine:
        yield engine


@pytest.fixture(scope="module")
def hit(engine):
    books = engine.create_index("books", mappings=MAPPINGS)
    for document in ({"n": 0}, BOOK):
        books.bulk([document])
        books.refresh()
    return lambda **body: books.search({"query": {"term": {"n": 3}}} | body)["hits"]["hits"][0]


def test_the_source_comes_back_as_written_but_for_vectors(hit):
    assert hit()["_source"] == {key: value for key, value in BOOK.items() if key != "v"}
    assert hit(_source={"exclude_vectors": False})["_source"] == BOOK
    assert hit(_source={"includes": "parts", "excludes": "*.box"})["_source"] == {
        "parts": [{"id": "a"}, None, {"id": "b"}]
    }


def test_fields_are_parsed_by_their_type(hit):
    found = hit(
        fields=["*", {"field": "at", "format": "yyyy/MM/dd"}, {"field": "e*", "include_unmapped": True}]
    )
    assert found["fields"] == {
        "n": [3, 1],
        "title": ["Dune Messiah"],
        "all": ["Dune Messiah"],
        "name": ["Dune Messiah"],
        "rating": [4.3],
        "at": ["1970/01/02"],
        "place": [{"type": "Point", "coordinates": [2, 1.5]}],
        "shop": ["north"],
        "v": [1, 2],
        "extra.note": ["unmapped"],
        "parts": [{"id": ["a"]}, {"id": ["b"], "box.bolts": [{"size": ["s"]}, {"size": ["m"]}]}],
    }
    assert found["_ignored"] == ["n", "title.raw"]
    assert found["ignored_field_values"] == {"n": ["many"], "title.raw": ["Dune Messiah"]}


def test_doc_values_are_sorted_and_keep_the_precision_of_the_index(hit):
    found = hit(docvalue_fields=[{"field": "n", "format": "0.0"}, "rating"])
    assert found["fields"] == {"n": ["1.0", "3.0"], "rating": [4.300000190734863]}


def test_fields_win_over_doc_values(hit):
    assert hit(docvalue_fields=["n"], fields=["n"])["fields"] == {"n": [3, 1]}


def test_stored_fields_turn_the_source_off(hit):
    found = hit(stored_fields=["t*", "n"], version=True)
    assert (found["fields"], found["_version"], "_source" in found) == ({"title": ["Dune Messiah"]}, 1, False)
    assert hit(stored_fields="_none_").keys() == {"_index", "_score"}


def test_a_nested_hit_says_where_it_stands(hit):
    bolts = {"path": "parts.box.bolts", "query": {"term": {"parts.box.bolts.size": "m"}}, "inner_hits": {}}
    (inner,) = hit(query={"nested": bolts})["inner_hits"]["parts.box.bolts"]["hits"]["hits"]
    assert inner["_nested"] == {"field": "parts", "offset": 1, "_nested": {"field": "box.bolts", "offset": 1}}
    assert inner["_source"] == {"size": "m"}


def test_a_runtime_field_runs_on_the_hits_alone(engine):
    sums = engine.create_index("sums")
    sums.bulk([{"n": 4}, {"n": 0}, {"n": 2}])
    sums.refresh()
    part = {"part": {"type": "long", "script": "emit(8 / doc['n'].value)"}}
    body = {"query": {"range": {"n": {"gt": 0}}}, "sort": "n", "runtime_mappings": part, "fields": ["part"]}
    assert [found["fields"]["part"] for found in sums.search(body)["hits"]["hits"]] == [[4], [2]]


def test_a_lookup_field_reads_another_index(engine, hit):
    shops = engine.create_index("shops", mappings={"properties": {"code": KEYWORD, "town": KEYWORD}})
    shops.bulk([{"code": "north", "town": "Leeds"}])
    shops.refresh()
    lookup = {
        "target_index": "shops",
        "input_field": "shop",
        "target_field": "code",
        "fetch_fields": ["town"],
    }
    found = hit(runtime_mappings={"where": {"type": "lookup"} | lookup}, fields=["where"])
    assert found["fields"] == {"where": [{"town": ["Leeds"]}]}


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"fields": [{"field": "t*", "format": "x"}]}, "error fetching [title] which matched [t*]"),
        ({"fields": ["_seq_no"]}, "Cannot fetch values for internal field [_seq_no]"),
        ({"docvalue_fields": ["title"]}, "Fielddata is disabled on [title]"),
        ({"stored_fields": "_none_", "_source": True}, "cannot be disabled if [_source] is requested"),
    ],
)
def test_refusals(hit, body, reason):
    with pytest.raises(EsplanError) as caught:
        hit(**body)
    assert reason in str(caught.value.body())
