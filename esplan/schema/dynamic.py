"""Choosing a definition for a field that a document is the first to use."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from esplan.grammar.mappings import DynamicTemplate, Patterns
from esplan.runtime.errors import EsplanError, JsonPath
from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches
from esplan.schema.dates.formats import DEFAULT_FORMAT, DateFormat, date_format
from esplan.schema.definitions import bad_mapping, canonical_field, canonical_runtime, parse_options
from esplan.schema.fields.base import FIELD_TYPES
from esplan.schema.numbers import LONG_MAX, LONG_MIN, parse_number
from esplan.schema.source import leaves_of

_DATE_FORMATS = (DEFAULT_FORMAT, "yyyy/MM/dd HH:mm:ss||yyyy/MM/dd||epoch_millis")
_JSON_TYPES = {dict: "object", str: "string", int: "long", float: "double", bool: "boolean"}
_DETECTED = ("object", "string", "long", "double", "boolean", "date", "binary")
_MAPPED_AS = {"string": "text", "double": "float"}
_RUNTIME_AS = {"string": "keyword"}
_TEXT = {"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 256}}}


class Choice(NamedTuple):
    definition: Json
    runtime: bool = False
    templated: bool = False  # So an array of floats that a template maps is never taken for a vector.
    whole: bool = False  # It was made for a whole array.


class DynamicRules:
    def __init__(self, root: Json) -> None:
        self._numeric_detection = root.get("numeric_detection", False)
        patterns = root.get("dynamic_date_formats", _DATE_FORMATS) if root.get("date_detection", True) else ()
        self._date_formats = [date_format(pattern) for pattern in patterns]
        self._templates: dict[str, DynamicTemplate] = {}
        for place, entry in enumerate(root.get("dynamic_templates", ())):
            if len(entry) != 1:
                raise bad_mapping(
                    "A dynamic template must be defined with a name", ("dynamic_templates", place)
                )
            ((name, body),) = entry.items()
            self._templates[name] = _template(name, body, place)

    def choose(self, path: str, value: Any, dynamic: str, template_name: str | None = None) -> Choice:
        """For a scalar or an object. `template_name` is one that the write asked for."""
        detected, date = self._detect(value)
        dated = {"format": date.pattern} if date and date.pattern != DEFAULT_FORMAT else {}
        if template := self._find(path, detected, template_name):
            definition, runtime = _from_template(template, path, detected), template.runtime is not None
            return Choice(
                (dated if definition["type"] == "date" else {}) | definition, runtime, templated=True
            )
        if dynamic == "runtime":
            return Choice({"type": _RUNTIME_AS.get(detected, detected)} | dated, runtime=True)
        return Choice(_TEXT if detected == "string" else {"type": _MAPPED_AS.get(detected, detected)} | dated)

    def choose_for_array(self, path: str, template_name: str | None = None) -> Choice | None:
        """A template's definition, if it is for a type whose single value may be an array."""
        template = self._find(path, "object", template_name)
        cls = FIELD_TYPES.get(str(((template and template.mapping) or {}).get("type")))
        if template and cls and cls.kind in ("geo_point", "dense_vector", "completion"):
            return Choice(_from_template(template, path, "object"), whole=True)
        return None

    def _detect(self, value: Any) -> tuple[str, DateFormat | None]:
        if type(value) is not str:
            return _JSON_TYPES[type(value)], None
        try:
            number = parse_number(value)
        except EsplanError:
            date = next((found for found in self._date_formats if found.reads(value)), None)
            return "date" if date else "string", date
        if not self._numeric_detection:
            return "string", None
        return "long" if re.fullmatch(
            "[+-]?[0-9]+", value
        ) and LONG_MIN <= number <= LONG_MAX else "double", None

    def _find(self, path: str, detected: str, name: str | None) -> DynamicTemplate | None:
        if name is None:
            return next(
                (found for found in self._templates.values() if _applies(found, path, detected)), None
            )
        if name not in self._templates:
            raise EsplanError(
                f"Can't find dynamic template for dynamic template name [{name}] of field [{path}]"
            )
        return self._templates[name]


def _listed(patterns: Patterns) -> list[str]:
    return [] if patterns is None else list(leaves_of(patterns))


def _template(name: str, body: Json, place: int) -> DynamicTemplate:
    at = ("dynamic_templates", place, name)
    template = parse_options(DynamicTemplate, body, name, at, children=())
    for kind in _listed(template.match_mapping_type) + _listed(template.unmatch_mapping_type):
        if kind != "*" and kind not in _DETECTED:
            raise bad_mapping(
                f"No field type matched on [{kind}], possible values are [{', '.join(_DETECTED)}]", at
            )
    _check_outcome(name, template, at)
    if template.match_pattern == "regex":
        for patterns in (template.match, template.unmatch, template.path_match, template.path_unmatch):
            for pattern in _listed(patterns):
                _fits(template, pattern, "")
    return template


def _check_outcome(name: str, template: DynamicTemplate, at: JsonPath) -> None:
    """It must give a valid definition for at least one type of value."""
    faults = []
    for detected in _DETECTED if "{name}" not in str(template) else ():
        definition = _from_template(template, name, detected)
        try:
            canonical_field(name, definition, {}, at) if template.runtime is None else canonical_runtime(
                {name: definition}, at
            )
        except EsplanError as fault:
            faults.append(fault)
    if len(faults) == len(_DETECTED):
        cause = faults[1]  # The fault for a string.
        reason = f"dynamic template [{name}] has invalid content: {cause.reason}"
        raise (
            cause
            if cause.code == "unsupported"
            else bad_mapping(reason, at, help=cause.help, caused_by=cause)
        )


def _from_template(template: DynamicTemplate, path: str, detected: str) -> Json:
    runtime = template.runtime is not None
    default = (_RUNTIME_AS if runtime else _MAPPED_AS).get(detected, detected)
    body: Json = _filled(template.runtime if runtime else template.mapping, path.rpartition(".")[2], default)
    return {"type": default} | body


def _fits(template: DynamicTemplate, pattern: str, text: str) -> bool:
    if template.match_pattern != "regex":
        return matches(pattern, text)
    from esplan.schema.analysis.java_regex import JavaRegex

    return JavaRegex(pattern).matches_whole(text)


def _applies(template: DynamicTemplate, path: str, detected: str) -> bool:
    wanted, unwanted = _listed(template.match_mapping_type), _listed(template.unmatch_mapping_type)
    if not (wanted or unwanted or template.match or template.path_match):
        return False  # Such a template is only used by name.
    if detected in unwanted or (wanted and "*" not in wanted and detected not in wanted):
        return False
    if template.runtime is not None and detected == "object":
        return False

    def any_fits(patterns: Patterns, text: str) -> bool:
        return any(_fits(template, pattern, text) for pattern in _listed(patterns))

    name = path.rpartition(".")[2]
    return (
        (not template.match or any_fits(template.match, name))
        and (not template.path_match or any_fits(template.path_match, path))
        and not (any_fits(template.unmatch, name) or any_fits(template.path_unmatch, path))
    )


def _filled(body: Any, name: str, dynamic_type: str) -> Any:
    if isinstance(body, dict):
        return {
            _filled(key, name, dynamic_type): _filled(held, name, dynamic_type) for key, held in body.items()
        }
    if isinstance(body, list):
        return [_filled(item, name, dynamic_type) for item in body]
    if isinstance(body, str):
        return re.sub(r"\{dynamic(_t|T)ype\}", dynamic_type, body).replace("{name}", name)
    return body
