import pytest

from tests.executor.aggregations.shop import Shop

DAY = 86_400_000


@pytest.fixture(scope="module")
def shop():
    """Five days, of which the third is empty."""
    docs = [{"at": day * DAY, "n": n, "k": "ab"[day % 2]} for day, n in ((0, 1), (1, 4), (3, 2), (4, 9))]
    return Shop({"at": "date", "n": "long", "k": "keyword"}, docs, shards=2)


def days(**pipelines):
    subs = {"n": {"avg": {"field": "n"}}, **pipelines}
    return {"date_histogram": {"field": "at", "fixed_interval": "1d", "format": "dd"}, "aggs": subs}


def series(shop, **pipelines):
    buckets = shop.all({"days": days(**pipelines)})["days"]["buckets"]
    return [bucket["p"]["value"] if "p" in bucket else "-" for bucket in buckets]


@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        ("derivative", {}, ["-", 3, None, None, 7]),
        ("derivative", {"gap_policy": "insert_zeros"}, ["-", 3, -4, 2, 7]),
        ("cumulative_sum", {}, [1, 5, 5, 7, 16]),
        ("serial_diff", {"lag": 2}, ["-", "-", "-", -2, "-"]),
        ("moving_fn", {"window": 2, "script": "MovingFunctions.max(values)"}, [None, 1, "-", 4, 4]),
        ("moving_fn", {"window": 2, "shift": 1, "script": "MovingFunctions.sum(values)"}, [1, 5, "-", 6, 11]),
        ("normalize", {"method": "rescale_0_1"}, [0, 0.375, None, 0.125, 1]),
        ("bucket_script", {"script": "params._value * 2"}, [2, 8, "-", 4, 18]),
    ],
)
def test_along_a_series(shop, kind, options, expected):
    assert series(shop, p={kind: {"buckets_path": "n", **options}}) == expected


def test_a_pipeline_runs_after_the_one_that_it_reads(shop):
    assert series(
        shop, p={"derivative": {"buckets_path": "q"}}, q={"cumulative_sum": {"buckets_path": "_count"}}
    ) == ["-", 1, None, None, 1]


@pytest.mark.parametrize(
    ("pipeline", "kept"),
    [
        ({"bucket_selector": {"buckets_path": {"n": "n"}, "script": "params.n > 2"}}, ["02", "05"]),
        ({"bucket_sort": {"sort": [{"n": "desc"}], "from": 1}}, ["02", "04", "01"]),
        ({"bucket_sort": {"sort": [{"_key": "desc"}], "size": 2}}, ["05", "04"]),
    ],
)
def test_choosing_buckets(shop, pipeline, kept):
    assert [
        bucket["key_as_string"] for bucket in shop.all({"days": days(p=pipeline)})["days"]["buckets"]
    ] == kept


@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        ("avg_bucket", {"format": "0.00"}, {"value": 4, "value_as_string": "4.00"}),
        ("min_bucket", {"gap_policy": "insert_zeros"}, {"value": 0, "keys": ["03"]}),
        ("stats_bucket", {}, {"count": 4, "min": 1, "max": 9, "avg": 4, "sum": 16}),
        ("percentiles_bucket", {"percents": [50]}, {"values": {"50.0": 4}}),
    ],
)
def test_siblings(shop, kind, options, expected):
    assert shop.all({"days": days(), "p": {kind: {"buckets_path": "days>n", **options}}})["p"] == expected


def test_a_path_may_pick_a_bucket_or_count_them(shop):
    script = {
        "buckets_path": {"a": "k['a']>_count", "all": "k._bucket_count"},
        "script": "params.a + params.all",
    }
    assert series(shop, k={"terms": {"field": "k"}}, p={"bucket_script": script}) == [2, "-", "-", "-", 2]


def test_typed_keys_and_meta_reach_every_level(shop):
    aggs = {"days": days(p={"derivative": {"buckets_path": "n", "unit": "12h"}, "meta": {"by": 1}})}
    second = shop.all(aggs, typed_keys=True)["date_histogram#days"]["buckets"][1]
    assert second["avg#n"] == {"value": 4}
    assert second["derivative#p"] == {"meta": {"by": 1}, "value": 3, "normalized_value": 1.5}


def test_the_key_of_an_empty_bucket_is_a_gap_but_its_count_is_not(shop):
    def scripted(path):
        return series(shop, p={"bucket_script": {"buckets_path": {"v": path}, "script": "params.v"}})

    assert scripted("_key") == [0, DAY, "-", 3 * DAY, 4 * DAY]
    assert scripted("_count") == [1, 1, 0, 1, 1]
