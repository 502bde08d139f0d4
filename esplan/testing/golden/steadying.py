"""What a snapshot keeps of a value: plain data that is the same on every run and machine."""

import re
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from esplan.grammar.diagnostics import Diagnostic
from esplan.storage.ids import GENERATED_LENGTH, key_of
from esplan.testing.golden.notation import Text

GENERATED = "<generated>"
USERS_OWN = frozenset({"_source", "fields", "highlight", "key", "after_key", "_meta", "meta", "properties"})
SCORES = frozenset({"_score", "max_score", "score", "matched_queries"})

_SCORE_DIGITS, _OTHER_DIGITS = 6, 12  # The last bits of a sum depend on the processor's order of adding.
_ID = re.compile(rf"(?<![\w-])[\w-]{{{GENERATED_LENGTH}}}(?![\w-])", re.ASCII)
_TIMING = re.compile(r"(\w+_)?(time|start)_in_(nanos|millis)|throttled(_until)?_millis")
_ALWAYS_VOLATILE = frozenset({"_scroll_id", "pit_id", "_node", "index_uuid", "cluster_uuid"})
# A key as common as `took` is the engine's only beside one of these.
_VOLATILE_BESIDE = {
    "took": ("timed_out", "hits", "aggregations", "errors", "responses"),
    "uuid": ("provided_name", "primaries", "health"),
    "creation_date": ("provided_name",),
    "breakdown": ("time_in_nanos",),
    "time": ("time_in_nanos",),
    "rewrite_time": ("collector",),
    "id": ("searches", "_shards"),
    "node_id": ("searches",),
    "node": ("shard",),
}


def steady(value: Any, *, own: bool = False, score: bool = False) -> Any:
    """Inside what is the user's `own`, such as a source, nothing is left out or rounded."""
    value = _unwrapped(value)
    if isinstance(value, Mapping):
        return _steady_object(value, own, score)
    if isinstance(value, list | tuple):
        return [steady(item, own=own, score=score) for item in value]
    if isinstance(value, str):
        return type(value)(_without_ids(value)) if isinstance(value, Text) else _without_ids(value)
    if isinstance(value, float) and not own:
        return _rounded(value, _SCORE_DIGITS if score else _OTHER_DIGITS)
    return value


def _unwrapped(value: Any) -> Any:
    if hasattr(type(value), "to_dict") and hasattr(getattr(value, "meta", None), "to_dict"):
        # A hit or a document of elasticsearch.dsl
        meta = {f"_{key}": value.meta[key] for key in ("index", "id", "score") if key in value.meta}
        return meta | {"_source": value.to_dict()}
    if hasattr(type(value), "to_list"):  # Its list of hits
        return list(value)
    if hasattr(type(value), "to_dict"):
        return value.to_dict()
    if hasattr(value, "meta") and hasattr(value, "body"):  # A client's response, or its error
        return value.body
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list) and value and all(isinstance(item, Diagnostic) for item in value):
        return Text.of("\n".join(map(str, value)))
    if isinstance(value, Diagnostic) or (is_dataclass(value) and type(value).__str__ is not object.__str__):
        return Text.of(str(value))
    return value


def _steady_object(value: Mapping[Any, Any], own: bool, score: bool) -> Any:
    if not own and value.keys() == {"value", "description", "details"}:
        return Text.of(_without_ids("\n".join(_explanation(value, ""))))
    kept = OrderedDict[str, Any]()  # syrupy sorts the keys of any other dict.
    for key, item in value.items():
        if own or not _is_volatile(str(key), value):
            kept[str(key)] = steady(item, own=own or key in USERS_OWN, score=score or key in SCORES)
    if not own and isinstance(value.get("sort"), list) and value.get("_score") is not None:
        kept["sort"] = [
            "<_score>" if isinstance(raw, float) and raw == value["_score"] else item
            for raw, item in zip(value["sort"], kept["sort"], strict=True)
        ]
    return kept


def _is_volatile(key: str, parent: Mapping[Any, Any]) -> bool:
    beside = any(sibling in parent for sibling in _VOLATILE_BESIDE.get(key, ()))
    return beside or key in _ALWAYS_VOLATILE or bool(_TIMING.fullmatch(key))


def _explanation(node: Mapping[str, Any], indent: str) -> Iterator[str]:
    yield f"{indent}{steady(node['value'], score=True)} = {node['description']}"
    for detail in node["details"]:
        yield from _explanation(detail, indent + "  ")


def _without_ids(text: str) -> str:
    return _ID.sub(lambda found: GENERATED if key_of(found[0]) >= 0 else found[0], text)


def _rounded(number: float, digits: int) -> float:
    """A whole number may be a count or a time, and stays exact."""
    return number if number.is_integer() else float(f"{number:.{digits}g}")
