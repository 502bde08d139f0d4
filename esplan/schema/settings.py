"""An index's settings."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from esplan.grammar.base import as_text
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json
from esplan.schema.known_settings import GROUPS, KNOWN, Setting, lookup

_DEFAULTS = {name: setting.default for name, setting in KNOWN.items()}


class Similarity(NamedTuple):
    type: str = "BM25"  # or "boolean"
    k1: float = 1.2
    b: float = 0.75
    discount_overlaps: bool = True


def flatten(settings: Json | None) -> dict[str, Any]:
    """Flat or nested settings as `{"index.a.b": "text"}`. Lists stay lists of text, and null stays None."""
    return {
        key if key.startswith("index.") else f"index.{key}": value for key, value in leaves(settings or {})
    }


def leaves(settings: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _text(value)


def _text(value: Any) -> Any:
    if isinstance(value, list):
        return [_text(item) for item in value]
    return None if value is None else as_text(value)


def nest(flat: dict[str, Any]) -> Json:
    """The inverse of `flatten`. A key that continues another's stays dotted, as in Elasticsearch."""
    nested: Json = {}
    for key in sorted(flat):
        node, (head, *rest) = nested, key.split(".")
        for part in rest:
            child = node.setdefault(head, {})
            node, head = (child, part) if isinstance(child, dict) else (node, f"{head}.{part}")
        node[head] = flat[key]
    return nested


class IndexSettings:
    """Immutable. `settings["max_result_window"]` is a setting's typed value, or its default.

    Names leave out `index.`, and are listed in `known_settings`. Durations are in milliseconds, or -1.
    """

    def __init__(self, flat: dict[str, Any]) -> None:
        self.flat = flat  # What was set, as `flatten` gives it.
        self._values = dict(_DEFAULTS)
        for key, text in flat.items():
            self._values[key.removeprefix("index.")] = lookup(key).read(key, text)
        self.number_of_shards: int = self["number_of_shards"]
        self.number_of_replicas: int = self["number_of_replicas"]
        self.max_result_window: int = self["max_result_window"]
        self.similarities = self._similarities()
        self._check_routing()

    @classmethod
    def parse(cls, settings: Json | None = None) -> IndexSettings:
        """From flat or nested JSON, with or without `index.`. It also reads what `to_json` gives."""
        if not isinstance(settings or {}, dict):
            raise EsplanError("key [settings] must be an object", "parse_exception", at=("settings",))
        return cls({key: value for key, value in flatten(settings).items() if value is not None})

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def update(
        self, changes: Json, *, closed: bool = False, preserve_existing: bool = False
    ) -> IndexSettings:
        """The settings after `PUT _settings`. Null resets a setting, or all that a trailing * covers."""
        flat, changed = dict(self.flat), flatten(changes)
        for key in [key for key, value in changed.items() if value is None and key.endswith("*")]:
            del changed[key]
            changed |= {k: None for k in flat if k.startswith(key[:-1]) and lookup(k).scope == "dynamic"}
        _check_updatable({key: lookup(key) for key in changed}, closed)
        for key, value in changed.items():
            if value is None:
                flat.pop(key, None)
            elif not (preserve_existing and key in flat):
                flat[key] = value
        return IndexSettings(flat)

    def to_json(self, *, flat: bool = False) -> Json:
        shown = {"index.number_of_shards": "1", "index.number_of_replicas": "1"} | self.flat
        return dict(sorted(shown.items())) if flat else nest(shown)

    def defaults(self) -> dict[str, Any]:
        """The settings that were not set, flat, for `include_defaults`."""
        texts = {f"index.{name}": setting.text for name, setting in KNOWN.items() if setting.text is not None}
        return {key: text for key, text in texts.items() if key not in self.to_json(flat=True)}

    def group(self, name: str) -> Json:
        """The settings under `index.<name>.`, nested. Their values are text, or lists of text."""
        assert name in GROUPS
        prefix = f"index.{name}."
        return nest(
            {key.removeprefix(prefix): value for key, value in self.flat.items() if key.startswith(prefix)}
        )

    @cached_property
    def analysis(self) -> Json:
        return self.group("analysis")

    def _similarities(self) -> dict[str, Similarity]:
        built_in = {"BM25": Similarity(), "boolean": Similarity("boolean")}
        named = self.group("similarity")
        for name in named.keys() & built_in.keys():
            raise EsplanError(f"Cannot redefine built-in Similarity [{name}]")
        return {
            "default": Similarity(),
            **built_in,
            **{name: _similarity(name, named[name]) for name in named},
        }

    def _check_routing(self) -> None:
        shards = self.number_of_shards
        routing = self["number_of_routing_shards"]
        partition = self["routing_partition_size"]
        if self["mode"] == "lookup" and shards != 1:
            raise EsplanError(
                f"index with [lookup] mode must have [index.number_of_shards] set to 1; provided {shards}"
            )
        if routing is not None and routing < shards:
            raise EsplanError(
                f"index.number_of_routing_shards [{routing}] must be >= index.number_of_shards [{shards}]"
            )
        if routing is not None and routing % shards:
            raise EsplanError(f"the number of source shards [{shards}] must be a factor of [{routing}]")
        if partition != 1 and partition >= shards:
            raise EsplanError(
                f"routing partition size [{partition}] should be a positive number less than the number of "
                f"shards [{shards}]"
            )


def _check_updatable(changed: dict[str, Setting], closed: bool) -> None:
    for key, setting in changed.items():
        if setting.scope == "private":
            raise EsplanError(
                f"can not update private setting [{key}]; this setting is managed by Elasticsearch"
            )
        if setting.scope == "final" and closed:
            raise EsplanError(f"final index setting [{key}], not updateable")
    if not closed and (static := [key for key, setting in changed.items() if setting.scope != "dynamic"]):
        raise EsplanError(
            f"Can't update non dynamic settings [[{', '.join(static)}]] for open indices unless the `reopen` "
            "query parameter is set to true. Alternatively, close the indices, apply the settings changes, "
            "and reopen the indices"
        )


_OTHER_SIMILARITIES = ("DFR", "DFI", "IB", "LMDirichlet", "LMJelinekMercer", "scripted")


def _similarity(name: str, definition: Any) -> Similarity:
    kind = definition.get("type") if isinstance(definition, dict) else None
    if kind is None:
        raise EsplanError(f"Similarity [{name}] must have an associated type")
    if kind in _OTHER_SIMILARITIES:
        raise Unsupported(f"The [{kind}] similarity", at=("settings", "similarity", name))
    if kind not in ("BM25", "boolean"):
        raise EsplanError(f"Unknown Similarity type [{kind}] for [{name}]")
    if unknown := definition.keys() - (
        {"type", "k1", "b", "discount_overlaps"} if kind == "BM25" else {"type"}
    ):
        raise EsplanError(f"Unknown settings for similarity of type [{kind}]: [{', '.join(sorted(unknown))}]")
    try:
        k1, b = float(definition.get("k1", 1.2)), float(definition.get("b", 0.75))
    except (TypeError, ValueError):
        raise EsplanError(f"Failed to parse float setting [k1] or [b] of similarity [{name}]") from None
    if not 0 <= k1 < float("inf"):
        raise EsplanError(f"illegal k1 value: {k1}, must be a non-negative finite value")
    if not 0 <= b <= 1:
        raise EsplanError(f"illegal b value: {b}, must be between 0 and 1")
    return Similarity(kind, k1, b, definition.get("discount_overlaps", "true") == "true")
