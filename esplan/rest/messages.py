"""A request as a route sees it, and the response that goes back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from esplan.engine.catalog import Entry
from esplan.engine.node import Engine
from esplan.engine.targets import SEARCHABLE, IndicesOptions, Target
from esplan.grammar.base import parse_flag
from esplan.rest.bodies import parse_object
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.units import parse_millis
from esplan.schema.settings import nest

JSON = "application/json"
TEXT = "text/plain; charset=UTF-8"
ACKNOWLEDGED: Json = {"acknowledged": True}
INDICES_OPTIONS = "ignore_unavailable allow_no_indices expand_wildcards ignore_throttled"
_WILDCARD_STATES = {"all": ("open", "closed", "hidden"), "none": ()} | {
    state: (state,) for state in ("open", "closed", "hidden")
}


class Response(NamedTuple):
    status: int
    headers: tuple[tuple[str, str], ...]
    body: bytes


class Reply(NamedTuple):
    """What a route returns if a status of 200 and JSON will not do. A string is sent as plain text."""

    status: int
    content: Any


@dataclass(slots=True)
class Request:
    engine: Engine
    method: str
    params: Mapping[str, str]  # Those of the path, and those after the `?`.
    headers: Mapping[str, str]  # By their names in lower case.
    body: bytes

    def json(self) -> Json:
        """The body, in which nothing means `{}`."""
        return parse_object(self.body) if self.body else {}

    def required_body(self) -> bytes:
        if not self.body:
            raise EsplanError("request body is required", "parse_exception")
        return self.body

    def required_json(self) -> Json:
        return parse_object(self.required_body())

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.params.get(name)
        if value is None:
            return default
        return value == "" or parse_flag(value)

    def integer(self, name: str) -> int | None:
        value = self.params.get(name)
        try:
            number = None if value is None else int(value)
        except ValueError:
            number = 2**63
        if number is not None and not -(2**63) <= number < 2**63:
            raise EsplanError(f"Failed to parse int parameter [{name}] with value [{value}]")
        return number

    def millis(self, name: str) -> int | None:
        return parse_millis(self.params[name], name) if name in self.params else None

    def names(self, name: str) -> list[str]:
        """A parameter that is a list with commas."""
        return [part for part in self.params.get(name, "").split(",") if part]

    def choice(self, name: str, *allowed: str) -> str:
        """One of the allowed values, of which the first is the default."""
        value = self.params.get(name, allowed[0])
        if value not in allowed:
            raise EsplanError(f"Unknown value for {name}: [{value}], expected one of [{', '.join(allowed)}]")
        return value

    def metrics(self, sections: Json, name: str = "metric", renamed: Mapping[str, str] | None = None) -> Json:
        """The sections that a parameter asks for, or all of them."""
        wanted = [(renamed or {}).get(metric, metric) for metric in self.names(name)]
        if not wanted or "_all" in wanted:
            return sections
        if missing := [metric for metric in wanted if metric not in sections]:
            listed = ", ".join(sections)
            raise EsplanError(
                f"request contains unrecognized metric: [{missing[0]}]; esplan reports [{listed}]"
            )
        return {metric: sections[metric] for metric in wanted}

    def indices_options(self, defaults: IndicesOptions) -> IndicesOptions:
        params = self.params
        if "ignore_unavailable" in params:
            defaults = replace(defaults, ignore_unavailable=self.flag("ignore_unavailable"))
        if "allow_no_indices" in params:
            defaults = replace(defaults, allow_no_indices=self.flag("allow_no_indices"))
        if "expand_wildcards" in params:
            defaults = replace(defaults, expand_wildcards=_wildcard_states(self.names("expand_wildcards")))
        return defaults

    def targets(self, defaults: IndicesOptions = SEARCHABLE) -> list[Target]:
        """The indices that the path names."""
        return self.engine.resolve(self.params.get("index"), self.indices_options(defaults))

    def entries(self, defaults: IndicesOptions) -> list[Entry]:
        """The same, with their aliases and state."""
        return self.engine.entries(self.params.get("index"), self.indices_options(defaults))

    def shown_settings(self, flat: Mapping[str, Any]) -> Json:
        return dict(sorted(flat.items())) if self.flag("flat_settings") else nest(dict(flat))


def _wildcard_states(names: list[str]) -> frozenset[str]:
    for name in names:
        if name not in _WILDCARD_STATES:
            raise EsplanError(f"No valid expand wildcard value [{name}]")
    return frozenset(state for name in names for state in _WILDCARD_STATES[name])
