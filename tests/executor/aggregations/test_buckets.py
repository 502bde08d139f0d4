import pytest

from esplan.runtime.errors import EsplanError
from tests.executor.aggregations.shop import Shop, column


def test_terms_bound_what_shards_left_out():
    by_shard = {"a": "xxxyyz", "b": "zzzyx", "c": "xxxx"}
    shop = Shop({"k": "keyword"}, [])
    for name, letters in by_shard.items():
        shop.add_index(name, {"k": "keyword"}, [{"k": letter} for letter in letters])
    assert shop.one("terms", field="k", size=2, shard_size=2, show_term_doc_count_error=True) == {
        "doc_count_error_upper_bound": 3,
        "sum_other_doc_count": 4,
        "buckets": [
            {"key": "x", "doc_count": 8, "doc_count_error_upper_bound": 0},
            {"key": "z", "doc_count": 3, "doc_count_error_upper_bound": 2},
        ],
    }


def test_terms_order_by_a_metric_below_a_filter():
    shop = Shop(
        {"k": "keyword", "n": "long"},
        [{"k": k, "n": n} for k, n in zip("aabbcd", (1, 9, 5, 20, 7, 50), strict=True)],
        shards=2,
    )
    subs = {"small": {"filter": {"range": {"n": {"lt": 10}}}, "aggs": {"n": {"stats": {"field": "n"}}}}}
    buckets = shop.one("terms", subs, field="k", order={"small>n.avg": "desc"})["buckets"]
    assert [bucket["key"] for bucket in buckets] == ["c", "a", "b", "d"]


def test_terms_choose_keys():
    shop = column("k", "keyword", ["ant", "bee", "bee", "bat", "cat"], batch=2)
    assert shop.counts("terms", field="k", include="b.*", exclude=["bat"]) == [("bee", 2)]
    assert shop.counts("terms", field="k", query={"term": {"k": "cat"}}, min_doc_count=0, size=2) == [
        ("cat", 1),
        ("ant", 0),
    ]
    parts = [
        shop.counts("terms", field="k", include={"partition": part, "num_partitions": 3}) for part in range(3)
    ]
    assert sorted(pair for part in parts for pair in part) == sorted(shop.counts("terms", field="k"))
    assert shop.counts("rare_terms", field="k") == [("ant", 1), ("bat", 1), ("cat", 1)]


def test_a_term_is_rare_only_on_all_shards_together():
    shop = column("k", "keyword", ["a", "a", "b", "c"])
    shop.add_index("more", {"k": "keyword"}, [{"k": "a"}, {"k": "b"}])
    assert shop.counts("rare_terms", field="k") == [("c", 1)]


def test_indices_may_map_a_field_differently():
    shop = Shop({}, [{}])
    shop.add_index("whole", {"n": "long"}, [{"n": 1}])
    shop.add_index("wide", {"n": "double"}, [{"n": 1}, {"n": 2.5}])
    found = shop.all({"it": {"terms": {"field": "n"}}}, typed_keys=True)
    assert found["dterms#it"]["buckets"] == [{"key": 1, "doc_count": 2}, {"key": 2.5, "doc_count": 1}]
    shop.add_index("words", {"n": "keyword"}, [{"n": "one"}])
    with pytest.raises(EsplanError) as caught:
        shop.one("terms", field="n")
    assert "two different types" in str(caught.value.body())


def test_multi_terms_and_doc_count():
    shop = Shop(
        {"k": "keyword", "on": "boolean"},
        [{"k": ["a", "b"], "on": True, "_doc_count": 5}, {"k": "b", "on": True}],
    )
    assert shop.counts("multi_terms", terms=[{"field": "k"}, {"field": "on"}]) == [
        ("b|true", 6),
        ("a|true", 5),
    ]


