"""Rounding a column's distinct values to bucket keys, and choosing among keys."""

from __future__ import annotations

from functools import singledispatch
from typing import Any

import numpy as np

from esplan.executor.aggregations.axes import seek
from esplan.executor.aggregations.readings import Keys
from esplan.planner.aggregations.composite import TILE_BITS
from esplan.planner.aggregations.rounding import DateSteps, GeoCells, Networks, NumberSteps, Steps
from esplan.planner.aggregations.terms import KeyFilter
from esplan.planner.tree import Value
from esplan.runtime.arrays import F64, I64, U8, Array, Bools
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.schema import geo
from esplan.storage.terms import Terms

_PARTITION_SEED = 31  # Elasticsearch's, so that a term lands in the same partition.
_MIXERS = np.uint64(0x4CD6944C5CC20B6D), np.uint64(0xFC12C5B19D3259E9)
_FARTHEST_INSTANT = 2**62


@singledispatch
def round_values(steps: Steps, values: Any) -> Keys:
    """The key of each of the ascending `values`."""
    raise TypeError(steps)


@round_values.register
def _round_numbers(steps: NumberSteps, values: Array) -> Keys:
    return np.floor((values - steps.offset) / steps.width) * steps.width + steps.offset


@round_values.register
def _round_dates(steps: DateSteps, values: Array) -> Keys:
    return steps.rounding.round_all(
        values.clip(-_FARTHEST_INSTANT if values.dtype.kind != "u" else 0, _FARTHEST_INSTANT).astype(np.int64)
    )


@round_values.register
def _round_addresses(steps: Networks, values: Terms) -> Keys:
    networks = values.blob.reshape(-1, 16) & netmask(steps)
    if not steps.ipv6:
        networks[:, 10:12] = 0xFF
    return Terms.from_arrays(networks.ravel(), values.starts)


def netmask(steps: Networks) -> U8:
    """16 bytes, of which an IPv4 address takes the last four."""
    first = 0 if steps.ipv6 else 96
    bits = np.arange(128)
    return np.packbits((bits >= first) & (bits < first + steps.prefix_length))


@round_values.register
def _round_points(steps: GeoCells, values: Array) -> Keys:
    if steps.tiles:
        x, y = _tile_of(*geo.decode(values), steps.precision)
        return (steps.precision << TILE_BITS | x) << TILE_BITS | y
    north, east = (half + 2**31 for half in geo.split(values))
    keys = np.zeros(len(values), np.int64)
    for bit in range(5 * steps.precision):
        keys = keys << 1 | (north if bit % 2 else east) >> (31 - bit // 2) & 1
    return keys


def _tile_of(lat: F64, lon: F64, zoom: int) -> tuple[I64, I64]:
    sine = np.sin(np.radians(lat))
    shares = (lon + 180) / 360, 0.5 - np.log((1 + sine) / (1 - sine)) / (4 * np.pi)
    x, y = (np.floor(share * 2**zoom).clip(0, 2**zoom - 1).astype(np.int64) for share in shares)
    return x, y


def cell_name(steps: GeoCells, key: int) -> str:
    if steps.tiles:
        rest, y = divmod(key, 1 << TILE_BITS)
        return f"{steps.precision}/{rest % (1 << TILE_BITS)}/{y}"
    return "".join(geo.GEOHASH_DIGITS[key >> 5 * place & 31] for place in reversed(range(steps.precision)))


def steps_flags(steps: Steps | None, keys: Any) -> Bools | None:
    """Marks the cells that overlap a grid's box. None if every key is wanted."""
    if not isinstance(steps, GeoCells) or steps.box is None:
        return None
    box = steps.box
    south, north, west, east = (_tile_edges if steps.tiles else _geohash_edges)(keys, steps.precision)
    sides = east > box.west, west < box.east
    overlap: Bools = (north > box.south) & (south < box.north)
    return overlap & (sides[0] | sides[1] if box.east < box.west else sides[0] & sides[1])


def _tile_edges(keys: I64, zoom: int) -> tuple[F64, ...]:
    x, y = (keys >> shift & (1 << TILE_BITS) - 1 for shift in (TILE_BITS, 0))
    south, north = (np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * row / 2**zoom)))) for row in (y + 1, y))
    return south, north, x / 2**zoom * 360 - 180, (x + 1) / 2**zoom * 360 - 180


def _geohash_edges(keys: I64, length: int) -> tuple[F64, ...]:
    corner, extent = [np.full(len(keys), -180.0), np.full(len(keys), -90.0)], [360.0, 180.0]
    for bit in range(5 * length):
        extent[bit % 2] /= 2
        corner[bit % 2] += (keys >> (5 * length - 1 - bit) & 1) * extent[bit % 2]
    return corner[1], corner[1] + extent[1], corner[0], corner[0] + extent[0]


def key_filter_flags(key_filter: KeyFilter, keys: Keys) -> Bools:
    if key_filter.partition:
        which, count = key_filter.partition
        in_partition: Bools = _hashes(keys) % count == which
        return in_partition
    flags = np.full(len(keys), key_filter.include is None)
    if key_filter.include is not None:
        flags[_selected(key_filter.include, keys)] = True
    if key_filter.exclude is not None:
        flags[_selected(key_filter.exclude, keys)] = False
    return flags


def _selected(selection: str | tuple[Value, ...], keys: Keys) -> Array | list[int]:
    if not isinstance(selection, str):
        return [code for code, found in (seek(keys, value) for value in selection) if found]
    from esplan.executor.dictionary.intersect import matching_ordinals
    from esplan.grammar.regexp import regexp_automaton

    assert isinstance(keys, Terms)
    return matching_ordinals(regexp_automaton(selection), keys)


def _hashes(keys: Keys) -> I64:
    if isinstance(keys, Terms):
        import mmh3

        spend(len(keys) * PYTHON_STEP)
        return np.fromiter((mmh3.hash(term, _PARTITION_SEED) for term in keys), np.int64, len(keys))
    bits = keys.view(np.int64)
    mixed = (bits ^ (bits >> 63) & (2**63 - 1) if keys.dtype == np.float64 else bits).view(np.uint64)
    for shift, factor in zip((32, 29), _MIXERS, strict=True):
        mixed = (mixed ^ mixed >> shift) * factor
    return (mixed ^ mixed >> 32).view(np.int64)
