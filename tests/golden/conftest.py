import json

import pytest

from tests.golden.books import CASES, load


@pytest.fixture(scope="session")
def esplan_seed(esplan_factory):
    rerankers = {"shortest": lambda query, texts: [1 / len(text) for text in texts]}
    engine = esplan_factory(now="2024-03-15T12:00Z", rerankers=rerankers)
    lines = (CASES / "documents.ndjson").read_text(encoding="utf-8").splitlines()
    engine.create_index("books", **load("index")).bulk(map(json.loads, lines))
    return engine


@pytest.fixture
def books(esplan_engine):
    return esplan_engine.index("books")
