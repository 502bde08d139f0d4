"""A report as one page of HTML, which has no script and loads nothing."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files

from esplan.runtime.pages import Bar, Cell, Piece, Section, Table, holds_figures, printable

_COLOURS = 10  # The classes `c0` and up of page.css.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def web_page(title: str, sections: Sequence[Section]) -> str:
    style, writer = files("esplan.cli").joinpath("page.css").read_text("utf-8"), _Writer()
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{_text(title)}</title>\n<style>\n{style}</style>\n"
        f"<main>\n<h1>{_text(title)}</h1>\n{''.join(map(writer.section, sections))}</main>\n</html>\n"
    )


class _Writer:
    """A label keeps its colour throughout the page."""

    def __init__(self) -> None:
        self._colours: dict[str, int] = {}

    def section(self, section: Section) -> str:
        parts = [
            self._table(part) if isinstance(part, Table) else f"<p>{_text(part)}</p>"
            for part in section.parts
        ]
        return f"<section>\n<h2>{_text(section.title)}</h2>\n{''.join(parts)}\n</section>\n"

    def _table(self, table: Table) -> str:
        columns = table.columns()
        kinds = [_kind(cells) for _, cells in columns]
        head = "".join(
            f'<th class="{kind}">{_text(name)}</th>' for kind, (name, _) in zip(kinds, columns, strict=True)
        )
        rows = [
            "".join(
                f'<td class="{kind}">{self._cell(cell)}</td>' for kind, cell in zip(kinds, row, strict=True)
            )
            for row in zip(*(cells for _, cells in columns), strict=True)
        ]
        lines = "".join(f"<tr>{row}</tr>\n" for row in ([head] if any(table.headers) else []) + rows)
        return f"<table>\n{lines}</table>{self._legend(table)}"

    def _cell(self, cell: Cell) -> str:
        if isinstance(cell, str):
            return _text(cell)
        pieces = "".join(map(self._piece, cell.pieces))
        return f'<div class="bar"><i style="width:{cell.start:.2%}"></i>{pieces}</div>'

    def _piece(self, piece: Piece) -> str:
        colour, style = self._colour(piece.label), f"width:{min(piece.length, 1):.2%}"
        return f'<span class="{colour}" style="{style}" title="{_text(piece.label)}"></span>'

    def _legend(self, table: Table) -> str:
        """Only stacked bars need one."""
        bars = [cell for row in table.rows for cell in row if isinstance(cell, Bar)]
        if all(len(bar.pieces) < 2 for bar in bars):
            return ""
        labels = dict.fromkeys(piece.label for bar in bars for piece in bar.pieces)
        keys = "".join(
            f'<li><span class="{self._colour(label)}"></span>{_text(label)}</li>' for label in labels
        )
        return f'<ul class="legend">{keys}</ul>'

    def _colour(self, label: str) -> str:
        return f"c{self._colours.setdefault(label, len(self._colours)) % _COLOURS}"


def _kind(cells: Sequence[Cell]) -> str:
    if any(isinstance(cell, Bar) for cell in cells):
        return "chart"
    if holds_figures(cells):
        return "figure"
    return "long" if max(len(cell) for cell in cells) > 40 else "short"


def _text(text: str) -> str:
    return escape(printable(text))
