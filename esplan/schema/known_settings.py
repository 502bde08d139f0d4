"""Elasticsearch's index settings: their types, their defaults, and when they may change."""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from esplan.grammar.base import INT_MAX, parse_flag
from esplan.grammar.faults import closest
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.units import parse_millis
from esplan.schema.numbers import LONG_MAX

Reader: TypeAlias = Callable[[str, Any], Any]  # From a setting's key and text to its value.
Scope: TypeAlias = Literal["dynamic", "static", "final", "private"]


class Setting(NamedTuple):
    read: Reader
    text: Any = None  # the default, as Elasticsearch prints it
    scope: Scope = "dynamic"

    @property
    def default(self) -> Any:
        return None if self.text is None else self.read("", self.text)


def as_is(key: str, text: Any) -> Any:
    return text


def _names(key: str, text: Any) -> list[str]:
    return text if isinstance(text, list) else [name.strip() for name in text.split(",")]


def integer(least: int, most: int = INT_MAX) -> Reader:
    def read(key: str, text: Any) -> int:
        fault = f"Failed to parse value [{text}] for setting [{key}]"
        if not re.fullmatch(r"[+-]?[0-9]{1,19}", str(text)):
            raise EsplanError(fault)
        if not least <= int(text) <= most:
            raise EsplanError(f"{fault} must be " + (f">= {least}" if int(text) < least else f"<= {most}"))
        return int(text)

    return read


def flag(key: str, text: Any) -> bool:
    return parse_flag(text)


def _one_of(*choices: str, refused: tuple[str, ...] = ()) -> Reader:
    def read(key: str, text: Any) -> str:
        choice = str(text).lower()
        if choice in refused:
            raise Unsupported(f"The setting [{key}: {text}]", at=("settings", key))
        if choice not in choices:
            raise EsplanError(
                f"unknown value for [{key}] must be one of [{', '.join(choices)}] but was: {text}"
            )
        return choice

    return read


def _each_of(*choices: str) -> Reader:
    return lambda key, text: [_one_of(*choices)(key, item) for item in _names(key, text)]


def _refused(key: str, text: Any) -> None:
    raise Unsupported(f"The setting [{key}]", at=("settings", key))


def _duration(key: str, text: Any) -> int:
    return parse_millis(text, key)


def _always_on(key: str, text: Any) -> bool:
    if not flag(key, text):
        raise EsplanError(f"Creating indices with soft-deletes disabled is no longer supported: [{key}]")
    return True


def _limit(default: int, least: int = 1) -> Setting:
    return Setting(integer(least), str(default))


