"""Tokens, and the three kinds of step that make and change them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from esplan.runtime.errors import EsplanError

# For one value. They bound the memory of steps that multiply tokens or lengthen text.
MAX_TOKENS = 2_000_000
MAX_CHARACTERS = 50_000_000


@dataclass(slots=True)
class Token:
    """`start` and `end` index the original Python string. Stemmers leave a `keyword` alone."""

    term: str
    position: int
    start: int
    end: int
    type: str = "word"
    position_length: int = 1
    keyword: bool = False

    def with_term(self, term: str) -> Token:
        return Token(term, self.position, self.start, self.end, self.type, self.position_length, self.keyword)


Step: TypeAlias = tuple[int, Token]  # A token, after how far its position is from the previous one's.


@dataclass(slots=True)
class Stream:
    """One value's tokens. `size` counts its positions, with those of removed tokens; `end` is an offset."""

    tokens: list[Token]
    size: int
    end: int

    def steps(self) -> Iterator[Step]:
        previous = -1
        for token in self.tokens:
            yield token.position - previous, token
            previous = token.position

    @property
    def trailing(self) -> int:
        """The number of empty positions after the last token."""
        return self.size - 1 - (self.tokens[-1].position if self.tokens else -1)

    def holding(self, tokens: Iterable[Token]) -> Stream:
        """Other tokens at the same positions."""
        return Stream(collected(tokens), self.size, self.end)

    def renumbered(self, steps: Iterable[Step]) -> Stream:
        """Other tokens at new positions, which are written into them."""
        trailing, position = self.trailing, -1
        pending = list(_bounded(steps))  # They may still be reading the old positions.
        for increment, token in pending:
            token.position = position = max(position + increment, 0)
        return Stream([token for _, token in pending], position + 1 + trailing, self.end)


def collected(tokens: Iterable[Token]) -> list[Token]:
    return tokens if isinstance(tokens, list) else [token for _, token in _bounded((0, t) for t in tokens)]


def _bounded(steps: Iterable[Step]) -> Iterator[Step]:
    characters = 0
    for count, step in enumerate(steps):
        characters += len(step[1].term)
        if count >= MAX_TOKENS:
            raise EsplanError(f"Analysing one value gives more than [{MAX_TOKENS}] tokens", code="too-large")
        check_growth(characters)
        yield step


def check_growth(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise EsplanError(
            f"Analysing one value makes more than [{MAX_CHARACTERS}] characters", code="too-large"
        )


def _same(offset: int) -> int:
    return offset


@dataclass(frozen=True, slots=True)
class Edited:
    """Text after a character filter, with the way from an offset in it back to one in the filter's input."""

    text: str
    original: Callable[[int], int] = _same


@dataclass(frozen=True, slots=True)
class CharFilter:
    run: Callable[[str], Edited]
    normalizes: bool = True


Tokenizer: TypeAlias = Callable[[str], list[Token]]


def whole_text(text: str) -> list[Token]:
    return [Token(text, 0, 0, len(text))]


@dataclass(frozen=True, slots=True)
class Filter:
    """A token filter. It may change the tokens that it is given.

    It is `local` if what becomes of a token depends on its term alone and stays at its position, so
    that it can run once for each distinct term. One that `normalizes` also runs on wildcard and
    prefix patterns, and may stand in a normalizer.
    """

    run: Callable[[Stream], Stream]
    local: bool = False
    normalizes: bool = False
    flattens: bool = False  # Its tokens overlap in so many ways that queries must not follow them as a graph.
    parses_synonyms: bool = True  # It also runs on the rules of a synonym filter that follows it.
    search_only: bool = False


def rewriting(change: Callable[[str], str], *, normalizes: bool = False, stems: bool = False) -> Filter:
    """A filter that changes each term. If it `stems`, it skips keywords."""

    def run(stream: Stream) -> Stream:
        for token in stream.tokens:
            if not (stems and token.keyword):
                token.term = change(token.term)
        return stream

    return Filter(run, local=True, normalizes=normalizes)


def keeping(wanted: Callable[[str], bool]) -> Filter:
    """A filter that removes terms, and leaves their positions empty."""
    return Filter(lambda stream: stream.holding([t for t in stream.tokens if wanted(t.term)]), local=True)


def expanding(expand: Callable[[Token], Iterable[Token]]) -> Filter:
    """A filter that puts any number of tokens at the position of each."""
    return Filter(lambda stream: stream.holding(new for t in stream.tokens for new in expand(t)), local=True)


def lowercase(text: str) -> str:
    """Java's rule: each code point alone, so there is no final sigma and the length stays."""
    return text.lower() if text.isascii() else text.replace("İ", "i").replace("Σ", "σ").lower()


LOWERCASE = rewriting(lowercase, normalizes=True)
