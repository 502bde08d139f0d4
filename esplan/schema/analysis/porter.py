"""Porter's stemmer with its author's later changes, which the Snowball version lacks."""

import re

_DOUBLE_SUFFIXES = {
    "ational": "ate", "tional": "tion", "enci": "ence", "anci": "ance", "izer": "ize", "bli": "ble",
    "alli": "al", "entli": "ent", "eli": "e", "ousli": "ous", "ization": "ize", "ation": "ate",
    "ator": "ate", "alism": "al", "iveness": "ive", "fulness": "ful", "ousness": "ous", "aliti": "al",
    "iviti": "ive", "biliti": "ble", "logi": "log",
}  # fmt: skip
_DERIVATIONS = {"icate": "ic", "ative": "", "alize": "al", "iciti": "ic", "ical": "ic", "ful": "", "ness": ""}
_ENDINGS = dict.fromkeys(
    "al ance ence er ic able ible ant ement ment ent ion ou ism ate iti ous ive ize".split(),  # noqa: SIM905
    "",
)
# Each step: the longest suffix is replaced, if what stands before it has at least this measure.
_STEPS = [
    (re.compile(f"(?:{'|'.join(table)})\\Z".replace("|ion|", "|(?<=[st])ion|")), table, least)
    for table, least in ((_DOUBLE_SUFFIXES, 1), (_DERIVATIONS, 1), (_ENDINGS, 2))
]


def _shape(word: str) -> str:
    """`v` for each vowel and `c` for each consonant. A `y` after a consonant is a vowel."""
    shape = []
    kind = "v"
    for char in word:
        kind = "v" if char in "aeiou" or (char == "y" and kind == "c") else "c"
        shape.append(kind)
    return "".join(shape)


def _measure(stem: str) -> int:
    return _shape(stem).count("vc")


def _is_short(stem: str) -> bool:
    return _measure(stem) == 1 and _shape(stem).endswith("cvc") and stem[-1] not in "wxy"


def _without_inflection(word: str) -> str:
    if word.endswith(("sses", "ies")):
        word = word[:-2]
    elif word[-1] == "s" and word[-2] != "s":
        word = word[:-1]
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    stem = word[:-2] if word.endswith("ed") else word.removesuffix("ing")
    if stem == word or "v" not in _shape(stem):
        return word
    if stem[-2:] == stem[-1] * 2 and _shape(stem)[-1] == "c":
        return stem if stem[-1] in "lsz" else stem[:-1]
    return stem + "e" if stem.endswith(("at", "bl", "iz")) or _is_short(stem) else stem


def porter_stem(word: str) -> str:
    if len(word) <= 2:
        return word
    word = _without_inflection(word)
    if word.endswith("y") and "v" in _shape(word[:-1]):
        word = word[:-1] + "i"
    for suffixes, table, least in _STEPS:
        found = suffixes.search(word, max(len(word) - 7, 0))
        if found and _measure(word[: found.start()]) >= least:
            word = word[: found.start()] + table[found[0]]
    if word.endswith("e") and _measure(word[:-1]) and not _is_short(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word) > 1 else word
