"""The fixtures. pytest imports this module at every start, so each fixture imports what it needs."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from elasticsearch import AsyncElasticsearch, Elasticsearch
    from opensearchpy import OpenSearch
    from syrupy.assertion import SnapshotAssertion

    from esplan.embedded import EmbeddedEngine
    from esplan.runtime.clock import Clock


class _AsInstalled:
    """pytest rewrites the asserts of a plugin's whole package, which takes seconds in a new environment."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        is_engine = name.startswith("esplan.") and not name.startswith("esplan.testing.")
        return PathFinder.find_spec(name, path) if is_engine else None


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    sys.meta_path.insert(0, finder := _AsInstalled())
    early_config.add_cleanup(lambda: sys.meta_path.remove(finder))


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("esplan_compat", "the version of Elasticsearch to stand in for: 8 or 9", default="9")
    parser.addini("esplan_now", "the time at which each engine's clock stands, such as 2025-01-31T12:00Z")
    parser.addini("esplan_golden_dir", "one folder for all golden files, instead of one beside each test")
    parser.addini("esplan_tolerance", "the share by which a score may leave its golden file", default="1e-4")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "esplan(compat, now, rerankers, embedders): options of the test's engine"
    )


@pytest.fixture(scope="session")
def esplan_factory(pytestconfig: pytest.Config) -> Iterator[Callable[..., EmbeddedEngine]]:
    """Makes further engines, which are closed when the session ends. It takes the marker's keywords."""
    from esplan.testing.engines import start_engine

    with ExitStack() as engines:
        yield lambda **options: engines.enter_context(start_engine(pytestconfig, None, **options))


@pytest.fixture(scope="session")
def esplan_seed() -> EmbeddedEngine | None:
    """Override this to return a loaded engine, and each test starts with its own copy."""
    return None


@pytest.fixture
def esplan_engine(
    request: pytest.FixtureRequest, esplan_seed: EmbeddedEngine | None
) -> Iterator[EmbeddedEngine]:
    """The test's own engine, which all its clients reach."""
    from esplan.testing.engines import marked_options, start_engine

    with start_engine(request.config, esplan_seed, **marked_options(request.node)) as engine:
        yield engine


@pytest.fixture
def esplan_clock(esplan_engine: EmbeddedEngine) -> Clock:
    """What `now` means to the test's engine: `set("2025-01-31")`, `advance(days=1)`."""
    return esplan_engine.clock


@pytest.fixture
def esplan_client(esplan_engine: EmbeddedEngine) -> Elasticsearch:
    """An `elasticsearch.Elasticsearch` with no socket under it."""
    return esplan_engine.client()


@pytest.fixture
def esplan_async_client(esplan_engine: EmbeddedEngine) -> AsyncElasticsearch:
    """An `elasticsearch.AsyncElasticsearch` with no socket under it, for any asyncio loop."""
    return esplan_engine.async_client()


@pytest.fixture
def esplan_opensearch(esplan_engine: EmbeddedEngine) -> OpenSearch:
    """An `opensearchpy.OpenSearch` with no socket under it."""
    return esplan_engine.opensearch_client()


@pytest.fixture
def esplan_url(esplan_engine: EmbeddedEngine) -> Iterator[str]:
    """The test's engine on a free loopback port, for any other client or process."""
    with esplan_engine.serve() as url:
        yield url


@pytest.fixture
def golden(request: pytest.FixtureRequest) -> SnapshotAssertion:
    """`assert response == golden` compares with a file, which `pytest --snapshot-update` writes."""
    try:
        snapshot: Any = request.getfixturevalue("snapshot")
    except pytest.FixtureLookupError:
        pytest.fail("the golden fixture needs syrupy: pip install 'esplan[testing]'", pytrace=False)
    from esplan.testing.golden.extension import with_tolerance

    assertion: SnapshotAssertion = snapshot.use_extension(
        with_tolerance(float(request.config.getini("esplan_tolerance")))
    )
    return assertion
