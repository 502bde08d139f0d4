"""What a document with several values, or with nested ones, sorts as."""

import pytest

from tests.executor.small_index import searchable

NANOS = 1_728_787_740_296_171_140


def sorted_by(search, key, **body):
    return [(hit["_id"], hit["sort"][0]) for hit in search({"sort": [key], **body})["hits"]["hits"]]


@pytest.mark.parametrize("mode", ["avg", "median"])
def test_a_mean_of_floats_is_a_float(mode):
    search = searchable({"x": {"type": "float"}}, [{"x": [-3.1, 13.1]}, {"x": 5}, {"x": [0.1, 0.2]}])
    key = {"x": {"mode": mode}}
    assert sorted_by(search, key) == [("2", 0.15), ("0", 5.0), ("1", 5.0)]
    assert sorted_by(search, key, search_after=[5.0]) == []


@pytest.mark.parametrize(
    ("mode", "values", "expected"),
    [
        ("avg", [NANOS], NANOS),
        ("median", [1, NANOS, NANOS + 9], NANOS),
        ("avg", [1, 2], 2),
        ("median", [-9, -2, -1, 7], -1),
        ("median", [2**62, 2**62 + 2**20], 2**62 + 2**19),
    ],
)
def test_a_mean_of_longs_is_rounded_only_if_it_has_to_be(mode, values, expected):
    search = searchable({"x": {"type": "long"}}, [{"x": values}, {"x": [0, 0]}])
    assert dict(sorted_by(search, {"x": {"mode": mode}}))["0"] == expected


def test_max_children_counts_only_children_with_a_value():
    properties = {"n": {"type": "nested", "properties": {"v": {"type": "long"}}}}
    search = searchable(properties, [{"n": [{"other": 1}, {"v": 4}, {"v": 2}]}])
    assert sorted_by(search, {"n.v": {"nested": {"path": "n", "max_children": 1}}}) == [("0", 4)]


def test_the_simplest_sort_by_distance_is_always_along_the_sphere():
    search = searchable({"at": {"type": "geo_point"}}, [{"at": [8, 48]}])

    def metres(**options):
        return sorted_by(search, {"_geo_distance": {"at": [2, 44], **options}})[0][1]

    assert metres(distance_type="plane") == metres() != metres(distance_type="plane", order="desc")


def test_inner_and_top_hits_sorted_by_score_show_it_only_among_the_sort_values():
    search = searchable({"n": {"type": "nested"}}, [{"n": {"v": 1}}])
    options = {"sort": ["_score", "_doc"]}
    query = {"nested": {"path": "n", "query": {"match_all": {}}, "inner_hits": options}}
    response = search({"query": query, "aggs": {"top": {"top_hits": options}}, **options})
    (outer,) = response["hits"]["hits"]
    assert outer["_score"] == 1
    for part in (outer["inner_hits"]["n"], response["aggregations"]["top"]):
        (hit,) = part["hits"]["hits"]
        assert (part["hits"]["max_score"], hit["_score"], hit["sort"][0]) == (None, None, 1)


def test_a_page_past_the_last_still_has_the_tracked_best_score():
    search = searchable({"x": {"type": "long"}}, [{"x": 1}])
    hits = search({"sort": ["x"], "search_after": [1], "track_scores": True})["hits"]
    assert (hits["hits"], hits["max_score"]) == ([], 1)


def test_a_format_shapes_the_sort_values_of_dates_alone():
    search = searchable({"x": {"type": "long"}, "at": {"type": "date"}}, [{"x": 7, "at": "2024-05-01"}])
    assert sorted_by(search, {"x": {"format": "0.00"}}) == [("0", 7)]
    assert sorted_by(search, {"at": {"format": "yyyy"}}) == [("0", "2024")]


def test_the_group_of_documents_without_a_value_shows_no_field():
    search = searchable({"k": {"type": "keyword"}}, [{"k": "a"}, {}, {}])
    hits = search({"collapse": {"field": "k"}})["hits"]["hits"]
    assert [hit.get("fields") for hit in hits] == [{"k": ["a"]}, None]
