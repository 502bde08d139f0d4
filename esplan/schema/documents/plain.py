"""Converting a whole column at once, when all its values have the plainest form that the type takes."""

from __future__ import annotations

import re
from functools import singledispatch
from typing import Any, TypeAlias

import numpy as np

from esplan.runtime.arrays import Array
from esplan.schema.fields import FieldType
from esplan.schema.fields.keywords import MAX_TERM_BYTES, KeywordField
from esplan.schema.fields.numeric import FloatField, IntegerField, TokenCountField
from esplan.schema.fields.scalars import BooleanField, DateField
from esplan.schema.fields.text import TextField

Converted: TypeAlias = Array | list[Any] | None

_SAFE_LENGTH = MAX_TERM_BYTES // 4
_LAST_YEAR = 9999  # A smaller number could be read as a year.
_UTC_DATES = re.compile(
    r"(?:\d\d\d\d-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:\.\d{1,9})?+(?:Z|\+00:00)?+)?+\n)*+", re.ASCII
)


@singledispatch
def convert_plain(field: FieldType, values: list[Any], types: set[type]) -> Converted:
    """What `field.parse` gives for each value, or None if they must be parsed one by one."""
    return None


@convert_plain.register
def _(field: TokenCountField, values: list[Any], types: set[type]) -> Converted:
    return None


@convert_plain.register
def _(field: TextField, values: list[Any], types: set[type]) -> Converted:
    return values if types == {str} and (field.cuts_terms or max(map(len, values)) <= _SAFE_LENGTH) else None


@convert_plain.register
def _(field: KeywordField, values: list[Any], types: set[type]) -> Converted:
    if types != {str} or field.search_analyzer is not None:
        return None
    return values if max(map(len, values)) <= min(field.ignore_above // 2, _SAFE_LENGTH) else None


@convert_plain.register
def _(field: BooleanField, values: list[Any], types: set[type]) -> Converted:
    return np.array(values, np.int64) if types == {bool} else None


@convert_plain.register
def _(field: IntegerField, values: list[Any], types: set[type]) -> Converted:
    numbers = _integers(values, types)
    if numbers is None or not field.least <= int(numbers.min()) <= int(numbers.max()) <= field.most:
        return None
    return numbers


@convert_plain.register
def _(field: FloatField, values: list[Any], types: set[type]) -> Converted:
    if not types <= {int, float} or field.type == "half_float":
        return None
    with np.errstate(over="ignore"):
        numbers = np.fromiter(values, np.float64, len(values)).astype(field.code)
    return numbers if np.isfinite(numbers).all() else None


@convert_plain.register
def _(field: DateField, values: list[Any], types: set[type]) -> Converted:
    if field.nanos:
        return None
    if field.format.reads_epoch_millis and (millis := _integers(values, types)) is not None:
        return millis if millis.min() > _LAST_YEAR else None
    if (
        types != {str}
        or not field.format.reads_iso
        or not _UTC_DATES.fullmatch(text := "\n".join(values) + "\n")
    ):
        return None
    dates = text.replace("Z", "").replace("+00:00", "").split()
    try:
        return np.array(dates, "datetime64[ms]").view(np.int64) if len(dates) == len(values) else None
    except ValueError:
        return None


def _integers(values: list[Any], types: set[type]) -> Array | None:
    try:
        return np.fromiter(values, np.int64, len(values)) if types == {int} else None
    except OverflowError:
        return None
