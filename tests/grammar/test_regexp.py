import itertools
import random
import re

import pytest

from esplan.grammar.automata.wildcards import escape_wildcards, normalize_literals, wildcard_automaton
from esplan.grammar.regexp import parse_flags, regexp_automaton
from esplan.runtime.errors import EsplanError

WORDS = ["".join(letters) for length in range(5) for letters in itertools.product("ab1", repeat=length)]


def random_pattern(rng, depth=3):
    if not depth:
        return rng.choice(["a", "b", ".", "[ab]", "[^a]", r"\d", r"\W", "[1-a]"])
    a, b = random_pattern(rng, depth - 1), random_pattern(rng, rng.randrange(depth))
    return rng.choice([a + b, f"({a}|{b})", f"({a}){rng.choice(['*', '+', '?', '{2}', '{1,}', '{0,2}'])}"])


def accepted(pattern, words=WORDS, **options):
    return set(filter(regexp_automaton(pattern, **options).matches, words))


@pytest.mark.parametrize("seed", range(40))
def test_patterns_and_their_set_operations_agree_with_python(seed):
    rng = random.Random(seed)
    a, b = random_pattern(rng), random_pattern(rng)
    in_a, in_b = ({word for word in WORDS if re.fullmatch(pattern, word)} for pattern in (a, b))
    assert accepted(a) == in_a
    assert accepted(f"{a}&{b}") == in_a & in_b
    assert accepted(f"~({a})") == set(WORDS) - in_a


@pytest.mark.parametrize(
    ("pattern", "flags", "matched", "rejected"),
    [
        ("a@", "ALL", "abc", "b"),
        ("a@", "NONE", "a@", "abc"),
        ("#|b", "EMPTY", "b", "#"),
        ("a~b", "INTERVAL|EMPTY", "a~b", "ac"),
        ('"a.*"', "ALL", "a.*", "ab"),
        ("*a", "ALL", "*a", "a"),
        ("a||b", "ALL", "|b", "b"),
        ("a()b", "ALL", "ab", "a()b"),
        ("[]a]", "ALL", "]", "b"),
        ("^a$", "ALL", "^a$", "a"),
        (".", "ALL", "😀", "😀😀"),
    ],
)
def test_lucenes_own_syntax(pattern, flags, matched, rejected):
    assert accepted(pattern, [matched, rejected], flags=parse_flags(flags)) == {matched}


def test_an_interval_is_padded_only_if_its_ends_have_one_length():
    numbers = {f"{n:0{width}}" for n in range(1200) for width in (1, 3, 4)}
    assert accepted("<7-1034>", numbers) == {text for text in numbers if 7 <= int(text) <= 1034}
    assert accepted("<258-019>", numbers) == {f"{n:03}" for n in range(19, 259)}


def test_only_ascii_letters_outside_ranges_ignore_case():
    assert accepted("aé[x-y]", ["Aéx", "aÉx", "aéX"], case_insensitive=True) == {"Aéx"}


@pytest.mark.parametrize(
    ("pattern", "reason", "offset"),
    [
        ("a[b", "expected ']' at position 3", 3),
        ("(ab", "expected ')' at position 3", 3),
        ("a)", "end-of-string expected at position 1", 1),
        ("a|", "unexpected end-of-string", 2),
        ("a\\", "unexpected end-of-string", 2),
        ("a{x}", "integer expected at position 2", 2),
        ("a{1", "expected '}' at position 3", 3),
        ("a{2,1}", "invalid repetition range(out of order): 2..1", 1),
        ("[b-a]", "invalid range: from (98) cannot be > to (97)", 1),
        ('a"b', "expected '\"' at position 3", 3),
        ("<1-x>", "interval syntax error at position 4", 4),
    ],
)
def test_a_fault_names_its_place(pattern, reason, offset):
    with pytest.raises(EsplanError) as fault:
        regexp_automaton(pattern)
    assert (fault.value.reason, fault.value.offset) == (reason, offset)


@pytest.mark.parametrize("pattern", [".*a.{30}", "a{100000000}", "((){9999}){9999}", "a" + "*" * 990])
def test_a_pattern_that_explodes_is_refused(pattern):
    with pytest.raises(EsplanError) as fault:
        regexp_automaton(pattern, max_states=500)
    assert fault.value.code == "pattern-too-complex"


def test_wildcards_and_their_escapes():
    words = ["a*c", "abc", "ac", "a\\"]
    assert list(filter(wildcard_automaton("a?c").matches, words)) == ["a*c", "abc"]
    assert list(filter(wildcard_automaton("A*C", True).matches, words)) == ["a*c", "abc", "ac"]
    assert list(filter(wildcard_automaton(escape_wildcards("a*c")).matches, words)) == ["a*c"]
    assert wildcard_automaton("a\\").matches("a\\")
    assert normalize_literals(r"A*\B?C", str.lower) == r"a*\B?c"