def test_days_follow_the_clock_change():
    shop = column("at", "date", ["2024-03-30T12:00:00Z", "2024-03-31T22:30:00Z"])
    assert shop.counts("date_histogram", field="at", calendar_interval="day", time_zone="Europe/Berlin") == [
        ("2024-03-30T00:00:00.000+01:00", 1),
        ("2024-03-31T00:00:00.000+01:00", 0),
        ("2024-04-01T00:00:00.000+02:00", 1),
    ]


def test_histogram_bounds_order_and_keys():
    shop = column("n", "long", [5, 25, 26, 95])
    bounds = {"extended_bounds": {"min": -10}, "hard_bounds": {"max": 50}}
    assert shop.counts("histogram", field="n", interval=10, **bounds) == [(-10, 0), (0, 1), (10, 0), (20, 2)]
    assert shop.counts("histogram", field="n", interval=40, offset=1, order={"_count": "asc"}) == [
        (41, 0),
        (81, 1),
        (1, 3),
    ]
    assert list(shop.one("histogram", field="n", interval=50, keyed=True)["buckets"]) == ["0.0", "50.0"]


def test_a_range_value_is_in_every_bucket_that_it_touches():
    shop = column("r", "long_range", [{"gte": 5, "lt": 25}, {"gte": 20}])
    assert shop.counts("histogram", field="r", interval=10, hard_bounds={"max": 30}) == [
        (0, 1),
        (10, 1),
        (20, 2),
        (30, 1),
    ]


@pytest.mark.parametrize(
    "body",
    [
        {"histogram": {"field": "at", "interval": 1e-9}},
        {"date_histogram": {"field": "at", "fixed_interval": "1ms", "time_zone": "Asia/Tehran"}},
        {"histogram": {"field": "nowhere", "interval": 1, "extended_bounds": {"min": -1e300, "max": 1e300}}},
    ],
)
def test_too_many_buckets_are_refused_before_they_are_made(body):
    with pytest.raises(EsplanError) as caught:
        column("at", "date", ["1990", "2030"]).all({"it": body})
    assert "too_many_buckets_exception" in str(caught.value.body())


def test_auto_date_histogram_picks_an_interval_for_each_parent():
    docs = [{"k": "near", "at": f"2024-01-01T00:0{n}:00Z"} for n in range(9)] + [
        {"k": "far", "at": str(year)} for year in (2001, 2009)
    ]
    subs = {"auto": {"auto_date_histogram": {"field": "at", "buckets": 3}}}
    near, far = (
        each["auto"]
        for each in Shop({"k": "keyword", "at": "date"}, docs, shards=2).one("terms", subs, field="k")[
            "buckets"
        ]
    )
    assert (near["interval"], [bucket["doc_count"] for bucket in near["buckets"]]) == ("5m", [5, 4])
    assert (far["interval"], [bucket["doc_count"] for bucket in far["buckets"]]) == ("5y", [1, 1])


def test_variable_width_histogram_joins_the_closest():
    buckets = column("n", "long", [1, 2, 3, 50, 52, 99], shards=2).one(
        "variable_width_histogram", field="n", buckets=3
    )["buckets"]
    assert [tuple(bucket.values()) for bucket in buckets] == [(1, 2, 3, 3), (50, 51, 52, 2), (99, 99, 99, 1)]


def test_ranges_of_dates_addresses_floats_and_distances():
    fields = {"at": "date", "ip": "ip", "f": "float", "p": "geo_point"}
    shop = Shop(fields, [{"at": "2024-05-05", "ip": "10.0.0.200", "f": 0.7, "p": "48.85,2.35"}])
    assert shop.counts("date_range", field="at", format="yyyy-MM", ranges=[{"from": "2024-06||-1M"}]) == [
        ("2024-05-*", 1)
    ]
    assert shop.counts("ip_range", field="ip", ranges=[{"mask": "10.0.0.0/25"}, {"from": "10.0.0.128"}]) == [
        ("10.0.0.0/25", 0),
        ("10.0.0.128-*", 1),
    ]
    assert shop.counts("range", field="f", ranges=[{"from": 0.7}, {"to": 0.7}]) == [
        ("*-0.7", 0),
        ("0.7-*", 1),
    ]
    assert shop.counts(
        "geo_distance", field="p", origin="51.5,-0.12", unit="km", ranges=[{"to": 300}, {"from": 300}]
    ) == [("*-300.0", 0), ("300.0-*", 1)]
    assert shop.counts("ip_prefix", field="ip", prefix_length=25, append_prefix_length=True) == [
        ("10.0.0.128/25", 1)
    ]


