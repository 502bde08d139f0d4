"""An analyzer: character filters, then a tokenizer, then token filters."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.runtime.remembering import Remembered
from esplan.schema.analysis.scanner import Scanner
from esplan.schema.analysis.tokens import LOWERCASE, CharFilter, Filter, Stream, Token, Tokenizer

_REMEMBERED_WORDS = 50_000
_SHORT_TEXT = 1_000
_FEW_TERMS = 8  # Up to this many, searching a text for each is quicker than tokenizing it.


def filter_words(words: Sequence[str], filters: Iterable[Filter]) -> list[Token]:
    """Run filters over bare words. Under local filters, a token's position is its word's index."""
    stream = Stream([Token(word, i, 0, len(word)) for i, word in enumerate(words)], len(words), 0)
    for step in filters:
        stream = step.run(stream)
    return stream.tokens


@dataclass(frozen=True, eq=False)
class Analyzer:
    """`stage_names` names the steps in order. The user put a `custom` one together."""

    name: str
    tokenizer: Tokenizer
    filters: tuple[Filter, ...] = ()
    char_filters: tuple[CharFilter, ...] = ()
    position_increment_gap: int = 100
    offset_gap: int = 1
    stage_names: tuple[str, ...] = ()
    custom: bool = False

    @property
    def search_only(self) -> bool:
        return any(step.search_only for step in self.filters)

    @property
    def disables_graph(self) -> bool:
        """Whether a query should ignore `position_length`, and not take the tokens as paths."""
        return any(step.flattens for step in self.filters)

    def tokens(self, text: str) -> list[Token]:
        return self.stream(text).tokens

    def terms(self, text: str) -> list[str]:
        """The terms of `tokens(text)`, several times sooner."""
        scanner = self.scanner
        if scanner is None or len(text) > _SHORT_TEXT:
            return [token.term for token in self.tokens(text)]
        if self._only_lowercases and text.isascii():
            return scanner.words(text.lower()) if scanner.shortcut else self._filtered(scanner.words(text))
        return self._filtered(scanner.words(text))

    def _filtered(self, words: list[str]) -> list[str]:
        return list(chain.from_iterable(map(self.terms_of_word.__getitem__, words)))

    def normalize(self, text: str) -> str:
        """The whole text as one term, through those steps that only change characters."""
        for char_filter in self.char_filters:
            if char_filter.normalizes:
                text = char_filter.run(text).text
        return filter_words([text], (step for step in self.filters if step.normalizes))[0].term

    def stream(self, text: str, filter_count: int | None = None) -> Stream:
        """The tokens after all the filters, or after the first few."""
        spend(len(text) * PYTHON_STEP // 2)
        end, edits = len(text), []
        for char_filter in self.char_filters:
            edits.append(char_filter.run(text))
            text = edits[-1].text
        tokens = self.tokenizer(text)
        for edit in reversed(edits):
            for token in tokens:
                token.start, token.end = edit.original(token.start), edit.original(token.end)
        stream = Stream(tokens, tokens[-1].position + 1 if tokens else 0, end)
        for step in self.filters[:filter_count]:
            stream = step.run(stream)
        return stream

    def tokens_of_values(self, texts: Iterable[str], gap: int | None = None) -> list[Token]:
        """The tokens of a field's values, with positions and offsets running on from value to value."""
        return self.joined(map(self.stream, texts), gap)

    def tokens_where(self, texts: Sequence[str], gap: int, wanted: Callable[[str], bool]) -> list[Token]:
        """Those of `tokens_of_values` whose terms are wanted, perhaps without their types."""
        if self.scanner is None or len(texts) != 1:
            return [token for token in self.tokens_of_values(texts, gap) if wanted(token.term)]
        text = texts[0]
        if self._only_lowercases and (shortcut := self.scanner.shortcut_for(text)):
            words = enumerate(shortcut.finditer(text.lower()))
            return [Token(word[0], at, *word.span()) for at, word in words if wanted(word[0])]
        terms_of = self.terms_of_word
        return [
            Token(term, at, start, end)
            for at, (start, end) in enumerate(self.scanner.spans(text))
            for term in terms_of[text[start:end]]
            if wanted(term)
        ]

    def places_of(self, texts: Sequence[str], terms: Collection[str]) -> list[tuple[int, int, str]]:
        """The start, end and term of each token that is one of `terms`."""
        text, scanner = texts[0], self.scanner
        plain = len(texts) == 1 and self._only_lowercases and text.isascii()
        if plain and len(terms) <= _FEW_TERMS and scanner and scanner.shortcut and scanner.fits_limit(text):
            return scanner.find(text.lower(), terms)
        return [
            (token.start, token.end, token.term) for token in self.tokens_where(texts, 0, terms.__contains__)
        ]

    def joined(self, streams: Iterable[Stream], gap: int | None = None) -> list[Token]:
        tokens: list[Token] = []
        position = offset = 0
        for stream in streams:
            if position or offset:
                for token in stream.tokens:
                    token.position += position
                    token.start += offset
                    token.end += offset
            tokens += stream.tokens
            position += stream.size + (self.position_increment_gap if gap is None else gap)
            offset += stream.end + self.offset_gap
        return tokens

    @cached_property
    def scanner(self) -> Scanner | None:
        """The tokenizer, if each word that it finds in the raw text can be analysed alone."""
        alone = not self.char_filters and all(step.local for step in self.filters)
        return self.tokenizer if alone and isinstance(self.tokenizer, Scanner) else None

    @cached_property
    def terms_of_word(self) -> dict[str, tuple[str, ...]]:
        """The terms that any word of `scanner` becomes."""
        filters = self.filters
        return Remembered(
            lambda word: tuple([token.term for token in filter_words([word], filters)]), _REMEMBERED_WORDS
        )

    @cached_property
    def _only_lowercases(self) -> bool:
        return self.filters == (LOWERCASE,)
