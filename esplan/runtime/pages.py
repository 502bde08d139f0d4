"""What a report shows, apart from its medium: sections of lines and tables. Here they become plain text."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import cycle
from typing import NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")

_BAR_WIDTH = 16
_CELL_WIDTH, _LAST_CELL_WIDTH = 72, 110
_FIGURE = re.compile(r"[-+×<]?\d[\d,.e+-]*(%| \S{1,2})?")


class Piece(NamedTuple):
    """Pieces with one label get one colour."""

    label: str
    length: float


class Bar(NamedTuple):
    """Pieces laid end to end from `start`. The whole width is 1."""

    pieces: Sequence[Piece]
    start: float = 0.0


Cell: TypeAlias = str | Bar


class Table(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def columns(self) -> list[tuple[str, Sequence[Cell]]]:
        """Those that hold anything."""
        columns = zip(self.headers, zip(*self.rows, strict=True), strict=False)
        return [(header, cells) for header, cells in columns if any(cells)]


class Section(NamedTuple):
    title: str
    parts: Sequence[str | Table] = ()


def as_text(sections: Iterable[Section], emphasize: Callable[[str], str] = str) -> str:
    blocks = []
    for title, parts in sections:
        lines = [
            line for part in parts for line in ([printable(part)] if isinstance(part, str) else _lines(part))
        ]
        blocks.append("\n".join([emphasize(printable(title)), *(f"  {line}".rstrip() for line in lines)]))
    return "\n\n".join(blocks)


def branches(
    nodes: Sequence[T], children: Callable[[T], Sequence[T]], stem: str | None = None
) -> Iterator[tuple[str, T]]:
    """Every node of some trees, each with the lines that draw its place."""
    for number, node in enumerate(nodes, 1):
        twig, below = ("└ ", "  ") if number == len(nodes) else ("├ ", "│ ")
        yield "" if stem is None else stem + twig, node
        yield from branches(children(node), children, "" if stem is None else stem + below)


def holds_figures(cells: Sequence[Cell]) -> bool:
    return all(isinstance(cell, str) and (not cell or _FIGURE.fullmatch(cell)) for cell in cells)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def printable(text: str) -> str:
    """A user's text must not drive the terminal, nor start a line."""
    text = text.replace("\t", "    ")
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)


def width(text: str) -> int:
    """In a terminal's columns."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)


def _lines(table: Table) -> list[str]:
    columns, padded = table.columns(), []
    for number, (header, cells) in enumerate(columns, 1):
        limit = _LAST_CELL_WIDTH if number == len(columns) else _CELL_WIDTH
        texts = [
            _drawn(cell) if isinstance(cell, Bar) else _clipped(cell, limit) for cell in (header, *cells)
        ]
        widest, right = max(map(width, texts)), holds_figures(cells)
        gaps = [" " * (widest - width(text)) for text in texts]
        padded.append([gap + text if right else text + gap for gap, text in zip(gaps, texts, strict=True)])
    return ["  ".join(row) for row in zip(*padded, strict=True)][not any(table.headers) :]


def _clipped(text: str, limit: int) -> str:
    text = printable(text[: 2 * limit])
    if width(text) <= limit:
        return text
    while width(text) >= limit:
        text = text[:-1]
    return f"{text}…"


def _drawn(bar: Bar) -> str:
    end, text = bar.start, " " * min(round(bar.start * _BAR_WIDTH), _BAR_WIDTH - 1)
    for shade, piece in zip(cycle("█░▓▒"), bar.pieces):
        end += piece.length
        text = text.ljust(round(min(end, 1) * _BAR_WIDTH), shade)
    return text if text.strip() or end == bar.start else f"{text}▏"