def test_geo_grids():
    shop = column("p", "geo_point", ["48.85,2.35", "48.86,2.34", "-33.9,151.2"])
    assert shop.counts("geohash_grid", field="p", precision=3) == [("u09", 2), ("r3g", 1)]
    south = {"top_left": "0,100", "bottom_right": "-60,-170"}
    assert shop.counts("geotile_grid", field="p", precision=4, bounds=south) == [("4/14/9", 1)]
    assert shop.counts("geohash_grid", field="p", precision=3, bounds=south) == [("r3g", 1)]


def test_composite_pages_cover_everything_once():
    docs = [{"k": "abc"[n % 3], **({"n": n} if n % 5 else {})} for n in range(40)]
    shop = Shop({"k": "keyword", "n": "long"}, docs, shards=2)
    tens = {"histogram": {"field": "n", "interval": 10, "missing_bucket": True, "missing_order": "last"}}
    sources, seen, after = [{"k": {"terms": {"field": "k", "order": "desc"}}}, {"n": tens}], [], {}
    while (page := shop.one("composite", sources=sources, size=4, **after))["buckets"]:
        seen += [tuple(bucket["key"].values()) for bucket in page["buckets"]]
        after = {"after": page["after_key"]}
    assert seen == [(k, n) for k in "cba" for n in (0, 10, 20, 30, None)]


def test_named_filters_matrix_and_global():
    shop = column("k", "keyword", ["a", ["a", "b"], "c"])
    filters = {key: {"term": {"k": key}} for key in "ba"}
    found = shop.one("filters", filters=filters, other_bucket_key="rest")["buckets"]
    assert found == {"a": {"doc_count": 2}, "b": {"doc_count": 1}, "rest": {"doc_count": 1}}
    assert shop.counts("adjacency_matrix", filters=filters) == [("a", 2), ("a&b", 1), ("b", 1)]
    assert shop.one("global", query={"match_none": {}}) == {"doc_count": 3}


def test_nested_objects_and_back():
    docs = [{"by": [{"k": "a"}, {"k": "a"}, {"k": "b"}]}, {"by": [{"k": "a"}]}, {}]
    shop = Shop({"by": {"type": "nested", "properties": {"k": {"type": "keyword"}}}}, docs)
    found = shop.one(
        "nested", {"k": {"terms": {"field": "by.k"}, "aggs": {"up": {"reverse_nested": {}}}}}, path="by"
    )
    assert found["doc_count"] == 4
    assert [(each["doc_count"], each["up"]["doc_count"]) for each in found["k"]["buckets"]] == [
        (3, 2),
        (1, 1),
    ]


def test_children_and_parents():
    questions = [{"k": k, "tie": "question", "_routing": "r"} for k in "ab"]
    answers = [{"tie": {"name": "answer", "parent": parent}, "_routing": "r"} for parent in "001"]
    shop = Shop(
        {"k": "keyword", "tie": {"type": "join", "relations": {"question": "answer"}}},
        questions + answers,
        batch=2,
    )
    subs = {"down": {"children": {"type": "answer"}, "aggs": {"up": {"parent": {"type": "answer"}}}}}
    found = [bucket["down"] for bucket in shop.one("terms", subs, field="k")["buckets"]]
    assert found == [{"doc_count": 2, "up": {"doc_count": 1}}, {"doc_count": 1, "up": {"doc_count": 1}}]


