"""Tokenizers that are finite automata over kinds of character. One kernel runs them all."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from esplan.runtime.kernel import kernel
from esplan.runtime.remembering import Remembered
from esplan.schema.analysis.tokens import Token

if TYPE_CHECKING:
    from esplan.runtime.arrays import I32, I64, U8

KINDS = 32  # A character outside the BMP has this added to its kind, since Java counts it twice.
ROW = 2 * KINDS
HOPELESS = 1024  # How far to read on without finding a token; it keeps the time linear under any limit.
START = 1  # State 0 is the dead one.
CONTINUATION = KINDS - 1  # The later bytes of a character leave the state as it is.
_ONLY_LETTERS = "".join(char if char.isalpha() else " " for char in map(chr, range(128)))


def by_character(entry: Callable[[str], Any]) -> dict[int, Any]:
    """A table for `str.translate` that works out each code point's entry on first sight."""
    return Remembered(lambda point: entry(chr(point)), sys.maxunicode)


class Automaton:
    """A deterministic automaton, made from rules that may overlap.

    `kinds` names each kind of character by a letter, and `kind_of` gives a character's. `rules` has
    each state's moves, from "start". `accepts` gives the token type of the final states, strongest first.
    """

    def __init__(
        self,
        kinds: str,
        kind_of: Callable[[str], str],
        rules: Mapping[str, Sequence[tuple[str, str]]],
        accepts: Mapping[str, str],
    ) -> None:
        self.kinds = by_character(lambda char: kinds.index(kind_of(char)) + KINDS * (char > "\uffff"))
        self.types = ["", *accepts.values()]
        states: list[frozenset[str]] = [frozenset(), frozenset(["start"])]
        moves = bytearray()
        for state in states:
            edges = [edge for name in state for edge in rules.get(name, ())]
            targets = [frozenset(to for on, to in edges if kind in on) for kind in kinds]
            states.extend(target for target in dict.fromkeys(targets) if target not in states)
            row = bytes(map(states.index, targets)).ljust(CONTINUATION, b"\0")
            moves += (row + bytes([0 if "start" in state else states.index(state)])) * 2
        self.moves = bytes(moves)
        self.finals = bytes(next((i for i, name in enumerate(accepts, 1) if name in s), 0) for s in states)

    @cached_property
    def kind_of_byte(self) -> bytes:
        return bytes(self.kinds[byte] if byte < 0x80 else CONTINUATION for byte in range(256))


@kernel(inline=True)
def next_token(kinds: U8, at: int, stop: int, moves: U8, finals: U8, limit: int) -> tuple[int, int, int]:
    """The start, end and type of the longest token, of at most `limit` UTF-16 units, that begins first.

    The type is 0 if there is none before `stop`.
    """
    while at < stop:
        state, final, end, ahead, room = START, 0, at, at, limit
        while ahead < stop:
            kind = int(kinds[ahead])
            state = int(moves[state * ROW + kind])
            room -= int(kind != CONTINUATION) + int(kind >= KINDS)
            if state == 0 or (room < 0 and kind != CONTINUATION and ahead > at):
                break
            ahead += 1
            if finals[state]:
                final, end = int(finals[state]), ahead
            elif ahead - end > HOPELESS:
                break
        if final:
            return at, end, final
        at += 1
    return stop, stop, 0


@kernel
def scan_texts(kinds: U8, stops: I64, moves: U8, finals: U8, limit: int, spans: I32, counts: I64) -> int:
    """Write the start and end of every token of texts that stand end to end, and each text's count."""
    at, total = 0, 0
    for text in range(len(stops)):
        before = total
        while True:
            start, at, final = next_token(kinds, at, int(stops[text]), moves, finals, limit)
            if final == 0:
                break
            spans[2 * total], spans[2 * total + 1] = start, at
            total += 1
        counts[text] = total - before
    return total


