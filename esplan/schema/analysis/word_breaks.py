"""The standard tokenizer: Unicode's word boundaries (UAX #29) and emoji sequences (UTS #51)."""

import re
from functools import cache
from typing import Any

from esplan.schema.analysis.scanner import Automaton, Scanner

# Lucene follows Unicode 12.1. These characters have moved since.
_ONCE_OTHER = r"\xb8\u02e5-\u02eb\u055a\u055f\u058a\ua708-\ua716"
_ONCE_FORMAT = r"\u0600-\u0605\u06dd\u070f\u08e2\U000110bd\U000110cd"
_ONCE_PICTURES = (
    r"\u2388\u2605\u2607-\u2612\u2614-\u2685\u2690-\u2705\u2708-\u2712\u2765-\u2767\U0001f000-\U0001f0ff"
    r"\U0001f12f\U0001f260-\U0001f265\U0001f300-\U0001f53d\U0001f546-\U0001f64f\U0001f680-\U0001f6ff"
    r"\U0001fa00-\U0001fa6f"
)

# A character's kind is the first whose set holds it.
_KINDS = {
    "d": r"0-9",
    "#": r"#*",
    "z": r"\u200d",
    "t": r"\ufe0e",  # shows what stands before it as text
    "p": r"\ufe0f",  # ... or as a picture
    "c": r"\u20e3",  # the keycap
    "m": r"\p{Emoji_Modifier}",
    "y": r"\p{LB=SA}&&\p{WB=Extend}",
    "x": r"\p{WB=Extend}\p{WB=Format}" + _ONCE_FORMAT,
    "o": _ONCE_OTHER,
    "s": r"\p{LB=SA}",
    "g": r"\p{Hangul}&&\p{WB=ALetter}",
    "h": r"\p{WB=Hebrew_Letter}",
    "b": r"\p{WB=ALetter}&&\p{Emoji}",
    "a": r"\p{WB=ALetter}",
    "n": r"\p{WB=Numeric}",
    "k": r"\p{WB=Katakana}",
    "_": r"\p{WB=ExtendNumLet}",
    ":": r"\p{WB=MidLetter}",
    ",": r"\p{WB=MidNum}\ufe10\ufe14",
    ".": r"\p{WB=MidNumLet}",
    "'": r"'",
    '"': r'"',
    "i": r"\p{Han}",
    "j": r"\p{Hiragana}",
    "r": r"\p{WB=Regional_Indicator}",
    "e": r"\p{Extended_Pictographic}" + _ONCE_PICTURES,
    " ": r"\x00-\U0010ffff",
}
_LETTER, _DIGIT, _PICTURE = "aghb", "dn", "eb"
_EMOJI_MARK = "xyzcm"
_MARK = _EMOJI_MARK + "tp"

_ALPHANUMERIC = [(_LETTER, "letter"), ("h", "hebrew"), (_DIGIT, "digit")]
_GO_ON = [*_ALPHANUMERIC, ("_", "underscore")]
_BEGIN = [*_ALPHANUMERIC, ("k", "kana"), ("_", "lead"), (_DIGIT, "number")]

# Marks attach to whatever these states have read.
_WORD_RULES = {
    "lead": _BEGIN,
    "letter": [*_GO_ON, (":.'", "letter+mid")],
    "letter+mid": [(_LETTER, "letter")],
    "digit": [*_GO_ON, (",.'", "digit+mid")],
    "digit+mid": [(_DIGIT, "digit")],
    "hebrew": [("'", "quoted"), ('"', "hebrew+quote")],
    "hebrew+quote": [("h", "quoted")],
    "quoted": _GO_ON,
    "kana": [("k", "kana"), ("_", "underscore")],
    "underscore": [*_GO_ON, ("k", "kana")],
    "number": [(_DIGIT, "number"), ("_", "number+underscore"), (",.'", "number+mid")],
    "number+underscore": [(_DIGIT, "number"), ("_", "number+underscore")],
    "number+mid": [(_DIGIT, "number")],
    "hangul": [("g", "hangul")],
    "katakana": [("k", "katakana")],
    "southeast": [("sy", "southeast")],
    "han": [],
    "hiragana": [],
    "half flag": [("r", "flag")],
    "flag": [],
}
_EMOJI_RULES = {
    "joiner": [("z", "joiner"), (_PICTURE, "emoji")],
    "emoji": [(_EMOJI_MARK, "emoji"), ("p", "presented"), ("z", "joined")],
    "presented": [("z", "joined")],
    "modifier": [(_EMOJI_MARK, "modifier"), ("z", "joined")],
    "joined": [("z", "joiner"), (_PICTURE, "emoji"), ("m", "modifier")],
    "key": [(_EMOJI_MARK, "key"), ("p", "presented key"), ("c", "keycap")],
    "presented key": [("c", "keycap")],
    "keycap": [(_EMOJI_MARK, "keycap")],
}
_RULES = {
    "start": [
        *_BEGIN,
        *_EMOJI_RULES["joined"],
        *[("g", "hangul"), ("k", "katakana"), ("sy", "southeast"), ("i", "han"), ("j", "hiragana")],
        *[("r", "half flag"), ("d#", "key")],
    ],
    **{state: [*moves, (_MARK, state)] for state, moves in _WORD_RULES.items()},
    **_EMOJI_RULES,
}
_TYPES = {
    **dict.fromkeys(["emoji", "presented", "modifier", "keycap", "flag"], "<EMOJI>"),
    **dict.fromkeys(["number", "number+underscore"], "<NUM>"),
    "hangul": "<HANGUL>",
    "katakana": "<KATAKANA>",
    **dict.fromkeys(["letter", "digit", "quoted", "kana", "underscore"], "<ALPHANUM>"),
    "southeast": "<SOUTHEAST_ASIAN>",
    "han": "<IDEOGRAPHIC>",
    "hiragana": "<HIRAGANA>",
}

_ASCII_WORD = re.compile(
    r"\w++(?:[:.,;'](?:(?<=[a-zA-Z][:.'])(?=[a-zA-Z])|(?<=\d[,;.'])(?=\d))\w++)*+", re.ASCII
)


@cache
def _kind_pattern() -> Any:
    import regex

    return regex.compile("|".join(f"([{members}])" for members in _KINDS.values()), regex.VERSION1)


def _kind_of(char: str) -> str:
    group: int = _kind_pattern().match(char).lastindex
    return list(_KINDS)[group - 1]


@cache
def _automaton() -> Automaton:
    return Automaton("".join(_KINDS), _kind_of, _RULES, _TYPES)


def standard_tokenizer(limit: int = 255) -> Scanner:
    return Scanner(_automaton, limit, _ASCII_WORD)
