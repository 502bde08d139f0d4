"""The settings of `PUT /_cluster/settings`."""

import re
from collections.abc import Mapping
from typing import Any

from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json
from esplan.runtime.units import parse_millis
from esplan.runtime.wildcards import matches
from esplan.schema.known_settings import Setting, as_is, flag, integer
from esplan.schema.settings import leaves


def _millis(key: str, text: Any) -> int:
    return parse_millis(text, key)


def _only_false(key: str, text: Any) -> bool:
    if flag(key, text):
        raise Unsupported(f"the cluster setting [{key}: true]")
    return False


def _texts(key: str, text: Any) -> list[str]:
    return text if isinstance(text, list) else text.split(",")


KNOWN = {
    "action.auto_create_index": Setting(lambda key, text: str(text).replace(" ", "").split(","), "true"),
    "action.destructive_requires_name": Setting(flag, "true"),
    "cluster.indices.close.enable": Setting(flag, "true"),
    "cluster.max_shards_per_node": Setting(integer(1), "1000"),
    "indices.id_field_data.enabled": Setting(_only_false, "false"),
    "search.aggs.allowed_inline_metric_scripts": Setting(_texts, []),
    "search.aggs.allowed_stored_metric_scripts": Setting(_texts, []),
    "search.aggs.only_allowed_metric_scripts": Setting(flag, "false"),
    "search.allow_expensive_queries": Setting(flag, "true"),
    "search.default_allow_partial_results": Setting(flag, "true"),
    "search.max_buckets": Setting(integer(0), "65536"),
    "search.max_keep_alive": Setting(_millis, "24h"),
    "search.max_open_scroll_context": Setting(integer(0), "500"),
}
_DEFAULTS = {key: setting.default for key, setting in KNOWN.items()}

# These tune a cluster and cannot change an answer, so they are kept and shown but do nothing.
_IDLE = re.compile(
    r"(logger|cluster\.(routing|metadata|info|persistent_tasks)|indices\.(recovery|breaker|lifecycle)"
    r"|network\.breaker|xpack|ingest\.geoip|slm|stack\.templates|script\.(context|cache))\..+"
    r"|script\.max_compilations_rate|cluster\.max_shards_per_node\.frozen"
    r"|search\.(low_level_cancellation|default_keep_alive)"
)
_REFUSED = re.compile(
    r"cluster\.(remote|blocks)\..+|action\.search\..+|script\..+|search\.(aggs\..+|default_search_timeout)"
)


def typed_values(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting's value. A later layer overrides an earlier one."""
    return _DEFAULTS | {key: _lookup(key).read(key, text) for layer in layers for key, text in layer.items()}


def updated(layer: Mapping[str, Any], changes: Json) -> dict[str, Any]:
    """A null resets a setting, or all that its pattern matches."""
    result = dict(layer)
    for key, text in leaves(changes):
        if text is None:
            result = {kept: value for kept, value in result.items() if not matches(key, kept)}
        else:
            _lookup(key).read(key, text)
            result[key] = text
    return result


def _lookup(key: str) -> Setting:
    if key in KNOWN:
        return KNOWN[key]
    if _IDLE.fullmatch(key):
        return Setting(as_is)
    if _REFUSED.fullmatch(key):
        raise Unsupported(f"the cluster setting [{key}]")
    raise EsplanError(f"cluster setting [{key}], not recognized")