@dataclass(frozen=True)
class Scanner:
    """A tokenizer. `shortcut` finds the same words much sooner in ASCII text without underscores."""

    build: Callable[[], Automaton]
    limit: int = 255
    shortcut: re.Pattern[str] | None = None

    @cached_property
    def automaton(self) -> Automaton:
        return self.build()

    def __call__(self, text: str) -> list[Token]:
        automaton = self.automaton
        kinds: Any = text.translate(automaton.kinds).encode("latin-1")
        tables: tuple[Any, Any] = automaton.moves, automaton.finals  # Bytes index faster than arrays.
        tokens: list[Token] = []
        end = 0
        while True:
            start, end, final = next_token(kinds, end, len(text), *tables, self.limit)
            if not final:
                return tokens
            tokens.append(Token(text[start:end], len(tokens), start, end, automaton.types[final]))

    def shortcut_for(self, text: str) -> re.Pattern[str] | None:
        return self.shortcut if text.isascii() and "_" not in text and self.fits_limit(text) else None

    def fits_limit(self, text: str) -> bool:
        """Whether no piece between two spaces is longer than a token may be."""
        half = self.limit // 2 or 1  # A longer piece would cover a whole stretch of this length.
        if len(text) <= self.limit or all(
            " " in text[at : at + half] for at in range(0, len(text) - half + 1, half)
        ):
            return True
        return max(map(len, text.split(" "))) <= self.limit

    def words(self, text: str) -> list[str]:
        shortcut = self.shortcut_for(text)
        return shortcut.findall(text) if shortcut else [text[start:end] for start, end in self.spans(text)]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where the tokens stand. The automaton reads only the pieces that defeat the shortcut."""
        spans: list[tuple[int, int]] = []
        if self.shortcut is None:
            return [(token.start, token.end) for token in self(text)]
        done = 0
        for hard in self._hard_pieces.finditer(text):
            spans += map(re.Match.span, self.shortcut.finditer(text, done, hard.start()))
            spans += [(hard.start() + token.start, hard.start() + token.end) for token in self(hard[0])]
            done = hard.end()
        return [*spans, *map(re.Match.span, self.shortcut.finditer(text, done))]

    def find(self, text: str, words: Iterable[str]) -> list[tuple[int, int, str]]:
        """Where each of `words` is a whole token. Requires a shortcut, and ASCII text that fits the limit."""
        found, padded, letters = [], f" {text} ", f" {text.translate(_ONLY_LETTERS)} "
        for word in words:
            # A word of letters is no token where another letter touches it.
            place, sought = (letters, f" {word} ") if word.isalpha() else (text, word)
            start = place.find(sought) if word else -1
            while start >= 0:
                end = start + len(word)
                spaced = padded[start] == padded[end + 1] == " " and place is letters
                if spaced or self._is_token(text, start, end):
                    found.append((start, end, word))
                start = place.find(sought, start + 1)
        return sorted(found)

    def _is_token(self, text: str, start: int, end: int) -> bool:
        first, stop = text.rfind(" ", 0, start) + 1, text.find(" ", end)
        piece = text[first : stop if stop >= 0 else len(text)]
        if self.shortcut and "_" not in piece:
            return (start - first, end - first) in map(re.Match.span, self.shortcut.finditer(piece))
        return (start - first, end - first) in self.spans(piece)

    @cached_property
    def _hard_pieces(self) -> re.Pattern[str]:
        return re.compile(rf"(?<![^ ])[\x00-\x1f!-^`-\x7f]{{0,{self.limit}}}+[^ ]+")


def runs_of(inside: Callable[[str], bool], limit: int = 255, shortcut: str | None = None) -> Scanner:
    """A tokenizer whose tokens are the runs of some characters."""
    rules = {"start": [("w", "word")], "word": [("w", "word")]}
    return Scanner(
        lambda: Automaton(" w", lambda char: "w" if inside(char) else " ", rules, {"word": "word"}),
        limit,
        re.compile(shortcut) if shortcut else None,
    )
