import pytest

from esplan.engine.node import Engine
from esplan.engine.options import EngineOptions
from esplan.runtime.clock import Clock
from tests.rest.calls import Rest

NOON_2024_03_15 = 1_710_504_000_000


@pytest.fixture
def rest():
    with Engine(EngineOptions(clock=Clock(NOON_2024_03_15), deterministic=True)) as engine:
        yield Rest(engine)


@pytest.fixture
def books(rest):
    rest.load(
        "books",
        {"title": "quick brown fox", "year": 2001, "genre": "fable"},
        {"title": "lazy dog", "year": 1999, "genre": "fable"},
        {"title": "quick recipes", "year": 2010, "genre": "food"},
    )
    return rest
