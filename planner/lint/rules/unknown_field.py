"""A field that is not in the mapping.

Elasticsearch treats it as empty: a query on it matches nothing, and an aggregation has no buckets.

    {"query": {"match": {"titel": "routing"}}}

    {"query": {"match": {"title": "routing"}}}
"""

from collections.abc import Iterator

from esplan.grammar.base import Model
from esplan.grammar.faults import did_you_mean
from esplan.grammar.queries.fulltext import QueryStringQuery
from esplan.grammar.query_string import Text
from esplan.planner.lint.query_text import clauses_of
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site
from esplan.planner.lint.values import keyword_of
from esplan.runtime.errors import JsonPath
from esplan.schema.mapping import Mapping

rule = Rule(__name__, "wrong", needs_mapping=True)

_SAYS_IT_MAY_BE_UNMAPPED = ("ignore_unmapped", "unmapped_type", "include_unmapped")


@rule.on(Model)
def named_field(model: Model, site: Site) -> Iterator[Finding]:
    if not any(map(site.option, _SAYS_IT_MAY_BE_UNMAPPED)):
        for name, at in site.named_fields():
            yield from _check(name, site.mapping, at)


@rule.on(QueryStringQuery)
def field_in_text(model: QueryStringQuery, site: Site) -> Iterator[Finding]:
    if model.default_field:
        yield from _check(model.default_field, site.mapping, site.place("default_field"))
    for value, offset, _, name, *_ in clauses_of(model):
        if name := value.text if name == "_exists_" and isinstance(value, Text) else name:
            yield from _check(name, site.mapping, site.place("query"), offset)


def _check(name: str, mapping: Mapping, at: JsonPath, offset: int | None = None) -> Iterator[Finding]:
    known = mapping.matching(name) if "*" in name else mapping.field(name) or name in mapping.objects
    if not known and not name.startswith("_") and name != "*":
        fact = "matches no field of the mapping" if "*" in name else "is not in the mapping"
        yield Finding(f"`{name}` {fact}", suggest_field(name, mapping) or "add it to the mapping", at, offset)


def suggest_field(name: str, mapping: Mapping) -> str | None:
    base = name.removesuffix(".keyword")
    if base != name and (field := mapping.field(base)):
        if field.kind != "text":
            return f"`{base}` is of type {field.type} itself: did you mean `{base}`?"
        keyword = keyword_of(field, mapping)
        if keyword:
            return f"did you mean `{keyword}`?"
        return f"add a keyword sub-field to `{base}`, and reindex"
    inside = [known for known in mapping.fields if known.endswith(f".{name}")]
    return did_you_mean(inside[0] if inside else name, mapping.fields)
