import math

import numpy as np
import pytest

from esplan.executor.aggregations import grid
from esplan.runtime.errors import EsplanError
from tests.executor.aggregations.shop import Shop, column

SPREAD = [1, 51, 101, 151]


@pytest.mark.parametrize("kernels", [True, False])
def test_sums_are_compensated(kernels, monkeypatch):
    monkeypatch.setattr(grid, "outruns_numpy", lambda *_: kernels)
    values = [1e16, *[0.1] * 500, -1e16]
    assert column("n", "double", values).one("sum", field="n")["value"] == pytest.approx(
        math.fsum(values), rel=1e-13
    )


def test_metrics_of_nothing():
    shop = column("n", "long", [None])
    assert shop.one("stats", field="n") == {"count": 0, "min": None, "max": None, "avg": None, "sum": 0.0}
    assert shop.one("extended_stats", field="nowhere")["std_deviation_bounds"]["upper"] is None
    assert shop.one("percentiles", field="n", percents=[50]) == {"values": {"50.0": None}}
    assert shop.one("boxplot", field="n")["min"] == "Infinity"
    assert shop.one("geo_bounds", field="nowhere") == {}
    assert shop.one("string_stats", field="nowhere")["max_length"] is None


def test_extended_stats_across_shards():
    found = column("n", "long", SPREAD, shards=2).one("extended_stats", field="n", sigma=3)
    assert (found["variance"], found["variance_sampling"]) == (
        np.var(SPREAD),
        pytest.approx(np.var(SPREAD, ddof=1)),
    )
    assert found["std_deviation_bounds"]["upper"] == pytest.approx(76 + 3 * np.std(SPREAD))


def test_dates_print_as_well():
    shop = column("at", "date_nanos", ["2024-02-29T10:00:00.123456789Z"])
    assert shop.one("max", field="at") == {
        "value": 1709200800123.0,
        "value_as_string": "2024-02-29T10:00:00.123Z",
    }


def test_percentile_ranks_spread_each_value_to_its_neighbours():
    ranks = column("n", "long", SPREAD).one("percentile_ranks", field="n", values=[0, 1, 50, 99, 151, 152])[
        "values"
    ]
    assert list(ranks.values()) == pytest.approx([0, 12.5, 37, 61.5, 87.5, 100])


def test_hdr_percentiles_are_the_ends_of_slots():
    found = column("n", "long", SPREAD).one(
        "percentiles", field="n", percents=[25, 50, 99], hdr={}, keyed=False
    )
    assert [entry["value"] for entry in found["values"]] == [1, 51 + 2**-5 - 2**-10, 151 + 2**-3 - 2**-10]


def test_boxplot_and_deviation():
    shop = column("n", "long", [1, 2, 4, 10, 100], shards=2)
    assert shop.one("boxplot", field="n") == {
        "min": 1,
        "max": 100,
        "q1": 2,
        "q2": 4,
        "q3": 10,
        "lower": 1,
        "upper": 10,
    }
    assert shop.one("median_absolute_deviation", field="n") == {"value": 3}


def test_weighted_average_takes_one_weight_a_document():
    docs = [{"v": [1, 2], "w": 3}, {"v": 10}, {"v": 5, "w": 2}, {"w": [1, 2]}]
    shop, fields = Shop({"v": "long", "w": "long"}, docs), {"value": {"field": "v"}, "weight": {"field": "w"}}
    assert shop.one("weighted_avg", **fields) == {"value": 19 / 8}
    with pytest.raises(EsplanError) as caught:
        shop.one("weighted_avg", value={"field": "w"}, weight={"field": "w"})
    assert "more than one weight" in caught.value.root_cause()["reason"]


def test_string_stats():
    found = column("s", "keyword", ["aab", "b", None], shards=2).one(
        "string_stats", field="s", show_distribution=True
    )
    assert found == {
        "count": 2,
        "min_length": 1,
        "max_length": 3,
        "avg_length": 2,
        "entropy": 1,
        "distribution": {"a": 0.5, "b": 0.5},
    }


def test_matrix_stats_merge_their_moments():
    table = np.random.default_rng(1).normal(1e6, 3, (60, 2))
    shop = Shop(
        {"a": "double", "b": "double"}, [{"a": a, "b": b} for a, b in table.tolist()] + [{"a": 1}], shards=3
    )
    first, _ = shop.one("matrix_stats", fields=["a", "b"])["fields"]
    centred = table[:, 0] - table[:, 0].mean()
    assert first["count"] == 60
    assert first["covariance"]["b"] == pytest.approx(np.cov(table.T)[0, 1])
    assert first["kurtosis"] == pytest.approx((centred**4).mean() / centred.var() ** 2)


def test_geo_bounds_may_cross_the_date_line():
    shop = column("p", "geo_point", ["10,170", "-20,-175"])
    for wrap, sides in ((True, [170, -175]), (False, [-175, 170])):
        bounds = shop.one("geo_bounds", field="p", wrap_longitude=wrap)["bounds"]
        assert [corner["lon"] for corner in bounds.values()] == pytest.approx(sides)
    assert shop.one("geo_centroid", field="p") == {
        "location": pytest.approx({"lat": -5, "lon": -2.5}),
        "count": 2,
    }


def test_top_hits_and_top_metrics_of_each_bucket():
    shop = Shop(
        {"k": "keyword", "n": "long"}, [{"k": "ab"[n % 2], "n": n} for n in range(12)], shards=2, batch=5
    )
    subs = {
        "hits": {"top_hits": {"sort": {"n": "desc"}, "from": 1, "size": 2}},
        "last": {"top_metrics": {"sort": {"n": "desc"}, "metrics": {"field": "n"}}},
    }
    odd, even = shop.one("terms", subs, field="k", order={"last.n": "desc"})["buckets"]
    assert [hit["_source"]["n"] for hit in odd["hits"]["hits"]["hits"]] == [9, 7]
    assert even["hits"]["hits"]["total"] == {"value": 6, "relation": "eq"}
    assert even["last"] == {"top": [{"sort": [10], "metrics": {"n": 10}}]}


def test_scripts_give_values():
    shop = column("n", "long", [1, [2, 3], None], shards=2)
    assert shop.one("sum", field="n", script="_value * 2") == {"value": 12}
    assert shop.counts("terms", script="doc['n'].size() > 0 ? 'some' : null") == [("some", 2)]
    stages = {
        "init_script": "state.n = 0",
        "map_script": "state.n += params.each",
        "combine_script": "state.n",
        "reduce_script": "int total = 0; for (n in states) { total += n } return total",
    }
    assert shop.one("scripted_metric", params={"each": 5}, **stages) == {"value": 15}
