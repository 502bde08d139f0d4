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
_SOLID = b"x" * 32 + b" " + b"x" * 223  # Translates all but the space to one byte.
_REMEMBERED_SIDES = 20_000
START = 1  # State 0 is the dead one.
CONTINUATION = KINDS - 1  # The later bytes of a character leave the state as it is.


def by_character(entry: Callable[[str], Any]) -> dict[int, Any]:
    """A table for `str.translate` that works out each code point's entry on first sight."""
    return Remembered(lambda point: entry(chr(point)), sys.maxunicode)


def classifier(class_of: Callable[[str], str]) -> Callable[[str], str]:
    """Turns each character into its class. For ASCII that must be ASCII: bytes translate far faster."""
    table, of_bytes = by_character(class_of), "".join(map(class_of, map(chr, range(128)))).encode() * 2
    return lambda text: (
        text.encode().translate(of_bytes).decode() if text.isascii() else text.translate(table)
    )


_only_letters = classifier(lambda char: char if char.isalpha() else " ")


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
        """Whether no piece of an ASCII text between two spaces is longer than a token may be."""
        return len(text) <= self.limit or b"x" * (self.limit + 1) not in text.encode().translate(_SOLID)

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
        found, stands_alone = [], self._stands_alone
        letters, padded = f" {_only_letters(text)} ", f"  {text}  "
        for word in filter(None, words):
            # A word of letters is no token where another letter touches it.
            place, sought = (letters, f" {word} ") if word.isalpha() else (text, word)
            start = place.find(sought)
            while start >= 0:
                end = start + len(word)
                if place is letters:
                    is_token = stands_alone[padded[start : start + 2], padded[end + 2 : end + 4]]
                else:
                    first = text.rfind(" ", 0, start) + 1
                    piece = text[first : padded.find(" ", end + 2) - 2]
                    is_token = (start - first, end - first) in self.spans(piece)
                if is_token:
                    found.append((start, end, word))
                start = place.find(sought, start + 1)
        return sorted(found)

    @cached_property
    def _stands_alone(self) -> dict[tuple[str, str], bool]:
        """Whether letters are a token, by the two characters on either side. No rule looks further."""
        return Remembered(lambda sides: (2, 3) in self.spans("a".join(sides)), _REMEMBERED_SIDES)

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
