"""A batch gives what each of its rows gives alone."""

import random

import numpy as np
import pytest

from esplan.executor.scripts import rows
from esplan.executor.searcher import Searcher
from esplan.grammar.scripts import Script
from esplan.planner.scripts.compiled import Purpose, load_script
from esplan.runtime.errors import EsplanError
from tests.executor.scripts import shop

LEAVES = [
    "doc['views'].value",
    "doc['need'].value",
    "doc['sizes'].size()",
    "_score",
    "doc['added'].value.monthValue",
    "(doc['price'].empty ? 0.5f : doc['price'].value)",
    "doc['color'].value.length()",
    "doc['place'].lat",
    "doc['added'].value.toInstant().toEpochMilli()",
    "3",
    "-7L",
    "0.1f",
    "2.5",
    "2147483647",
    "params.w",
]
FORMS = [
    "({} + {})",
    "({} - {})",
    "({} * {})",
    "({} / {})",
    "({} % {})",
    "-({})",
    "(int)({})",
    "(long)({})",
    "(float)({})",
    "(byte)({})",
    "((long)({}) >>> (int)({}))",
    "((int)({}) ^ (int)({}))",
    "({} > {} ? {} : {})",
    "Math.log({})",
    "Math.round({})",
    "Math.pow({}, {})",
    "Math.max({}, {})",
    "saturation({}, {})",
    "(doc['sold'].value && {} != {} ? 1 : {})",
]
BODIES = [
    "{}",
    "def x = {}; if (x < {}) {{ x += {} }} return x",
    "double s = 0; for (def v : doc['sizes']) {{ s += v * {} }} return s",
    "def s = 1; for (int i = 0; i < doc['need'].value; i++) {{ s *= {} }} return [s, '' + {}]",
    "try {{ return doc['price'].value / {} }} catch (Exception e) {{ return {} }}",
]


def expression(chance, depth):
    if depth == 0 or chance.random() < 0.2:
        return chance.choice(LEAVES)
    return chance.choice(FORMS).format(*(expression(chance, depth - 1) for _ in range(4)))


def outcome(source, chosen, scores):
    index = shop.engine().indices["books"]
    searcher = Searcher(index.shards[0].snapshot(), index.mapping)
    script = load_script(Script(source=source, params={"w": 2}), Purpose.SORT)
    try:
        return list(map(repr, rows.values(script, searcher, searcher.leaves[0], chosen, scores)))
    except EsplanError as error:
        assert error.caused_by.type == "arithmetic_exception"
        return ["fails"]


@pytest.mark.parametrize("seed", range(80))
def test_a_batch_equals_its_rows(seed):
    chance = random.Random(seed)
    source = chance.choice(BODIES).format(*(expression(chance, 3) for _ in range(3)))
    chosen = np.array(chance.sample(range(360), 30))
    scores = np.array([chance.random() for _ in chosen], np.float32)
    alone = [outcome(source, chosen[i : i + 1], scores[i : i + 1])[0] for i in range(len(chosen))]
    assert outcome(source, chosen, scores) == (["fails"] if "fails" in alone else alone), source


def test_rows_that_keep_differing_go_on_alone(monkeypatch):
    monkeypatch.setattr(rows, "MAX_SPLITS", 2)
    monkeypatch.setattr(rows, "BATCH", 7)
    source = "int n = 0; while (n < doc['views'].value) { n++ } return n"
    assert outcome(source, np.arange(50), None) == [str(doc["views"]) for doc in shop.DOCUMENTS[:50]]
