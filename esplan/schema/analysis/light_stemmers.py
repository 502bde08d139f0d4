"""Jacques Savoy's light stemmers, which the analyzers of these languages use, as tables of endings.

A rule is `length ending>replacement`, and applies to words of at least that length.
"""

import re
from collections.abc import Callable

Stage = Callable[[str], str]


def _first_of(table: str) -> Stage:
    """Apply the first rule that fits."""
    rules = [
        (int(length), re.compile(f"(?:{ending})\\Z"), replacement)
        for length, ending, replacement in re.findall(r"(\d+) (\S*)>(\S*)", table)
    ]

    def apply(word: str) -> str:
        for length, ending, replacement in rules:
            if len(word) >= length and (found := ending.search(word, max(len(word) - 12, 0))):
                return word[: found.start()] + found.expand(replacement)
        return word

    return apply


def _stages(*stages: Stage | str, length: int = 0) -> Stage:
    """Run each stage in turn, on words of at least this length."""
    steps = [_first_of(stage) if isinstance(stage, str) else stage for stage in stages]

    def apply(word: str) -> str:
        for step in steps if len(word) >= length else ():
            word = step(word)
        return word

    return apply


def _folding(accented: str, plain: str) -> Stage:
    table = str.maketrans(accented, plain)
    return lambda word: word.translate(table)


_VOWELS = _folding("àáâäòóôöèéêëùúûüìíîï", "aaaaooooeeeeuuuuiiii")

_FRENCH_ENDINGS = r"""
    10 issement>ir  9 issant>ir  8 ivement>if  7 ement>e  12 ficatrice>fier  11 ficateur>fier
    10 catrice>quer  9 cateur>quer  9 atrice>er  8 ateur>er  8 trice>ter  7 trice>teur  6 ième>
    8 teuse>ter  7 teur>ter  6 euse>eu  9 ère>er  8 ive>if  5 ([fm])olle>\1ou  10 nnelle>n  10 nnel>n
    5 ète>et  9 esse>e  8 inage>in  13 ualisation>uel  10 isation>  10 isateur>  9 [ai]tion>
    13 esseique>e  12 inageique>in  17 ualisationique>uel  14 isationique>
    14 isateurique>  13 [ai]tionique>  9 ique>
"""

_FRENCH_X = _first_of("0 aux>al  0 x>")
_FRENCH_INFLECTIONS = _stages("0 s>", "0 r>", "0 e>", "0 é>", r"0 ([^\W\d_])\1>\1")


def _minimal_french(word: str) -> str:
    return _FRENCH_X(word) if word.endswith("x") else _FRENCH_INFLECTIONS(word)


LIGHT_STEMMERS: dict[str, Stage] = {
    "light_french": _stages(
        "6 (?<!e)aux>al  6 x>",
        "4 x>",
        "4 s>",
        _FRENCH_ENDINGS,
        _stages(
            _folding("àáâôèéêùûîç", "aaaoeeeuuic"),
            lambda word: re.sub(r"([^\W\d_])\1+", r"\1", word),
            length=5,
        ),
        "5 ie>",
        _stages("0 r>", "0 e>", "0 e>", length=5),
    ),
    "light_german": _stages(
        _folding("äàáâöòóôïìíîüùúû", "aaaaooooiiiiuuuu"),
        "6 ern>  5 e[mnrs]>  4 e>  4 (?<=[bdfghklmnt])s>",
        "6 est>  5 e[rn]>  5 (?<=[bdfghklmnt])st>",
    ),
    "light_italian": _stages(_VOWELS, "0 [ih]?[ei]>  0 i?[ao]>", length=6),
    "light_portuguese": _stages(
        """5 (?<=[rslz])es>  4 ns>m  5 [eé]is>el  5 ais>al  5 óis>ol  5 is>il  4 [õã]es>ão  7 mente>  4 s>""",
        r"8 (inh|iac|eir)a>\1o  7 (os|ic|id|ad|iv|am)a>\1o  7 ona>ão  7 ora>or  7 esa>ês  7 na>no",
        "5 [eao]>",
        _VOWELS,
        _folding("ãõç", "aoc"),
        length=4,
    ),
    "light_spanish": _stages(_VOWELS, "0 [oae]>  0 eses>es  0 ces>z  0 [oae]s>", length=5),
    "minimal_english": _stages(r"4 (?<![ae])ies>y  3 (?<![us])(?<![iaoe]e)s>"),
    "minimal_french": _stages(_minimal_french, length=6),
}
