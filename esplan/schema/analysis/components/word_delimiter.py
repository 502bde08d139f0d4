"""Splitting words at punctuation, changes of case and digits, and joining the parts again."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from esplan.runtime.errors import EsplanError
from esplan.schema.analysis.characters import split_rule
from esplan.schema.analysis.options import Options, token_filter
from esplan.schema.analysis.scanner import by_character
from esplan.schema.analysis.tokens import Filter, Step, Stream, Token

LOWER, UPPER, DIGIT, DELIMITER = 1, 2, 4, 8
ALPHA = LOWER | UPPER
_NAMES = {
    "LOWER": LOWER,
    "UPPER": UPPER,
    "ALPHA": ALPHA,
    "DIGIT": DIGIT,
    "ALPHANUM": ALPHA | DIGIT,
    "SUBWORD_DELIM": DELIMITER,
}


def _kind(char: str) -> int:
    if char > "\uffff":
        return ALPHA | DIGIT
    if char <= "\xff":
        return LOWER * char.islower() | UPPER * char.isupper() | DIGIT * char.isdecimal() or DELIMITER
    category = unicodedata.category(char)
    return {"Lu": UPPER, "Ll": LOWER}.get(category) or {"L": ALPHA, "M": ALPHA, "N": DIGIT}.get(
        category[0], DELIMITER
    )


@dataclass(slots=True)
class _Part:
    """Characters `start` to `end` of a term, from position `first` to `last` inside it."""

    text: str
    start: int
    end: int
    kind: int = 0
    first: int = 0
    last: int = 1


class WordDelimiter:
    def __init__(self, options: Options, *, graph: bool) -> None:
        flag = options.flag
        self.graph = graph
        self.generated = ALPHA * flag("generate_word_parts", True) | DIGIT * flag(
            "generate_number_parts", True
        )
        self.catenated = ALPHA * flag("catenate_words") | DIGIT * flag("catenate_numbers")
        self.catenate_all, self.preserve = flag("catenate_all"), flag("preserve_original")
        self.split_case = flag("split_on_case_change", True)
        self.split_digits = flag("split_on_numerics", True)
        self.stem_possessive = flag("stem_english_possessive", True)
        self.adjust_offsets, self.ignore_keywords = flag("adjust_offsets", True), flag("ignore_keywords")
        self.protected = set(options.lines("protected_words") or ())
        self.kinds = by_character(_kind)
        for char, name in map(split_rule, options.lines("type_table") or ()):
            if len(char) != 1 or name not in _NAMES:
                raise EsplanError(
                    f"Invalid Mapping Rule : [{char} => {name}]. It needs one character and a type."
                )
            self.kinds[ord(char)] = _NAMES[name]

    def __call__(self, stream: Stream) -> Stream:
        return stream.renumbered(self._steps(stream))

    def _steps(self, stream: Stream) -> Iterator[Step]:
        owed = latest = 0
        for increment, token in stream.steps():
            owed += increment
            exempt = token.term in self.protected or (self.ignore_keywords and token.keyword)
            words = [] if exempt else self._words(token.term)
            if exempt or (words[0].text == token.term if words else self.preserve):
                yield owed, token
                owed = 0
                continue
            if not words and not self.graph and increment == 1 and token.position:
                owed -= 1
            previous = 0
            for part in self._parts(token.term, words) if words else ():
                piece = self._token(token, part, latest)
                yield owed + part.first - previous, piece
                owed, previous, latest = 0, part.first, piece.start

    def _token(self, whole: Token, part: _Part, earliest: int) -> Token:
        start, end = whole.start, whole.end
        if self.adjust_offsets and end - start == len(whole.term):
            start, end = start + part.start, start + part.end
        if self.graph:
            start, end = max(start, earliest), max(end, earliest)
        span = part.last - part.first if self.graph else 1
        return Token(part.text, 0, start, end, whole.type, span, whole.keyword and self.graph)

    def _words(self, term: str) -> list[_Part]:
        kinds = [*term.translate(self.kinds).encode(), DELIMITER]
        words, start = [], 0
        while start < len(term):
            end = start + 1
            if kinds[start] != DELIMITER:
                while not self._breaks(kinds[end - 1], kinds[end]):
                    end += 1
                words.append(
                    _Part(term[start:end], start, end, ALPHA if kinds[start] <= ALPHA else kinds[start])
                )
                possessive = term[end : end + 2] in ("'s", "'S") and kinds[end + 2] == DELIMITER
                end += 2 * bool(self.stem_possessive and possessive and kinds[end - 1] & ALPHA)
            start = end
        return words

    def _breaks(self, before: int, after: int) -> bool:
        if before & after or after == DELIMITER:
            return after == DELIMITER
        if before & ALPHA and after & ALPHA:
            return self.split_case and not before & UPPER
        return self.split_digits

    def _parts(self, term: str, words: list[_Part]) -> list[_Part]:
        parts = self._graph(words) if len(words) > 1 else words
        parts.sort(key=lambda part: (part.start, -part.end if self.graph else part.end))
        if self.preserve:
            parts.insert(0, _Part(term, 0, len(term), last=max((part.last for part in parts), default=1)))
        return parts

    def _graph(self, words: list[_Part]) -> list[_Part]:
        """Generated words take a position each, and a joined run spans those of its words."""
        parts, position, joined_count = [], 0, 0
        for run in _runs(words):
            first = position
            for word in run:
                if word.kind & self.generated:
                    parts.append(_Part(word.text, word.start, word.end, word.kind, position, position + 1))
                    position += 1
            if run[0].kind & self.catenated:
                if not self.graph and position == first:
                    first = max(first - 1, 0)  # The older filter gives such a run no position of its own.
                position, joined_count = max(position, first + 1), len(run)
                if len(run) > 1 or not run[0].kind & self.generated:
                    parts.append(_joined(run, first, position))
        if self.catenate_all and len(words) > joined_count:
            parts.append(_joined(words, 0, max(position, 1)))
        return parts


def _runs(words: list[_Part]) -> list[list[_Part]]:
    runs: list[list[_Part]] = []
    for word in words:
        if runs and runs[-1][0].kind & word.kind:
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs


def _joined(words: list[_Part], first: int, last: int) -> _Part:
    return _Part("".join(word.text for word in words), words[0].start, words[-1].end, 0, first, last)


@token_filter("word_delimiter_graph")
def word_delimiter_graph(options: Options) -> Filter:
    return Filter(WordDelimiter(options, graph=True))


@token_filter("word_delimiter")
def word_delimiter(options: Options) -> Filter:
    return Filter(WordDelimiter(options, graph=False))
