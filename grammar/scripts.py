"""A script as a request names it: inline source or a stored script's id, with parameters."""

from typing import Any, Self

from pydantic import AliasChoices, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from esplan.grammar.base import Flag, Model

_SHORT = " short"  # No request has this key: it marks a script that was written as a bare string.


class Script(Model):
    """A bare string is short for `{"source": ...}`."""

    source: str | None = Field(default=None, validation_alias=AliasChoices("source", "inline"))
    id: str | None = None
    lang: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    options: dict[str, str] = Field(default_factory=dict)

    is_short: SkipJsonSchema[bool] = Field(default=False, validation_alias=_SHORT, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, data: Any) -> Any:
        return {"source": data, _SHORT: True} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        if self.source is None and self.id is None:
            raise ValueError("must specify either [source] for an inline script or [id] for a stored script")
        if self.source is not None and self.id is not None:
            raise ValueError("must only use one of [source, id] when specifying a script")
        if self.id is not None and self.lang is not None:
            raise ValueError("illegally specified <lang> for a stored script")
        if self.options:
            raise ValueError(f"illegal compiler options [{', '.join(self.options)}] specified")
        return self


class StoredScript(Model):
    """A search template's source may be written as an object."""

    lang: str
    source: str | dict[str, Any]
    options: dict[str, str] = Field(default_factory=dict)
    params: dict[str, Any] = Field(default_factory=dict)


class PutScript(Model):
    script: StoredScript


class ContextSetup(Model):
    index: str
    document: dict[str, Any]
    query: dict[str, Any] | None = None


class ExecuteScript(Model):
    """The body of `_scripts/painless/_execute`."""

    script: Script
    context: str = "painless_test"
    context_setup: ContextSetup | None = None


class SearchTemplate(Model):
    source: str | dict[str, Any] | None = None
    id: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    explain: Flag = False
    profile: Flag = False
