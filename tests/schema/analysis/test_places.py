"""Searching a text for a few terms, against tokenizing all of it."""

import random

import pytest

from esplan.schema.analysis import Analysis


@pytest.mark.parametrize("name", ["standard", "simple"])
def test_places_are_those_of_the_tokens(name):
    analyzer, chance = Analysis({}).analyzer(name), random.Random(3)
    for _ in range(1500):
        text = "".join(chance.choices("aAb1  .,':-\n_é", [9] * 12 + [1, 1], k=chance.randint(0, 24)))
        tokens = analyzer.tokens(text)
        terms = {"a", "1", "a.b", "a b", *(token.term for token in tokens[::3])}
        wanted = [(token.start, token.end, token.term) for token in tokens if token.term in terms]
        assert analyzer.places_of([text], terms) == wanted, text
