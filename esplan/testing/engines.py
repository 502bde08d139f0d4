"""Engines for tests: in memory, deterministic, and set up as the ini file and the markers say."""

from datetime import date
from typing import Any

import pytest

from esplan import api
from esplan.embedded import EmbeddedEngine
from esplan.engine.copying import copy_contents
from esplan.runtime.clock import Clock

_INHERITED = ("compat", "rerankers", "embedders")


def start_engine(
    config: pytest.Config, seed: EmbeddedEngine | None, /, now: date | str | None = None, **options: Any
) -> EmbeddedEngine:
    """`now` and `options` come first, then those of the seed, then those of the ini file."""
    if seed is None:
        defaults, clock = {"compat": int(config.getini("esplan_compat"))}, Clock()
        now = now or config.getini("esplan_now")
    elif isinstance(seed, EmbeddedEngine):
        defaults = {name: getattr(seed.node.options, name) for name in _INHERITED}
        clock = Clock(seed.clock.fixed_millis)
    else:
        pytest.fail(f"esplan_seed must return an engine from esplan_factory, not {seed!r}", pytrace=False)
    if now:
        clock.set(now)
    engine = api.memory(**{"clock": clock, "deterministic": True, **defaults, **options})
    if seed:
        copy_contents(seed.node, engine.node)
    return engine


def marked_options(test: pytest.Item) -> dict[str, Any]:
    """The marker nearest to the test wins."""
    markers = reversed([*test.iter_markers("esplan")])
    return {name: value for marker in markers for name, value in marker.kwargs.items()}
