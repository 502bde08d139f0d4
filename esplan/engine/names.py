"""The names of indices and aliases: which are allowed, and date math such as `<logs-{now/d}>`."""

import re

from esplan.runtime.errors import EsplanError
from esplan.schema.dates.formats import date_format
from esplan.schema.dates.math import resolve
from esplan.schema.dates.zones import parse_zone

MAX_NAME_BYTES = 255
_FORBIDDEN = ' "*,/<>?\\|'
_PIECE = re.compile(r"\\(?P<escaped>.)|\{(?P<math>[^{}]*)(?:\{(?P<format>[^{}]*)\})?\}|(?P<stray>[{}])")


def check_index_name(name: str) -> None:
    fault = name_fault(name) or (name != name.lower() and "must be lowercase")
    if fault:
        raise invalid_index_name(name, fault)


def check_alias_name(name: str) -> None:
    if fault := name_fault(name):
        raise invalid_alias_name(name, fault)


def invalid_index_name(name: str, fault: str) -> EsplanError:
    reason = f"Invalid index name [{name}], {fault}"
    return EsplanError(reason, "invalid_index_name_exception", index_uuid="_na_", index=name)


def invalid_alias_name(name: str, fault: str) -> EsplanError:
    return EsplanError(f"Invalid alias name [{name}]: {fault}", "invalid_alias_name_exception")


def name_fault(name: str) -> str | None:
    if not name:
        return "must not be empty"
    if any(character in _FORBIDDEN for character in name):
        listed = ",".join(f"'{character}'" for character in _FORBIDDEN)
        return f"must not contain the following characters [{listed}]"
    for character in "#:":
        if character in name:
            return f"must not contain '{character}'"
    if name[0] in "_-+":
        return "must not start with '_', '-', or '+'"
    if (size := len(name.encode())) > MAX_NAME_BYTES:
        return f"index name is too long, ({size} > {MAX_NAME_BYTES})"
    return "must not be '.' or '..'" if name in (".", "..") else None


def resolve_date_math(name: str, now: int) -> str:
    if not (name.startswith("<") and name.endswith(">")):
        return name

    def replacement(piece: re.Match[str]) -> str:
        if piece["stray"]:
            reason = (
                f"invalid dynamic name expression [{name[1:-1]}]. `{{` and `}}` must be paired or escaped"
            )
            raise EsplanError(reason, "parse_exception")
        return piece["escaped"] or _format_date(piece["math"], piece["format"] or "uuuu.MM.dd", now)

    return _PIECE.sub(replacement, name[1:-1])


def _format_date(math: str, pattern_and_zone: str, now: int) -> str:
    pattern, _, zone_name = pattern_and_zone.partition("|")
    format, zone = date_format(pattern), parse_zone(zone_name or None)
    return format.format(resolve(math, format, zone, now), zone)
