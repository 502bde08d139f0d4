"""Checks a backend against esplan's own executor, on seeded random documents and requests."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import esplan
from esplan.backends.base import Backend, Refusal, search
from esplan.embedded import IndexHandle
from esplan.runtime.clock import Clock
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.mapping import Mapping
from esplan.testing.random_requests import ARRAYS, FAMILIES, MAPPINGS, NOW, Sampler, document_id

__all__ = ["ARRAYS", "FAMILIES", "Mismatch", "Report", "check_backend"]

SCORE_TOLERANCE = 1e-4
_SUM_TOLERANCE = 1e-9  # Sums depend on the order of their terms.


class Mismatch(NamedTuple):
    request: Json
    difference: str


@dataclass
class Report:
    agreed: int = 0
    refused: Counter[str] = field(default_factory=Counter)
    """By the class of the node, or the name of the part."""
    mismatches: list[Mismatch] = field(default_factory=list)

    def __str__(self) -> str:
        counts = f"{self.agreed} agreed, {self.refused.total()} refused, {len(self.mismatches)} differed"
        shortest = sorted(self.mismatches, key=lambda each: len(str(each.request)))[:5]
        return "\n".join(
            [counts, *(f"{json.dumps(request)}\n  {difference}" for request, difference in shortest)]
        )


def check_backend(
    make: Callable[[Mapping, dict[str, Json]], Backend],
    *,
    families: Collection[str] = FAMILIES,
    requests: int = 200,
    documents: int = 120,
    seed: int = 0,
) -> Report:
    """`make` gets a mapping, and sources by ascending id. Only the fields in `ARRAYS` hold arrays.

    A backend may refuse any request. What it answers must be the executor's answer, except that
    hits whose scores are within the tolerance may change places.
    """
    sampler, report, clock = Sampler(seed, families), Report(), Clock(NOW)
    sources = {document_id(number): sampler.document() for number in range(documents)}
    backend = make(Mapping.parse(MAPPINGS), sources)
    with esplan.memory(clock=clock, deterministic=True) as engine:
        index = engine.create_index(backend.name, mappings=MAPPINGS)
        index.bulk(({"_id": id, **source} for id, source in sources.items()), refresh=True)
        for _ in range(requests):
            request = sampler.request()
            try:
                answer = _outcome(search, backend, request, clock=clock)
            except Refusal as refusal:
                report.refused[
                    refusal.node if isinstance(refusal.node, str) else type(refusal.node).__name__
                ] += 1
                continue
            if difference := _difference(index, request, answer, documents):
                report.mismatches.append(Mismatch(request, difference))
            else:
                report.agreed += 1
    return report


def _outcome(call: Callable[..., Json], *arguments: Any, **options: Any) -> Json:
    try:
        return call(*arguments, **options) | {"took": 0}
    except Refusal:
        raise
    except EsplanError as error:
        return {"error": error.root_cause()["reason"]}


def _difference(index: IndexHandle, request: Json, answer: Json, documents: int) -> str | None:
    expected = _outcome(index.search, request)
    if "error" in answer or "error" in expected:
        ours, theirs = (each.get("error", "no error") for each in (expected, answer))
        return None if ours == theirs else f"expected {ours}, but got {theirs}"
    hits = expected["hits"]["hits"]
    if "sort" not in request and _ids(hits) != _ids(answer["hits"]["hits"]):
        every = index.search(request | {"from": 0, "size": documents})["hits"]["hits"]
        expected["hits"]["hits"] = _with_ties_as_in(answer["hits"]["hits"], hits, every)
    return next(_differences(expected, answer, ()), None)


def _ids(hits: list[Json]) -> list[str]:
    return [hit["_id"] for hit in hits]


def _with_ties_as_in(given: list[Json], expected: list[Json], every: list[Json]) -> list[Json]:
    """The expected hits, where each gives way to the backend's choice if that scores the same."""
    unused, chosen = dict(zip(_ids(every), every, strict=True)), []
    for hit, choice in zip(expected, _ids(given), strict=False):
        other = unused.pop(choice, None)
        chosen.append(other if other and _close(other["_score"], hit["_score"], SCORE_TOLERANCE) else hit)
    return chosen + expected[len(chosen) :]


def _differences(expected: Any, found: Any, at: tuple[str | int, ...]) -> Iterator[str]:
    if at[-1:] == ("_source",):
        expected, found = (
            {key: held for key, held in each.items() if held is not None} for each in (expected, found)
        )
    if isinstance(expected, dict) and isinstance(found, dict) and expected.keys() == found.keys():
        for key in expected:
            yield from _differences(expected[key], found[key], (*at, key))
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for place, pair in enumerate(zip(expected, found, strict=True)):
            yield from _differences(*pair, (*at, place))
    elif not _same(expected, found, at):
        yield f"at {'.'.join(map(str, at))}: expected {str(expected)[:300]}, but got {str(found)[:300]}"


def _same(expected: Any, found: Any, at: tuple[str | int, ...]) -> bool:
    if isinstance(expected, float) and isinstance(found, float) and at[-1] in ("_score", "max_score"):
        return _close(expected, found, SCORE_TOLERANCE)
    if isinstance(expected, float) and isinstance(found, float) and at[-1] in ("value", "sum", "avg"):
        return _close(expected, found, _SUM_TOLERANCE)
    return bool(expected == found) and (type(expected) is type(found) or "_source" in at)


def _close(expected: float, found: float, tolerance: float) -> bool:
    return math.isclose(expected, found, rel_tol=0, abs_tol=tolerance)
