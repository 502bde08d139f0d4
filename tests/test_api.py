import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import esplan

MANUAL = Path(__file__).parent.parent / "docs" / "library.md"
MAPPINGS = {
    "properties": {"title": {"type": "text"}, "year": {"type": "integer"}, "v": {"type": "dense_vector"}}
}


@pytest.fixture
def engine():
    with esplan.memory(deterministic=True) as engine:
        yield engine


def test_documents_in_and_hits_out(engine):
    books = engine.create_index("books", mappings=MAPPINGS)
    assert books.bulk(({"_id": n, "title": "路由", "year": n} for n in range(3)), refresh=True) == 3
    books.update("1", {"doc": {"title": "other"}})
    books.delete("2", refresh=True)
    (hit,) = books.search({"query": {"match": {"title": "路由"}}})["hits"]["hits"]
    assert (hit["_id"], hit["_source"]) == ("0", {"title": "路由", "year": 0})
    assert books.explain("0", {"match": {"title": "路由"}})["explanation"]["value"] == hit["_score"]
    assert [hit["_id"] for hit in books.scan({"size": 1})] == ["0", "1"]
    assert str(books.plan({"query": {"match": {"title": "路由"}}}).query) == "title:路 title:由"
    assert engine.request("GET", "/_cat/count?h=count") == "2\n"


def test_vectors_may_be_arrays(engine):
    books = engine.create_index("books", mappings=MAPPINGS)
    books.bulk([{"_id": n, "v": row} for n, row in enumerate(np.eye(3, dtype=np.float32))], refresh=True)
    knn = {"field": "v", "query_vector": np.array([0, 1, 0], np.float32), "k": 1}
    assert [hit["_id"] for hit in books.search({"knn": knn})["hits"]["hits"]] == ["1"]


def test_a_bulk_writes_the_good_documents_and_reports_the_bad(engine):
    books = engine.create_index("books", mappings=MAPPINGS)
    with pytest.raises(esplan.BulkError, match="1 of the documents failed") as raised:
        books.bulk([{"_id": "bad", "year": "soon"}, {"year": 1}], refresh=True)
    assert [item["_id"] for item in raised.value.failures] == ["bad"]
    assert books.count() == 1


def test_refusals_are_raised(engine):
    with pytest.raises(esplan.EsplanError, match=r"no such index \[books\]"):
        engine.index("books")
    books = engine.create_index("books")
    with pytest.raises(esplan.EsplanError, match="unknown query") as raised:
        books.search({"query": {"mtch": {}}})
    assert raised.value.help == "did you mean `match`?"
    engine.close()
    with pytest.raises(esplan.EsplanError, match="the engine is closed"):
        books.search()


def test_threads_may_race_to_create_an_index(engine):
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: engine.request("POST", "/new/_doc?refresh", {"a": 1}), range(8)))
    assert engine.index("new").count() == len({reply["_id"] for reply in replies}) == 8


@pytest.mark.parametrize(("compat", "source"), [(8, {"v": [1.0, 0.0]}), (9, {})])
def test_compat(compat, source):
    with esplan.memory(compat=compat) as engine:
        books = engine.create_index("books", mappings=MAPPINGS)
        books.put({"_id": 1, "v": [1.0, 0.0]})
        assert books.get("1")["_source"] == source
        assert engine.request("GET", "/")["version"]["number"].startswith(f"{compat}.")


def test_validate_and_compile_need_no_engine():
    assert [found.code for found in esplan.validate({"match": {"titel": "a"}}, MAPPINGS)] == ["unknown-field"]
    assert str(esplan.compile({"match": {"title": "Quick fox"}}, MAPPINGS).query) == "title:quick title:fox"


def test_importing_the_package_loads_nothing():
    code = "import sys, esplan; print([name for name in sys.modules if name.startswith('esplan.')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize(
    "example", re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL), ids=count()
)
def test_the_manuals_examples(example):
    exec(example, {})
