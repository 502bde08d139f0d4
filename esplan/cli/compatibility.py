"""docs/compatibility.md, from the registries. Run this module in a clone's root to print it."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from esplan.grammar import retrievers, suggest
from esplan.grammar.aggregations.base import UNSUPPORTED_AGGREGATIONS, aggregation_models
from esplan.grammar.base import Model, keys_of
from esplan.grammar.queries.base import UNSUPPORTED_QUERIES, query_models
from esplan.grammar.request import SearchRequest
from esplan.rest.router import refused_families, served_paths
from esplan.rest.routes import absent
from esplan.runtime.plugins import import_submodules
from esplan.schema.analysis import options as analysis
from esplan.schema.definitions import UNSUPPORTED_TYPES
from esplan.schema.fields.base import FIELD_TYPES
from esplan.schema.merging import OBJECT_TYPES

_DIFFERENCES = "\n## Differences from Elasticsearch\n"
_INTRODUCTION = """# Compatibility with Elasticsearch 9

What is supported gives Elasticsearch's answer, but for the differences that its row links to. What is refused
gets status 400 and an error that names it; in a search, `esplan validate` calls it "not checked". This page
is generated from the code: `python -m esplan.cli.compatibility > docs/compatibility.md`.

| Part | Supported | Refused | Known differences |
|---|---|---|---|"""


class Row(NamedTuple):
    part: str
    supported: Iterable[str]
    refused: Iterable[str]
    pages: str


def compatibility_page(docs: Path) -> str:
    rows = list(_rows())
    differing = {page.stem for page in docs.glob("*.md") if _DIFFERENCES in page.read_text(encoding="utf-8")}
    lines = [
        f"| {part} | {_names(supported)} | {_names(refused)} | {_links(differing & {*pages.split()})} |"
        for part, supported, refused, pages in rows
    ]
    others = differing - {page for row in rows for page in row.pages.split()}
    return "\n".join([_INTRODUCTION, *lines, f"| Everything else | | | {_links(others)} |", ""])


def _rows() -> Iterator[Row]:
    queries, aggregations = query_models(), aggregation_models()
    yield Row("Search body", keys_of(SearchRequest), SearchRequest.unsupported_keys, "language highlighting")
    yield Row(
        "Queries", queries, [*UNSUPPORTED_QUERIES, *_refused_options(queries)], "queries scripts vectors"
    )
    yield Row(
        "Aggregations",
        aggregations,
        [*UNSUPPORTED_AGGREGATIONS, *_refused_options(aggregations)],
        "aggregations",
    )
    refused = [*retrievers.Retriever.unsupported_keys, *_refused_options(retrievers.KINDS)]
    yield Row("Retrievers", retrievers.KINDS, refused, "vectors")
    suggesters = set(keys_of(suggest.Suggestion)) - {"text", "prefix", "regex"}
    yield Row("Suggesters", suggesters, suggest.Suggestion.unsupported_keys, "highlighting")
    yield Row("Field types", [*FIELD_TYPES, *OBJECT_TYPES, "alias"], UNSUPPORTED_TYPES, "mappings vectors")
    import_submodules("esplan.schema.analysis.components")
    registries: dict[str, analysis.Registry[Any]] = {
        "Analyzers": analysis.analyzer,
        "Character filters": analysis.char_filter,
        "Tokenizers": analysis.tokenizer,
        "Token filters": analysis.token_filter,
    }
    for part, registry in registries.items():
        yield Row(part, registry, registry.unsupported, "analysis")
    yield _rest_row()


def _refused_options(models: Mapping[str, type[Model]]) -> Iterator[str]:
    return (f"{kind}.{key}" for kind, model in models.items() for key in model.unsupported_keys)


def _rest_row() -> Row:
    paths = {path for path, route in served_paths() if path and route.handler.__module__ != absent.__name__}
    begun = {path.partition("/")[0] for path in paths}
    refused = [f"{family} (the rest)" if family in begun else family for family in refused_families()]
    return Row("REST API", paths, refused, "server storage")


def _names(names: Iterable[str]) -> str:
    parts = (name.partition(" ") for name in sorted(set(names)))
    return ", ".join(f"`{name}`{space}{note}" for name, space, note in parts)


def _links(pages: Iterable[str]) -> str:
    return ", ".join(f"[{page}]({page}.md#differences-from-elasticsearch)" for page in sorted(pages))


if __name__ == "__main__":
    print(compatibility_page(Path("docs")), end="")
