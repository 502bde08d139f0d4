"""The bodies of requests that define indices, aliases and templates."""

from typing import Any

from pydantic import Field, model_validator

from esplan.grammar.base import Count, Flag, Integer, Model, OneOrMany, as_text
from esplan.grammar.faults import invalid_request
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json


class AliasDefinition(Model):
    filter: Json | None = None
    routing: str | None = None
    index_routing: str | None = None
    search_routing: str | None = None
    is_write_index: Flag | None = None
    is_hidden: Flag | None = None


class AliasAction(AliasDefinition):
    index: str | None = None
    indices: OneOrMany[str] = ()
    alias: str | None = None
    aliases: OneOrMany[str] = ()
    must_exist: Flag | None = None

    @property
    def all_indices(self) -> tuple[str, ...]:
        return (self.index, *self.indices) if self.index else self.indices

    @property
    def all_aliases(self) -> tuple[str, ...]:
        return (self.alias, *self.aliases) if self.alias else self.aliases


class AliasStep(Model):
    add: AliasAction | None = None
    remove: AliasAction | None = None
    remove_index: AliasAction | None = None

    def chosen(self) -> tuple[str, AliasAction]:
        given = [(kind, action) for kind, action in self if action]
        if len(given) != 1:
            raise EsplanError("an alias action must be exactly one of [add], [remove] and [remove_index]")
        kind, action = given[0]
        if not all(action.all_indices or [""]):
            raise invalid_request("One of [index] or [indices] is required")
        if kind != "remove_index" and not action.all_aliases:
            raise invalid_request("One of [alias] or [aliases] is required")
        return kind, action


class AliasActions(Model):
    actions: OneOrMany[AliasStep] = ()


class IndexDefinition(Model):
    settings: Json = Field(default_factory=dict)
    mappings: Json | None = None
    aliases: dict[str, AliasDefinition] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _aliases_have_exact_types(cls, body: Any) -> Any:
        """Here, unlike elsewhere, Elasticsearch does not read "true" as true."""
        aliases = body.get("aliases") if isinstance(body, dict) else None
        for name, alias in aliases.items() if isinstance(aliases, dict) else ():
            for key, value in alias.items() if isinstance(alias, dict) else ():
                is_flag = key.startswith("is_")
                if isinstance(value, str if is_flag else bool):
                    kind, place = "String" if is_flag else "boolean", f"field [{key}] in alias [{name}]"
                    raise EsplanError(f"Unsupported {kind} type value [{as_text(value)}] for {place}")
        return body


class LegacyTemplate(IndexDefinition):
    index_patterns: OneOrMany[str] = ()
    order: Integer = 0
    version: Integer | None = None


class ComponentTemplate(Model):
    template: IndexDefinition
    version: Integer | None = None
    meta: Json | None = Field(None, alias="_meta")
    deprecated: Flag | None = None


class IndexTemplate(Model):
    unsupported_keys = frozenset({"data_stream"})

    index_patterns: OneOrMany[str]
    template: IndexDefinition | None = None
    composed_of: OneOrMany[str] = ()
    priority: Count | None = None
    version: Integer | None = None
    meta: Json | None = Field(None, alias="_meta")
    allow_auto_create: Flag | None = None
    ignore_missing_component_templates: OneOrMany[str] | None = None
    deprecated: Flag | None = None


class ClusterSettingsUpdate(Model):
    persistent: Json = Field(default_factory=dict)
    transient: Json = Field(default_factory=dict)