KNOWN: dict[str, Setting] = {
    "number_of_shards": Setting(integer(1, 1024), "1", "final"),
    "number_of_routing_shards": Setting(integer(1), None, "final"),
    "routing_partition_size": Setting(integer(1), "1", "final"),
    "number_of_replicas": _limit(1, 0),
    "auto_expand_replicas": Setting(as_is, "false"),
    "mode": Setting(_one_of("standard", "lookup", refused=("time_series", "logsdb")), "standard", "final"),
    "soft_deletes.enabled": Setting(_always_on, "true", "final"),
    "hidden": Setting(flag, "false"),
    "refresh_interval": Setting(_duration, "1s"),
    "gc_deletes": Setting(_duration, "60s"),
    "translog.durability": Setting(_one_of("request", "async"), "REQUEST"),
    "translog.sync_interval": Setting(_duration, "5s"),
    "requests.cache.enable": Setting(flag, "true"),
    "queries.cache.enabled": Setting(flag, "true", "static"),
    "default_pipeline": Setting(as_is, "_none"),
    "final_pipeline": Setting(as_is, "_none"),
    "blocks.read_only": Setting(flag, "false"),
    "blocks.read_only_allow_delete": Setting(flag, "false"),
    "blocks.read": Setting(flag, "false"),
    "blocks.write": Setting(flag, "false"),
    "blocks.metadata": Setting(flag, "false"),
    "max_result_window": _limit(10_000),
    "max_inner_result_window": _limit(100),
    "max_rescore_window": _limit(10_000),
    "max_docvalue_fields_search": _limit(100, 0),
    "max_script_fields": _limit(32, 0),
    "max_ngram_diff": _limit(1, 0),
    "max_shingle_diff": _limit(3, 0),
    "max_refresh_listeners": _limit(1000, 0),
    "top_metrics_max_size": _limit(10),
    "max_terms_count": _limit(65_536),
    "max_regex_length": _limit(1000),
    "max_slices_per_scroll": _limit(1024),
    "analyze.max_token_count": _limit(10_000),
    "highlight.max_analyzed_offset": _limit(1_000_000),
    "highlight.weight_matches_mode.enabled": Setting(flag, "true"),
    "query.default_field": Setting(_names, ["*"]),
    "query.parse.allow_unmapped_fields": Setting(flag, "true", "static"),
    "query_string.lenient": Setting(flag, "false", "static"),
    "percolator.map_unmapped_fields_as_text": Setting(flag, "false", "static"),
    "mapping.total_fields.limit": _limit(1000, 0),
    "mapping.total_fields.ignore_dynamic_beyond_limit": Setting(flag, "false"),
    "mapping.depth.limit": _limit(20),
    "mapping.nested_fields.limit": _limit(50, 0),
    "mapping.nested_objects.limit": _limit(10_000, 0),
    "mapping.field_name_length.limit": Setting(integer(1, LONG_MAX), str(LONG_MAX)),
    "mapping.coerce": Setting(flag, "true", "static"),
    "mapping.ignore_malformed": Setting(flag, "false", "static"),
    "mapping.ignore_above": Setting(integer(0), str(INT_MAX), "static"),
    "mapping.exclude_source_vectors": Setting(flag, "true", "final"),
    "mapping.source.mode": Setting(_one_of("stored", "disabled", refused=("synthetic",)), "STORED", "final"),
    "sort.field": Setting(_names, None, "final"),
    "sort.order": Setting(_each_of("asc", "desc"), None, "final"),
    "sort.mode": Setting(_each_of("min", "max"), None, "final"),
    "sort.missing": Setting(_each_of("_first", "_last"), None, "final"),
    "routing_path": Setting(_refused, None, "final"),
    "creation_date": Setting(as_is, None, "private"),
    "uuid": Setting(as_is, None, "private"),
    "provided_name": Setting(as_is, None, "private"),
    "version.created": Setting(as_is, None, "private"),
    "verified_before_close": Setting(as_is, None, "private"),
}

GROUPS = ("analysis", "similarity")

# These tune a cluster or a disk and cannot change an answer, so they are kept and shown but do nothing.
_IDLE: dict[Scope, str] = {
    "static": r"codec|format|(store|soft_deletes)\..+|shard\.check_on_startup|fielddata\.cache"
    r"|load_fixed_bitset_filters_eagerly|mapping\.(synthetic_source_keep|use_doc_values_skipper)",
    "dynamic": r"(routing|merge|translog|lifecycle|unassigned|allocation|(search|indexing)\.slowlog)\..+"
    r"|priority|warmer\.enabled|search\.(idle\.after|throttled)|write\.wait_for_active_shards"
    r"|compound_format|flush_after_merge|mapping\.(dimension_fields|nested_parents)\.limit"
    r"|max_adjacency_matrix_filters|dense_vector\.hnsw_.+",
}


def lookup(key: str) -> Setting:
    name = key.removeprefix("index.")
    if name in KNOWN:
        return KNOWN[name]
    if "." in name and name.partition(".")[0] in GROUPS:
        return Setting(as_is, None, "static")
    for scope, pattern in _IDLE.items():
        if re.fullmatch(pattern, name):
            return Setting(as_is, None, scope)
    close = closest(name, KNOWN, cutoff=0.8)
    hint = (
        f"did you mean [index.{close}]?"
        if close
        else "please check that any required plugins are installed, or check the breaking changes "
        "documentation for removed settings"
    )
    raise EsplanError(f"unknown setting [{key}] {hint}", code="unknown-setting", at=("settings", name))
