import pytest

from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.settings import IndexSettings


def test_flat_and_nested_input_mean_the_same():
    nested = IndexSettings.parse({"index": {"number_of_shards": 2, "mapping": {"coerce": False}}})
    flat = IndexSettings.parse({"number_of_shards": "2", "index.mapping.coerce": "false"})
    assert nested.to_json() == flat.to_json()
    assert flat.to_json()["index"] == {
        "mapping": {"coerce": "false"},
        "number_of_replicas": "1",
        "number_of_shards": "2",
    }
    assert (flat.number_of_shards, flat["mapping.coerce"], flat["refresh_interval"]) == (2, False, 1000)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"number_of_shard": 1}, r"did you mean \[index.number_of_shards\]"),
        ({"number_of_shards": 0}, "must be >= 1"),
        ({"number_of_shards": 3, "number_of_routing_shards": 4}, "must be a factor"),
        ({"refresh_interval": "5"}, "unit is missing"),
        ({"similarity": {"mine": {"type": "BM25", "b": 2}}}, "illegal b value"),
    ],
)
def test_faults(settings, reason):
    with pytest.raises(EsplanError, match=reason):
        IndexSettings.parse(settings)


def test_what_would_change_answers_is_refused_by_name():
    with pytest.raises(Unsupported, match="DFR"):
        IndexSettings.parse({"similarity": {"mine": {"type": "DFR"}}})


def test_updates():
    settings = IndexSettings.parse({"max_result_window": 5, "max_terms_count": 6})
    assert settings.update({"max_*": None})["max_terms_count"] == 65_536
    assert settings.update({"max_result_window": 7}, preserve_existing=True).max_result_window == 5
    analysis = {"analysis": {"analyzer": {"a": {"type": "simple"}}}}
    assert settings.update(analysis, closed=True).analysis == analysis["analysis"]
    with pytest.raises(EsplanError, match="non dynamic settings"):
        settings.update(analysis)
    with pytest.raises(EsplanError, match="not updateable"):
        settings.update({"number_of_shards": 2}, closed=True)
