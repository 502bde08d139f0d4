"""Sentence and word boundaries, where Java's BreakIterator puts them.

The text is first turned into one letter for each character's class, so that the rules stay short.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from itertools import accumulate

from esplan.schema.analysis.scanner import classifier

_SENTENCE_CHARS = {
    **dict.fromkeys("\t\r\f\n\u2028", " "),
    **dict.fromkeys("\"'", "q"),
    **dict.fromkeys("!?。！？", "!"),
    **dict.fromkeys(".．", "."),
    **dict.fromkeys("।॥", "d"),
    ",": ",",
    "\u2029": "p",
}
_SENTENCE_CATEGORIES = {
    "Ll": "a", "L": "A", "N": "0", "Zs": " ", "Ps": "o", "Pi": "o", "Pe": "c", "Pf": "c",
    "Mn": "m", "Me": "m", "Cf": "m",
}  # fmt: skip
_SENTENCE_END = re.compile(
    r"""p | d[ m]* | ![!.cqm]*[ m]*p?
    | \.[.cqm]{0,30}+ (?:                          # A full stop ends a sentence
        [ ][ m]*+(?=A)                            # before a capital,
        | (?<=q)(?=[aA]) | [ ]{2,}+(?=a)          # before any letter, after a quote or two spaces,
        | [ m]*+(?=[oqx][oqxm]{0,30}[aA])         # and before opening marks or symbols and a letter.
    )""",
    re.VERBOSE,
)

_WORD_CHARS = {
    **dict.fromkeys("\"'", "q"),
    **dict.fromkeys("\u00ad\u2027", "-"),
    **dict.fromkeys(",\u066b", ","),
    **dict.fromkeys("%&¢\u066a‰‱", "%"),
    **dict.fromkeys("\n\f\u2028\u2029", "n"),
    **dict.fromkeys("\u3099\u309a\u309b\u309c・ー", "v"),
    **dict.fromkeys("।॥", "d"),
    **dict.fromkeys("ヽヾ" + "".join(map(chr, range(0x30A1, 0x30FB))), "k"),
    **dict.fromkeys("ゝゞ" + "".join(map(chr, range(0x3041, 0x3095))), "h"),
    ".": ".",
    "#": "$",
    "\t": " ",
    "\r": "r",
    "々": "i",
}
_WORD_CATEGORIES = {
    "L": "a", "Mc": "a", "N": "0", "Pd": "-", "Pc": "-", "Sc": "$", "Zs": " ",
    "Mn": "m", "Me": "m", "Cf": "m",
}  # fmt: skip
_LETTERS, _NUMBER = r"a[am]*+(?:[-q.]a[am]*+)*+d?", r"0[0m]*+(?:[q,.]0[0m]*+)*+"
_WORD = re.compile(
    rf"(?:[$.](?=0))?(?:{_LETTERS}|{_NUMBER})++(?:(?<=0)%)?| [ m]*+r?n?|rn|v*+k[kv]*+|[hv]++|i++|.m*+"
)
# What `_WORD` would find in the commonest places, whatever stands before them.
_PLAIN_LETTERS = re.compile("[A-Za-z]+")
_PLAIN_ENDING = re.compile(
    r"[A-Za-z]++(?=[][(){} \n;:,]|\.[ \n])| ++(?=[!-~])|[]}),;:.](?=[ \n])|[{(\[\n](?=[ -~])"
)
_FRESH_START = re.compile(r" (?=[^\W_])")


def _class_of(char: str, chars: dict[str, str], categories: dict[str, str]) -> str:
    category = unicodedata.category(char)
    return chars.get(char) or categories.get(category) or categories.get(category[0], "x")


def _word_class(char: str) -> str:
    is_kanji = "\u4e00" <= char <= "\u9fa5" or "\uf900" <= char <= "\ufa2d"
    return "i" if is_kanji else _class_of(char, _WORD_CHARS, _WORD_CATEGORIES)


_sentence_classes = classifier(lambda char: _class_of(char, _SENTENCE_CHARS, _SENTENCE_CATEGORIES))
_word_classes = classifier(_word_class)


class Boundaries:
    """Ascending offsets, from 0 to the text's length. A search past either end gives that end."""

    def __init__(self, offsets: list[int]) -> None:
        self.offsets = offsets

    def before(self, offset: int) -> int:
        return self.offsets[max(bisect_left(self.offsets, offset) - 1, 0)]

    def after(self, offset: int) -> int:
        return self.offsets[min(bisect_right(self.offsets, offset), len(self.offsets) - 1)]


def sentences(text: str) -> Boundaries:
    ends = map(re.Match.end, _SENTENCE_END.finditer(_sentence_classes(text)))
    return Boundaries([0, *ends, len(text)])


class Words(Boundaries):
    """Found only around the offsets that are asked about. A letter or digit after a space starts afresh."""

    def __init__(self, text: str) -> None:
        self.text, self.offsets = text, [0]

    def before(self, offset: int) -> int:
        start = self.text.rfind(" ", 0, offset) + 1
        if _PLAIN_LETTERS.fullmatch(self.text, start, offset):
            return start
        self._cover(offset - 1)
        return super().before(offset)

    def after(self, offset: int) -> int:
        if plain := _PLAIN_ENDING.match(self.text, offset):
            return plain.end()
        self._cover(offset)
        return super().after(offset)

    def _cover(self, offset: int) -> None:
        text = self.text
        offset = max(min(offset, len(text) - 1), 0)
        if not self.offsets[0] <= offset < self.offsets[-1]:
            start = text.rfind(" ", 0, offset) + 1
            while start and not text[start].isalnum():
                start = text.rfind(" ", 0, start - 1) + 1
            fresh = _FRESH_START.search(text, offset)
            classes = _word_classes(text[start : fresh.end() if fresh else len(text)])
            self.offsets = list(accumulate(map(len, _WORD.findall(classes)), initial=start))
