"""Edit distance from a fixed word to a text that grows one character at a time."""

from __future__ import annotations

from typing import NamedTuple


class EditRows(NamedTuple):
    """`row[i]` is the distance from `word[:i]` to `text`; `before` is the row for one character less."""

    word: str
    swaps: bool
    text: str
    row: list[int]
    before: list[int]

    @classmethod
    def start(cls, word: str, *, swaps: bool) -> EditRows:
        return cls(word, swaps, "", list(range(len(word) + 1)), [])

    @property
    def distance(self) -> int:
        return self.row[-1]

    def after(self, chars: str) -> EditRows:
        word, swaps, text, row, before = self
        for char in chars:
            new = [row[0] + 1]
            for i, wanted in enumerate(word):
                cost = min(new[i] + 1, row[i + 1] + 1, row[i] + (wanted != char))
                swapped = swaps and i and text[-1:] == wanted and word[i - 1] == char
                new.append(min(cost, before[i - 1] + 1) if swapped else cost)
            text, row, before = text + char, new, row
        return EditRows(word, swaps, text, row, before)
