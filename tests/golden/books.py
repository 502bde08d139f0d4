"""The index that all golden cases search, and the cases themselves."""

import json
from pathlib import Path

import pytest

from esplan.planner.outline.display import plan_sections
from esplan.runtime.pages import as_text
from esplan.testing.golden.notation import Text

CASES = Path(__file__).parent / "cases"


def load(name):
    return json.loads((CASES / f"{name}.json").read_text(encoding="utf-8"))


def each_case(name):
    cases = load(name)
    return pytest.mark.parametrize("case", cases.values(), ids=list(cases))


def sections(plan, *titles):
    """Those that a case is about, which keeps the files short."""
    return Text(as_text(section for section in plan_sections(plan) if section.title.startswith(titles)))


def outcome(books, body):
    """The ranking, and why the first hit has its score."""
    hits = books.search(body | {"explain": True})["hits"]["hits"]
    ranking = [{key: hit[key] for key in ("_id", "_score", "sort") if key in hit} for hit in hits]
    return {"hits": ranking, "explanation": _abridged(hits[0]["_explanation"]) if hits else None}


def _abridged(explanation):
    """Without the figures behind each idf and tf. `test_response` has them."""
    if (text := explanation["description"]).startswith(("idf, computed", "tf, computed")):
        return explanation | {"description": text.split(",")[0], "details": []}
    return explanation | {"details": [_abridged(detail) for detail in explanation["details"]]}
