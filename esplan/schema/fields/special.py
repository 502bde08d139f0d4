"""Fields that serve one feature each: joins, stored queries and completion."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from esplan.grammar.mappings import CompletionOptions, JoinOptions, KeywordOptions, LookupOptions
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.fields.base import Document, Environment, FieldType, field_type, text_of
from esplan.schema.fields.keywords import KeywordField, StringField
from esplan.schema.numbers import as_text
from esplan.schema.source import leaves_of


@field_type("join")
class JoinField(StringField):
    """Holds the relation's name. `NAME#parent` holds a parent's own id, and on its children the same."""

    kind = "join"
    model = JoinOptions
    column = "terms"
    indexed = doc_values = has_postings = takes_objects = compound = True

    def prepare(self, environment: Environment) -> None:
        self.relations = {
            parent: tuple(leaves_of(children)) for parent, children in self.options.relations.items()
        }
        self.parent_of = {child: parent for parent, children in self.relations.items() for child in children}
        if len(self.parent_of) < sum(map(len, self.relations.values())):
            raise EsplanError(f"A child of the join field [{self.name}] cannot have multiple parents")
        names = [f"{self.name}#{parent}" for parent in self.relations]
        self._id_fields = {
            name: KeywordField(name, KeywordOptions(type="keyword"), environment) for name in names
        }

    def member(self, name: str) -> FieldType | None:
        return self._id_fields.get(name)

    def entries(self, value: Any, document: Document) -> Iterator[tuple[str, Any]]:
        given = value if type(value) is dict else {"name": value}
        if unknown := given.keys() - {"name", "parent"}:
            raise EsplanError(f"unknown field name [{min(unknown)}] in join field [{self.name}]")
        name = text_of(given.get("name"))
        if name not in self.relations and name not in self.parent_of:
            raise EsplanError(f"unknown join name [{name}] for field [{self.name}]")
        yield self.name, name
        if name in self.relations:
            yield f"{self.name}#{name}", document.id
        if name in self.parent_of:
            for what, found in (("parent", given.get("parent")), ("routing", document.routing)):
                if found is None:
                    raise EsplanError(f"[{what}] is missing for join field [{self.name}]")
            yield f"{self.name}#{self.parent_of[name]}", text_of(given["parent"])

    def from_source(self, value: Any) -> Any:
        return value


class SourceOnlyField(FieldType):
    """Its feature reads the source. The column only says which rows have a value."""

    column = "int64"
    indexed = takes_objects = True

    def require_searchable(self) -> None:
        raise self.refusal("term queries")

    def from_source(self, value: Any) -> Any:
        return value


@field_type("percolator")
class PercolatorField(SourceOnlyField):
    kind = "percolator"
    single_valued = True

    def parse(self, value: Any) -> int:
        from esplan.grammar.queries import parse_query

        parse_query(value)
        return 1


class LookupField(FieldType):
    kind = "opaque"
    model = LookupOptions

    @property
    def searchable(self) -> bool:
        return False

    def require_searchable(self) -> None:
        raise self.refusal("match queries")

    def require_column(self) -> None:
        raise EsplanError(f"Fielddata is not supported on field [{self.name}] of type [lookup]")


class Completion(NamedTuple):
    inputs: list[str]
    weight: int
    contexts: Json


@field_type("completion")
class CompletionField(SourceOnlyField):
    kind = "completion"
    model = CompletionOptions

    def prepare(self, environment: Environment) -> None:
        options, analysis = self.options, environment.analysis
        analysis.analyzer(options.analyzer)
        self.search_analyzer = analysis.analyzer(options.search_analyzer or options.analyzer)

    def completion(self, value: Any) -> Completion:
        """One value of a document, in full."""
        given = value if type(value) is dict else {"input": value}
        if unknown := given.keys() - {"input", "weight", "contexts"}:
            raise EsplanError(
                f"unknown field name [{min(unknown)}], must be one of [input, weight, contexts]"
            )
        inputs = list(leaves_of(given.get("input", [])))
        if any(type(text) is not str for text in inputs):
            raise EsplanError("input must be a string or an array of strings")
        weight = as_text(given.get("weight", 1))
        if not (weight.isascii() and weight.isdigit() and len(weight) <= 10 and int(weight) < 2**31):
            raise EsplanError(
                f"weight must be an integer in the interval [0..2147483647], but was [{weight}]"
            )
        return Completion(inputs, int(weight), self._contexts(given.get("contexts", {})))

    def _contexts(self, contexts: Any) -> Json:
        known = {context.name: context for context in self.options.contexts}
        if type(contexts) is not dict:
            raise EsplanError("contexts must be an object")
        if unknown := contexts.keys() - known.keys():
            raise EsplanError(f"Unknown context name [{min(unknown)}], must be one of [{', '.join(known)}]")
        if known and not contexts and not any(context.path for context in known.values()):
            raise EsplanError(f"Contexts are mandatory in context enabled completion field [{self.name}]")
        return contexts

    def parse(self, value: Any) -> int | None:
        return 1 if any(map(str.strip, self.completion(value).inputs)) else None