def test_samplers():
    shop = Shop({"k": "keyword", "n": "long"}, [{"k": "ab"[n < 3], "n": n} for n in range(2000)], batch=900)
    by_n = {"script_score": {"query": {"match_all": {}}, "script": "doc['n'].value"}}
    subs = {"n": {"min": {"field": "n"}}}
    assert shop.one("sampler", subs, by_n, shard_size=10) == {"doc_count": 10, "n": {"value": 1990}}
    assert shop.one("diversified_sampler", subs, by_n, field="k", max_docs_per_value=2) == {
        "doc_count": 4,
        "n": {"value": 1},
    }
    sampled = shop.one("random_sampler", {"all": {"value_count": {"field": "n"}}}, probability=0.25, seed=3)
    assert sampled["all"]["value"] == 4 * sampled["doc_count"] == pytest.approx(2000, rel=0.2)


@pytest.mark.parametrize(
    ("heuristic", "score"),
    [
        ({}, (0.75 - 0.4) * 0.75 / 0.4),
        ({"percentage": {}}, 0.75),
        ({"chi_square": {}}, 10 * (3 * 5 - 1 * 1) ** 2 / (4 * 4 * 6 * 6)),
        ({"script_heuristic": {"script": "params._subset_freq - 2"}}, 1),
    ],
)
@pytest.mark.parametrize(("kind", "field"), [("significant_terms", "k"), ("significant_text", "t")])
def test_significance(kind, field, heuristic, score):
    docs = [
        {"k": word, "t": word.title(), "n": n}
        for n, word in enumerate(["odd", "odd", "odd", "any", "odd", "any", "any", "any", "any", "any"])
    ]
    shop = Shop({"k": "keyword", "t": "text", "n": "long"}, docs, batch=6)
    found = shop.one(kind, query={"range": {"n": {"lt": 4}}}, field=field, **heuristic)
    assert found == {
        "doc_count": 4,
        "bg_count": 10,
        "buckets": [{"key": "odd", "doc_count": 3, "score": pytest.approx(score), "bg_count": 4}],
    }


def test_a_runtime_field_runs_on_the_matches_alone():
    shop = column("n", "long", [1, 2, None, 3])
    body = {
        "runtime_mappings": {"odd": {"type": "long", "script": "emit(doc['n'].value % 2)"}},
        "query": {"exists": {"field": "n"}},
        "aggs": {"it": {"terms": {"field": "odd"}, "aggs": {"all": {"sum": {"field": "odd"}}}}},
    }
    assert [bucket["all"]["value"] for bucket in shop.search(body)["aggregations"]["it"]["buckets"]] == [2, 0]


def nest(entry, depth):
    return {"it": entry | {"aggs": nest(entry, depth - 1)} if depth > 1 else {"top_hits": {}}}


def test_filters_that_multiply_are_refused_before_they_run():
    with pytest.raises(EsplanError) as caught:
        column("n", "long", [1]).all(nest({"filters": {"filters": [{"match_all": {}}] * 10}}, 30))
    assert "too_many_buckets_exception" in str(caught.value.body())


@pytest.mark.parametrize(
    "body", [{"terms": {"field": "n"}}, {"range": {"field": "n", "ranges": [{"from": 0}]}}]
)
def test_the_deepest_tree_runs(body):
    found = column("n", "long", [1, 1]).all(nest(body, 50))
    for _ in range(49):
        (found,) = found["it"]["buckets"]
    assert found["doc_count"] == len(found["it"]["hits"]["hits"]) == 2


@pytest.mark.parametrize(
    ("type", "values", "kept"), [("keyword", ["a", "b"], 2), ("long", [0, 5], 2), ("long", [4, 5], 3)]
)
def test_a_diversified_sample_takes_a_missing_value_for_zero(type, values, kept):
    shop = Shop({"k": type}, [*({"k": value} for value in values), {}, {}])
    assert shop.one("diversified_sampler", field="k")["doc_count"] == kept
