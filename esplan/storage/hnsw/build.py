"""Building a graph, from nothing or on top of an older one. The same input gives the same graph."""

import math
from typing import NamedTuple

import numpy as np

from esplan.runtime.arrays import I32, I64, U64, Array, frozen
from esplan.runtime.intrinsics import widen
from esplan.runtime.kernel import kernel, launch
from esplan.runtime.ragged import spans, starts_of
from esplan.storage.hnsw.codes import Codes, closeness, fetch_code
from esplan.storage.hnsw.heap import key_of, node_of, ordered, push, sort_heap
from esplan.storage.hnsw.walk import NO_NODE, Graph, Scratch, descend, links_row, top_level, walk

SEED = 42
AT_A_TIME = 4096  # Between calls of the kernel, Ctrl-C is heard.
_NONE = np.empty(0, np.int32)


class Inheritance(NamedTuple):
    graph: Graph
    moved: I32
    """The new number of each of its nodes, or NO_NODE."""


def build_graph(codes: Codes, m: int, beam: int, inherited: Inheritance | None = None) -> Graph:
    count, random = len(codes.values), np.random.default_rng(SEED)
    levels = (random.standard_exponential(count) / math.log(max(m, 2))).astype(np.int32)
    survivors, kept = _survivors(inherited) if inherited else (_NONE, _NONE)
    twins = _chain_twins(codes, kept, random)
    followers = twins[twins != NO_NODE]
    levels[followers] = 0
    if inherited:
        levels[kept] = np.diff(inherited.graph.upper)[survivors]
    upper = (starts_of(levels) + count).astype(np.int32)
    graph = Graph(np.full((upper[-1], 2 * m), NO_NODE, np.int32), upper, twins, 0)
    if inherited:
        _copy_links(inherited, survivors, graph)
    order = random.permutation(np.setdiff1d(np.arange(count, dtype=np.int32), np.append(kept, followers)))
    if not len(kept):
        kept, order = order[:1], order[1:]
    entry = _insert_all(graph, codes, order, len(kept), int(kept[levels[kept].argmax()]), beam)
    return Graph(frozen(graph.links), frozen(upper), frozen(twins), entry)


def _survivors(inherited: Inheritance) -> tuple[Array, I32]:
    """The old and the new numbers of the nodes that keep their links."""
    stays, twins = inherited.moved != NO_NODE, inherited.graph.twins
    stays[twins[twins != NO_NODE]] = False
    return np.flatnonzero(stays), inherited.moved[stays]


def _chain_twins(codes: Codes, linked: I32, random: np.random.Generator) -> I32:
    """A node that is `linked` already can only lead a chain."""
    hashes = np.zeros(len(codes.values), np.uint64)
    for words in (codes.values.view(np.uint64), codes.factors.view(np.uint64)):
        hashes += words @ (random.integers(0, 1 << 63, words.shape[1], np.uint64) | np.uint64(1))
    may_follow = np.ones(len(codes.values), np.bool_)
    may_follow[linked] = False
    order = np.lexsort((may_follow, hashes))
    follows = (np.diff(hashes[order]) == 0) & may_follow[order[1:]]
    twins = np.full(len(order), NO_NODE, np.int32)
    twins[order[:-1][follows]] = order[1:][follows]
    return twins


def _copy_links(inherited: Inheritance, survivors: Array, graph: Graph) -> None:
    old, moved = inherited
    kept, heights = moved[survivors], np.diff(old.upper)[survivors]
    old_rows = np.concatenate([survivors, spans(old.upper[survivors], heights)])
    new_rows = np.concatenate([kept, spans(graph.upper[kept], heights)])
    links = np.append(moved, np.int32(NO_NODE))[old.links[old_rows]]
    graph.links[new_rows] = np.take_along_axis(links, (links == NO_NODE).argsort(kind="stable"), 1)


def _insert_all(graph: Graph, codes: Codes, order: I32, present: int, entry: int, beam: int) -> int:
    """In rounds that double the graph, each a random sample so that the graph grows evenly. Within a round,
    nodes that lie close go in together, and so their walks find most codes in the processor's cache.
    """
    scratch = Scratch.of(max(len(graph.twins), graph.links.shape[1]))
    work, everyone = len(order) * beam * graph.links.shape[1], np.empty(0, np.uint64)
    while len(order):
        nodes, order, regions = (
            order[:present],
            order[present:],
            np.empty((min(present, len(order)), 3), np.int32),
        )
        launch(locate, work)(graph, codes, nodes, entry, regions)
        nodes = nodes[np.lexsort(regions.T)]
        for first in range(0, len(nodes), AT_A_TIME):
            entry = launch(insert, work)(
                graph, codes, nodes[first : first + AT_A_TIME], entry, beam, everyone, scratch
            )
        present += len(nodes)
    return entry


@kernel
def locate(graph: Graph, codes: Codes, nodes: I32, entry: int, regions: I32) -> None:
    """`regions[i, j]` becomes a node of level j + 1 that is close to `nodes[i]`."""
    for i in range(len(nodes)):
        near = entry
        for level in range(regions.shape[1] - 1, -1, -1):
            near = node_of(descend(graph, codes, codes, widen(nodes[i]), near, level))
            regions[i, level] = near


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
