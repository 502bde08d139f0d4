"""Building a graph, from nothing or on top of an older one. The same input gives the same graph."""

import math
from typing import NamedTuple

import numpy as np

from esplan.runtime.arrays import I32, I64, U64, frozen
from esplan.runtime.intrinsics import widen
from esplan.runtime.kernel import kernel, launch
from esplan.runtime.ragged import spans, starts_of
from esplan.storage.hnsw.codes import Codes, closeness, fetch_code
from esplan.storage.hnsw.heap import key_of, node_of, ordered, push, sort_heap
from esplan.storage.hnsw.walk import NO_NODE, Graph, Scratch, descend, links_row, top_level, walk

SEED = 42
AT_A_TIME = 4096  # Between calls of the kernel, Ctrl-C is heard.


class Inheritance(NamedTuple):
    graph: Graph
    moved: I32
    """The new number of each of its nodes, or NO_NODE."""


def build_graph(codes: Codes, m: int, beam: int, inherited: Inheritance | None = None) -> Graph:
    """Nodes go in at random. In the order of writing, a run of like documents would close in on itself."""
    count, random = len(codes.values), np.random.default_rng(SEED)
    levels = (random.standard_exponential(count) / math.log(max(m, 2))).astype(np.int32)
    order = random.permutation(count).astype(np.int32)
    if inherited:
        graph, kept = _inherit(inherited, levels, m)
        entry, order = int(kept[levels[kept].argmax()]), order[~np.isin(order, kept)]
    else:
        graph, entry, order = _unlinked(levels, m), int(order[0]), order[1:]
    scratch, everyone = Scratch.of(max(count, 2 * m)), np.empty(0, np.uint64)
    for first in range(0, len(order), AT_A_TIME):
        part = order[first : first + AT_A_TIME]
        entry = launch(insert, len(order) * beam * m)(graph, codes, part, entry, beam, everyone, scratch)
    return Graph(frozen(graph.links), frozen(graph.upper), entry)


def _unlinked(levels: I32, m: int) -> Graph:
    upper = (starts_of(levels) + len(levels)).astype(np.int32)
    return Graph(np.full((upper[-1], 2 * m), NO_NODE, np.int32), upper, 0)


def _inherit(inherited: Inheritance, levels: I32, m: int) -> tuple[Graph, I32]:
    """A graph with the old one's links, and the nodes that have them. Those get their old `levels` back."""
    old, moved = inherited
    survivors = np.flatnonzero(moved != NO_NODE)
    kept, heights = moved[survivors], np.diff(old.upper)[survivors]
    levels[kept] = heights
    graph = _unlinked(levels, m)
    old_rows = np.concatenate([survivors, spans(old.upper[survivors], heights)])
    new_rows = np.concatenate([kept, spans(graph.upper[kept], heights)])
    links = np.append(moved, np.int32(NO_NODE))[old.links[old_rows]]
    graph.links[new_rows] = np.take_along_axis(links, (links == NO_NODE).argsort(kind="stable"), 1)
    return graph, kept


@kernel
def insert(
    graph: Graph, codes: Codes, nodes: I32, entry: int, beam: int, everyone: U64, scratch: Scratch
) -> int:
    """Link `nodes` into the graph. Returns its entry."""
    width = graph.links.shape[1]
    for i in range(len(nodes)):
        node = widen(nodes[i])
        top = top_level(graph, node)
        start = descend(graph, codes, codes, node, entry, top)
        for level in range(min(top, top_level(graph, entry)), -1, -1):
            found, _ = walk(
                graph, codes, codes, node, level, start, beam, nodes, everyone, len(scratch.trail), scratch
            )
            sort_heap(scratch.best, found)
            start, most = widen(scratch.best[0]), width // 2 if level else width
            own = graph.links[links_row(graph, node, level)][: width // 2]
            for j in range(_choose(codes, scratch.best[:found], own)):
                other = widen(own[j])
                _link(
                    codes, other, graph.links[links_row(graph, other, level)][:most], node, scratch.frontier
                )
        if top > top_level(graph, entry):
            entry = node
    return entry


@kernel
def _choose(codes: Codes, candidates: I64, links: I32) -> int:
    """Fill `links` with the closest candidates that are no closer to one already taken, and count them."""
    taken = 0
    for i in range(len(candidates)):
        node, bar, j = node_of(candidates[i]), candidates[i] >> 32, 0
        while j < taken and ordered(closeness(codes, node, codes, widen(links[j]))) <= bar:
            j += 1
        if j == taken:
            links[taken] = node
            taken += 1
            if taken == len(links):
                break
    links[taken:] = NO_NODE
    return taken


@kernel
def _link(codes: Codes, node: int, links: I32, newcomer: int, keys: I64) -> None:
    """Add to the links of `node`, and choose among them if they are too many."""
    for i in range(len(links)):
        if links[i] == NO_NODE:
            links[i] = newcomer
            return
    for i in range(len(links)):
        fetch_code(codes, widen(links[i]))
    for i in range(len(links) + 1):
        other = widen(links[i]) if i < len(links) else newcomer
        push(keys, i, key_of(closeness(codes, node, codes, other), other))
    sort_heap(keys, len(links) + 1)
    _choose(codes, keys[: len(links) + 1], links)
