import pytest

import esplan


@pytest.fixture
def engine():
    with esplan.memory(deterministic=True) as engine:
        yield engine


@pytest.fixture
def url(engine):
    with engine.serve() as url:
        yield url
