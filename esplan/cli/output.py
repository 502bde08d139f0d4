"""Showing a report: on the terminal, and as a web page."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import typer

from esplan.runtime.json import Json, dumps
from esplan.runtime.pages import Section, as_text


def show(sections: Iterable[Section], html: Path | None = None, title: str = "") -> None:
    sections = list(sections)
    if html:
        from esplan.cli.web_page import web_page

        html.write_text(web_page(title, sections), encoding="utf-8")
    typer.echo(as_text(sections, partial(typer.style, bold=True)))


def show_json(value: Json) -> None:
    typer.echo(dumps(value, pretty=True))
