import asyncio
import json
from datetime import date, datetime, timedelta, timezone
from urllib.request import urlopen

import pytest
from elasticsearch import Elasticsearch, NotFoundError


@pytest.mark.parametrize("turn", [1, 2])
def test_each_test_has_an_empty_engine(esplan_client, turn):
    assert isinstance(esplan_client, Elasticsearch)
    with pytest.raises(NotFoundError):
        esplan_client.get(index="books", id="1")
    assert esplan_client.index(index="books", id="1", document={"turn": turn})["result"] == "created"


def test_all_clients_reach_one_engine(esplan_client, esplan_async_client, esplan_opensearch, esplan_url):
    esplan_client.index(index="books", document={"title": "fox"}, refresh="wait_for")
    assert asyncio.run(esplan_async_client.count(index="books"))["count"] == 1
    assert esplan_opensearch.count(index="books")["count"] == 1
    with urlopen(f"{esplan_url}/books/_count") as reply:
        assert json.load(reply)["count"] == 1


def test_generated_ids_repeat(esplan_factory):
    ids = {esplan_factory().create_index("books").put({"title": "fox"})["_id"] for _ in range(2)}
    assert len(ids) == 1


@pytest.mark.parametrize(
    "moment",
    [
        "2024-03-15",
        "2024-03-15T00:00Z",
        date(2024, 3, 15),
        datetime(2024, 3, 15, 2, tzinfo=timezone(timedelta(hours=2))),
    ],
    ids=str,
)
def test_the_clock_decides_now(esplan_client, esplan_clock, moment):
    esplan_client.index(index="logs", document={"at": "2024-03-14T23:00:00Z"}, refresh=True)
    recent = {"range": {"at": {"gte": "now-1h"}}}
    esplan_clock.set(moment)
    assert esplan_client.count(index="logs", query=recent)["count"] == 1
    esplan_clock.advance(milliseconds=1)
    assert esplan_client.count(index="logs", query=recent)["count"] == 0


@pytest.mark.esplan(compat=8, now="2001-01-01")
class TestMarkers:
    @pytest.mark.esplan(now="1970-01-02")
    def test_the_nearest_wins(self, esplan_client, esplan_clock):
        assert esplan_client.info()["version"]["number"].startswith("8.")
        assert esplan_clock.millis() == 86_400_000


def test_the_ini_file_sets_defaults(project):
    project.makeini("[pytest]\nesplan_compat = 8\nesplan_now = 1970-01-02")
    project.makepyfile("""
        def test_it(esplan_client, esplan_clock):
            assert esplan_client.info()["version"]["number"].startswith("8.")
            assert esplan_clock.millis() == 86_400_000
    """)
    project.runpytest().assert_outcomes(passed=1)


def test_it_loads_nothing_until_used_and_never_numba(project):
    project.makepyfile("""
        import sys

        def test_unused():
            loaded = {name for name in sys.modules if name.startswith(("esplan", "numpy", "elastic"))}
            assert loaded == {"esplan", "esplan.testing", "esplan.testing.plugin"}

        def test_used(esplan_client):
            lines = [line for n in range(200) for line in ({"index": {}}, {"title": f"book {n}", "n": n})]
            esplan_client.bulk(index="books", operations=lines, refresh=True)
            assert esplan_client.search(index="books", q="title:7")["hits"]["total"]["value"] == 1
            assert "numba" not in sys.modules
    """)
    project.runpytest_subprocess().assert_outcomes(passed=2)


def test_the_engine_is_not_rewritten_though_pytest_marks_an_installed_plugins_package(project):
    project.makeconftest("import pytest; pytest.register_assert_rewrite('esplan.runtime')")
    project.makepyfile("""
        from esplan.runtime import units

        def test_it():
            assert type(units.__loader__).__name__ == "SourceFileLoader"
    """)
    project.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_seed_that_is_no_engine_is_named(project):
    project.makepyfile("""
        import pytest

        @pytest.fixture
        def esplan_seed(esplan_factory):
            return esplan_factory().client()

        def test_it(esplan_client): ...
    """)
    project.runpytest().stdout.fnmatch_lines(
        ["esplan_seed must return an engine from esplan_factory, not <Elas*"]
    )
