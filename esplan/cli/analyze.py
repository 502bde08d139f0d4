"""`esplan analyze`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from esplan.cli import options
from esplan.cli.output import show
from esplan.cli.setups import Setup, bad_option, supporting_files
from esplan.cli.sources import STDIN, Source
from esplan.grammar.faults import did_you_mean
from esplan.planner.outline.display import listed
from esplan.runtime.errors import EsplanError
from esplan.runtime.pages import Section, Table
from esplan.schema.analysis.analyzer import Analyzer
from esplan.schema.analysis.request import stages
from esplan.schema.analysis.values import indexing_analyzer
from esplan.schema.mapping import Mapping


def command(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Or - for standard input.")],
    analyzer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Built in, or from the mapping.")
    ] = None,
    field: Annotated[str | None, typer.Option(metavar="NAME", help="Use this field's analyzers.")] = None,
    mapping: options.MappingPath = None,
    index: options.IndexName = None,
) -> None:
    """Show a text's tokens after each stage of an analyzer."""
    with supporting_files():
        mappings = Setup(mapping=mapping).mappings()
        fields = mappings.mapping(index) if mappings else Mapping.parse()
    if field and (analyzer or not mappings):
        raise bad_option("--field", "it needs --mapping, and takes no --analyzer")
    chosen = _of_field(field, fields) if field else {"": _named(analyzer, fields)}
    text = Source.read(STDIN).text if text == "-" else text
    show(section for purpose, each in chosen.items() for section in _sections(each, purpose, text))


def _named(name: str | None, mapping: Mapping) -> Analyzer:
    try:
        return mapping.analysis.analyzer(name or "default")
    except EsplanError as error:
        raise bad_option("--analyzer", error.reason, error.help) from None


def _of_field(name: str, mapping: Mapping) -> dict[str, Analyzer]:
    """By what each is for, where they differ."""
    field = mapping.field(name)
    if field is None:
        raise bad_option("--field", f"the mapping has no `{name}`", did_you_mean(name, mapping.matching("*")))
    if field.kind not in ("text", "keyword"):
        raise bad_option("--field", f"`{name}` is of type {field.type}, which is not analysed")
    indexing, searching = indexing_analyzer(field), field.search_analyzer
    if searching is None or searching.name == indexing.name:
        return {"": indexing}
    return {" for indexing": indexing, " for searching": searching}


def _sections(analyzer: Analyzer, purpose: str, text: str) -> Iterator[Section]:
    steps = stages(analyzer, [text])
    rows = [
        (step.kind, step.name, step.texts[0] if step.texts else listed([token.term for token in step.tokens]))
        for step in steps
    ]
    yield Section(
        f"Stages of the analyzer {analyzer.name}{purpose}", [Table(("stage", "name", "result"), rows)]
    )
    tokens = [
        (
            token.term,
            str(token.position),
            str(token.position_length) * (token.position_length > 1),
            f"{token.start}-{token.end}",
            text[token.start : token.end],
            token.type,
        )
        for token in steps[-1].tokens
    ]
    table = Table(("token", "position", "spans", "characters", "from", "type"), tokens)
    yield Section(f"Tokens{purpose}", [table if tokens else "(none)"])
