from fnmatch import fnmatchcase
from itertools import product

from esplan.runtime.wildcards import matches


def texts(alphabet, longest):
    return ["".join(letters) for length in range(longest + 1) for letters in product(alphabet, repeat=length)]


def test_every_short_pattern_agrees_with_fnmatch():
    for pattern, name in product(texts("ab*", 5), texts("ab", 4)):
        assert matches(pattern, name) == fnmatchcase(name, pattern), (pattern, name)
