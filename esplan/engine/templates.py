"""Legacy, composable and component templates, and what they give to a new index."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any

from esplan.engine.aliases import alias_json
from esplan.engine.catalog import Catalog
from esplan.grammar.administration import ComponentTemplate, IndexDefinition, IndexTemplate, LegacyTemplate
from esplan.grammar.faults import invalid_request, parse
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.runtime.wildcards import matches, matches_any
from esplan.schema.settings import flatten


def definition_json(definition: IndexDefinition) -> Json:
    """The parts that were given, with flat settings."""
    parts = {
        "settings": flatten(definition.settings),
        "mappings": definition.mappings,
        "aliases": {name: alias_json(name, alias) for name, alias in definition.aliases.items()},
    }
    return {
        key: part for key, part in parts.items() if key in definition.model_fields_set and part is not None
    }


def put_legacy(catalog: Catalog, name: str, body: Json) -> Catalog:
    model = parse(LegacyTemplate, body, name="template")
    _check_name_and_patterns(name, model.index_patterns)
    versioned = {} if model.version is None else {"version": model.version}
    template = {"order": model.order, **versioned, "index_patterns": list(model.index_patterns)}
    template |= {"settings": {}, "mappings": {}, "aliases": {}} | definition_json(model)
    return replace(catalog, templates={**catalog.templates, name: template})


def put_component(catalog: Catalog, name: str, body: Json) -> Catalog:
    model = parse(ComponentTemplate, body, name="component_template")
    _check_name_and_patterns(name, ["*"])
    template = model.model_dump(by_alias=True, exclude_none=True) | {
        "template": definition_json(model.template)
    }
    return replace(catalog, component_templates={**catalog.component_templates, name: template})


def put_composable(catalog: Catalog, name: str, body: Json) -> Catalog:
    model = parse(IndexTemplate, body, name="index_template")
    _check_name_and_patterns(name, model.index_patterns)
    template = model.model_dump(mode="json", by_alias=True, exclude_none=True)
    if model.template:
        template["template"] = definition_json(model.template)
    if missing := _missing_components(catalog, template):
        raise _invalid(
            name, f"index template [{name}] specifies component templates {missing} that do not exist"
        )
    _check_priority(catalog, name, template)
    return replace(catalog, index_templates={**catalog.index_templates, name: template})


def check_components_unused(catalog: Catalog, removed: list[str]) -> None:
    if users := [
        name for name, template in catalog.index_templates.items() if _missing_components(catalog, template)
    ]:
        raise EsplanError(
            f"component templates [{', '.join(removed)}] cannot be removed as they are still in use by index "
            f"templates [{', '.join(users)}]"
        )


def composable_for(catalog: Catalog, index: str) -> Json | None:
    fitting = (t for t in catalog.index_templates.values() if matches_any(t["index_patterns"], index))
    return max(fitting, key=lambda template: template.get("priority", 0), default=None)


def layers_for(catalog: Catalog, index: str) -> list[Json]:
    """The definitions that a new index inherits, weakest first. A composable template hides legacy ones."""
    if template := composable_for(catalog, index):
        return _layers_of(catalog, template)
    legacy = (t for t in catalog.templates.values() if matches_any(t["index_patterns"], index))
    return sorted(legacy, key=lambda template: template["order"])


def changed_layers(before: Catalog, after: Catalog) -> list[list[Json]]:
    """The layers of each template that is new or gives something new, so that they can be tried out."""
    earlier = _all_layers(before)
    return [layers for layers in _all_layers(after) if layers not in earlier]


def _all_layers(catalog: Catalog) -> list[list[Json]]:
    composed = [_layers_of(catalog, template) for template in catalog.index_templates.values()]
    # A component's mappings may need an analyzer that another component brings.
    parts = [
        [{"settings": part["template"].get("settings", {})}] for part in catalog.component_templates.values()
    ]
    return [*composed, *parts, *([template] for template in catalog.templates.values())]


def _layers_of(catalog: Catalog, template: Json) -> list[Json]:
    parts = [*(catalog.component_templates.get(name, {}) for name in template["composed_of"]), template]
    return [part["template"] for part in parts if "template" in part]


def combine(layers: list[Json]) -> Json:
    return {
        "settings": {key: value for layer in layers for key, value in layer.get("settings", {}).items()},
        "mappings": reduce(_merge_mappings, (layer.get("mappings", {}) for layer in layers), {}),
        "aliases": {key: value for layer in layers for key, value in layer.get("aliases", {}).items()},
    }


def _merge_mappings(weak: Any, strong: Any) -> Any:
    """Objects merge, a field's definition replaces the earlier one, and dynamic templates go by name."""
    if not (isinstance(weak, dict) and isinstance(strong, dict)):
        return strong
    if isinstance(strong.get("type"), str) and strong["type"] not in ("object", "nested"):
        return strong
    merged = weak | {key: _merge_mappings(weak.get(key), value) for key, value in strong.items()}
    rules = [side.get("dynamic_templates") for side in (weak, strong)]
    if all(isinstance(side, list) and all(isinstance(rule, dict) for rule in side) for side in rules):
        merged["dynamic_templates"] = [*{tuple(rule): rule for side in rules for rule in side or ()}.values()]
    return merged


def _missing_components(catalog: Catalog, template: Json) -> str:
    optional = template.get("ignore_missing_component_templates", ())
    missing = [
        name for name in template["composed_of"] if name not in (*catalog.component_templates, *optional)
    ]
    return f"[{', '.join(missing)}]" if missing else ""


def _check_name_and_patterns(name: str, patterns: Iterable[str]) -> None:
    if not patterns:
        raise invalid_request("index patterns are missing")
    for what, text in [
        ("name", name),
        *(("index_pattern", pattern.replace("*", "x")) for pattern in patterns),
    ]:
        if text.startswith("_") or any(character in text for character in ' ,#*"/<>?\\|'):
            raise _invalid(name, f"{what} must not start with '_' or contain any of [ ,#\"/<>?\\|]")
    if name != name.lower():
        raise _invalid(name, "name must be lower cased")


def _check_priority(catalog: Catalog, name: str, template: Json) -> None:
    priority, patterns = template.get("priority", 0), template["index_patterns"]
    rivals = [
        other
        for other, rival in catalog.index_templates.items()
        if other != name
        and rival.get("priority", 0) == priority
        and any(_overlap(ours, theirs) for ours in patterns for theirs in rival["index_patterns"])
    ]
    if rivals:
        raise EsplanError(
            f"index template [{name}] has index patterns [{', '.join(patterns)}] matching patterns from "
            f"existing templates [{','.join(rivals)}] that have the same priority [{priority}], multiple "
            "index templates may not match during index creation, please use a different priority"
        )


def _overlap(a: str, b: str) -> bool:
    """Whether a name can match both. If each has a `*`, only their beginnings and ends can disagree."""
    if "*" not in a or "*" not in b:
        return matches(a, b) or matches(b, a)
    shorter_head, longer_head = sorted((a.partition("*")[0], b.partition("*")[0]), key=len)
    shorter_tail, longer_tail = sorted((a.rpartition("*")[2], b.rpartition("*")[2]), key=len)
    return longer_head.startswith(shorter_head) and longer_tail.endswith(shorter_tail)


def _invalid(name: str, cause: str) -> EsplanError:
    return EsplanError(
        f"index_template [{name}] invalid, cause [{cause}]", "invalid_index_template_exception"
    )
