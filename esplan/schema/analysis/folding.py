"""Folding Latin letters, digits and punctuation to ASCII, over the characters that Lucene folds."""

import re
import unicodedata

from esplan.schema.analysis.scanner import by_character

# "LATIN SMALL LETTER O WITH STROKE" and the like give the letter away by name.
_NAMED = re.compile(
    r"LATIN (?:(SMALL) |CAPITAL )?(?:LETTER|LIGATURE) (?:SMALL CAPITAL )?"
    r"(?:(?:TURNED|REVERSED|OPEN|DOTLESS|INSULAR|SCRIPT|CLOSED|BARRED|LONG) )*"
    r"([A-Z]|A[AEOUVY]|O[EOU]|TZ|VY|HV|UE)(?: WITH .*| BAR)?"
)
_BY_NAME = re.compile("[\u00c0-\u02af\u1d00-\u1d9a\u1e00-\u1eff\u2c60-\u2c7c\ua728-\ua787]")
_BY_DECOMPOSITION = re.compile(
    "[²³¹\u00c0-\u024f\u1d62-\u1d65\u1e00-\u1eff‼⁇-⁉\u2070-\u2094\u2460-\u24ea\ufb00-\ufb04\ufb06"
    "\uff01-\uff3f\uff41-\uff5b\uff5d\uff5e]"
)
_BY_VALUE = re.compile("[\u24eb-\u24ff\u2776-\u2793]")
_UNFOLDED = "ɹɺɻⱹꞇ"
_IRREGULAR = {
    '"': "«»“”„″‶❝❞❮❯", "%": "⁒", "'": "‘’‚‛′‵‹›❛❜", "(": "❨❪", "((": "⸨", ")": "❩❫", "))": "⸩",
    "*": "⁎", "-": "‐‑‒–—⁻₋", "/": "⁄", ";": "⁏", "<": "❬❰", ">": "❭❱", "A": "Ə", "C": "ʗ", "D": "ÐƉᴆ",
    "Dz": "ǅǲ", "F": "ꟻ", "G": "ǥǧ", "H": "Ⱶ", "HV": "Ƕ", "I": "Ɩᵻꟾ", "L": "Ꝇ", "LL": "Ỻ", "Lj": "ǈ",
    "M": "ꟽꟿ", "N": "Ŋ", "Nj": "ǋ", "Q": "Ɋ", "R": "ʁꝚ", "S": "ꞅ", "SS": "ẞ", "TH": "ÞꝦ", "U": "ᵾ",
    "V": "ỼꝨ", "W": "Ƿ", "Z": "ȜꝢ", "[": "⁅❲", "]": "⁆❳", "^": "‸", "a": "əɚᶕₔⱯ", "c": "ↄꜾ", "d": "ð",
    "db": "ȸ", "dz": "ʣʥ", "f": "ẛ", "h": "ⱶ", "i": "ᵼ", "j": "ⱼ", "l": "ꝇ", "ll": "ỻ", "ls": "ʪ",
    "lz": "ʫ", "n": "ŉŋ", "o": "ᴖᴗ", "p": "ꟼ", "q": "ĸ", "qp": "ȹ", "r": "ꝛ", "s": "Ꞅ", "ss": "ß",
    "tc": "ʨ", "th": "þᵺꝧ", "ts": "ʦ", "w": "ƿ", "z": "ȝꝣ", "{": "❴", "}": "❵", "~": "⁓",
}  # fmt: skip
_OTHERS = {char: plain for plain, chars in _IRREGULAR.items() for char in chars}


def _fold(char: str) -> str:
    if char in _OTHERS or char in _UNFOLDED:
        return _OTHERS.get(char, char)
    if _BY_NAME.match(char) and (named := _NAMED.fullmatch(unicodedata.name(char, ""))):
        return named[2].lower() if named[1] else named[2]
    if _BY_VALUE.match(char):
        return str(int(unicodedata.numeric(char)))
    plain = "".join(c for c in unicodedata.normalize("NFKD", char) if not unicodedata.combining(c))
    return plain if _BY_DECOMPOSITION.match(char) and plain.isascii() else char


_FOLDED = by_character(_fold)


def fold_to_ascii(term: str) -> str:
    return term if term.isascii() else term.translate(_FOLDED)
