import random
import re

import pytest

from esplan.executor.dictionary.fuzzy import within_edits
from esplan.executor.dictionary.intersect import matching_ordinals
from esplan.grammar.regexp import regexp_automaton
from esplan.storage.terms import Terms

LETTERS = "abcé路😀"


def word(rng, longest=6):
    return "".join(rng.choices(LETTERS, [5, 5, 5, 1, 1, 1], k=rng.randint(0, longest)))


def dictionary(words):
    return Terms.of(words)[0]


def edit_distance(a, b, transpositions):
    table = [[i + j for j in range(len(b) + 1)] for i in range(len(a) + 1)]
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            ways = [table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + (a[i - 1] != b[j - 1])]
            if transpositions and i > 1 and j > 1 and a[i - 2 : i] == b[j - 2 : j][::-1]:
                ways.append(table[i - 2][j - 2] + 1)
            table[i][j] = min(ways)
    return table[-1][-1]


@pytest.mark.parametrize(
    "pattern", ["", "ab.*", ".*é", "(a|路)+b?", "[^a]{2,3}", ".*", "c.😀.*", "b[a-c]*", "z", "a{70}b?"]
)
def test_an_automaton_finds_the_terms_that_a_scan_finds(pattern):
    rng = random.Random(pattern)
    words = sorted(
        {word(rng) for _ in range(400)} | {"a" * n + end for n in (69, 70) for end in ("", "b", "c")}
    )
    found = matching_ordinals(regexp_automaton(pattern), dictionary(words))
    assert [words[i] for i in found] == [text for text in words if re.fullmatch(pattern, text)]


@pytest.mark.parametrize("seed", range(60))
def test_the_fuzzy_walk_finds_the_terms_that_a_scan_finds(seed):
    rng = random.Random(seed)
    words = sorted({word(rng) for _ in range(rng.choice([0, 3, 200, 200]))})
    text = word(rng)
    most = rng.choice([0, 1, 2, 2])
    kept = rng.choice([0, 0, 1, 9])
    swaps = rng.random() < 0.7
    prefix = text[:kept]
    distances = [
        (i, edit_distance(other[len(prefix) :], text[len(prefix) :], swaps))
        for i, other in enumerate(words)
        if other.startswith(prefix)
    ]
    found = within_edits(dictionary(words), text, most, kept, swaps)
    assert list(zip(*found, strict=True)) == [(i, edits) for i, edits in distances if edits <= most]
