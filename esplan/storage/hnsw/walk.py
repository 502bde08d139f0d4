"""Walking the graph towards a target, which is row `target` of some `codes`."""

from typing import NamedTuple

import numpy as np

from esplan.runtime.arrays import I32, I64, U64, frozen
from esplan.runtime.bitsets import ONE, ZERO, has_bit
from esplan.runtime.intrinsics import widen
from esplan.runtime.kernel import kernel
from esplan.runtime.ragged import spans
from esplan.runtime.simd import preload
from esplan.storage.hnsw.codes import AHEAD, Codes, closeness, fetch_code
from esplan.storage.hnsw.heap import key_of, node_of, offer, push, replace_top

NO_NODE = -1
GAVE_UP = -1


class Graph(NamedTuple):
    """A node is a vector's place in its segment. Its neighbours are a row of `links`, up to a NO_NODE.

    Row n is node n's on level 0, which has every node. Its higher levels have the rows from `upper[n]` to
    `upper[n + 1]`, of which they fill at most half.

    Of nodes with one code, only one has links, since many would trap a walk among themselves. The others
    follow it in a chain: `twins[n]` is the next, or NO_NODE.
    """

    links: I32
    upper: I32
    twins: I32
    entry: int  # A node of the top level.

    def fits(self, nodes: int) -> bool:
        """Whether no walk can leave the arrays. NO_GRAPH is never walked."""
        if not len(self.links):
            return True
        levels = np.diff(self.upper)
        if (
            len(levels) != nodes
            or (self.upper[0], self.upper[-1]) != (nodes, len(self.links))
            or levels.min() < 0
        ):
            return False
        if not (0 <= self.entry < nodes and NO_NODE <= self.links.min() <= self.links.max() < nodes):
            return False
        followers = self.twins[self.twins != NO_NODE]
        if len(self.twins) != nodes or not np.isin(followers, np.arange(nodes)).all():
            return False
        if (
            len(np.unique(followers)) < len(followers)
            or np.isin(followers, [self.entry, *np.unique(self.links)]).any()
        ):
            return False
        level_of_row, above = spans(np.ones_like(levels), levels), self.links[nodes:]
        return bool(((above == NO_NODE) | (levels[above] >= level_of_row[:, None])).all())


NO_GRAPH = Graph(
    frozen(np.empty((0, 0), np.int32)), frozen(np.empty(0, np.int32)), frozen(np.empty(0, np.int32)), 0
)


class Scratch(NamedTuple):
    """Room for one walk at a time on a graph of up to `len(trail) - 1` nodes."""

    seen: U64  # All zero between walks.
    trail: I32
    frontier: I64
    best: I64

    @classmethod
    def of(cls, nodes: int) -> "Scratch":
        seen, trail = np.zeros(nodes // 64 + 1, np.uint64), np.empty(nodes + 1, np.int32)
        return cls(seen, trail, np.empty(nodes + 1, np.int64), np.empty(nodes + 1, np.int64))


@kernel(inline=True)
def top_level(graph: Graph, node: int) -> int:
    return widen(graph.upper[node + 1]) - widen(graph.upper[node])


@kernel(inline=True)
def links_row(graph: Graph, node: int, level: int) -> int:
    return widen(graph.upper[node]) + level - 1 if level else node


@kernel
def descend(graph: Graph, nodes: Codes, codes: Codes, target: int, entry: int, level: int) -> int:
    """Go greedily through the levels above `level`. Returns the key of the node that this ends at."""
    best = key_of(closeness(codes, target, nodes, entry), entry)
    for above in range(top_level(graph, entry), level, -1):
        before = best - 1
        while best > before:
            before, links, count = best, graph.links[links_row(graph, node_of(best), above)], 0
            while count < len(links) and links[count] != NO_NODE:
                fetch_code(nodes, widen(links[count]))
                count += 1
            for i in range(count):
                node = widen(links[i])
                best = max(best, key_of(closeness(codes, target, nodes, node), node))
    return best


@kernel
def walk(
    graph: Graph,
    nodes: Codes,
    codes: Codes,
    target: int,
    level: int,
    start: int,
    beam: int,
    rows: I32,
    allowed: U64,
    budget: int,
    scratch: Scratch,
) -> tuple[int, int]:
    """Leave in `scratch.best` a heap of the `beam` closest nodes found from the key `start`.

    Unless `allowed` is empty, only nodes whose `rows` are in it count, though the walk leads through all.
    Returns their number, or GAVE_UP after more than `budget` comparisons, and the comparisons.
    """
    seen, trail, frontier, best = scratch
    trail[0], frontier[0] = node_of(start), ~start
    seen[node_of(start) >> 6] = ONE << np.uint64(node_of(start) & 63)
    listed, fetched, compared, waiting, found = 1, 1, 1, 1, 0
    if not len(allowed) or next_allowed(graph, node_of(start), rows, allowed) != NO_NODE:
        best[0], found = start, 1
    while compared <= budget:
        # The next node's links are listed a little early, so that memory is never idle.
        while listed - compared <= AHEAD and waiting and (found < beam or ~frontier[0] >= best[0]):
            listed = _add_unseen(
                graph.links[links_row(graph, node_of(~frontier[0]), level)], seen, trail, listed
            )
            waiting -= 1
            replace_top(frontier, waiting, frontier[waiting])
            if listed > compared:
                break
        if compared == listed:
            break
        while fetched < min(listed, compared + AHEAD):
            fetch_code(nodes, widen(trail[fetched]))
            fetched += 1
        node = widen(trail[compared])
        compared += 1
        key = key_of(closeness(codes, target, nodes, node), node)
        if found < beam or key > best[0]:
            _fetch_links(graph.links, node)
            push(frontier, waiting, ~key)
            waiting += 1
            if not len(allowed) or next_allowed(graph, node, rows, allowed) != NO_NODE:
                found = offer(best, found, beam, key)
    for i in range(listed):
        seen[trail[i] >> 6] = ZERO
    return found if compared <= budget else GAVE_UP, compared


@kernel(inline=True)
def next_allowed(graph: Graph, node: int, rows: I32, allowed: U64) -> int:
    """The first of `node` and the twins behind it whose row is allowed, or NO_NODE."""
    while node != NO_NODE and len(allowed) and not has_bit(allowed, widen(rows[node])):
        node = widen(graph.twins[node])
    return node


@kernel(inline=True)
def _add_unseen(links: I32, seen: U64, trail: I32, end: int) -> int:
    """Whether a node was seen is a coin's toss, so nothing branches on it."""
    for i in range(len(links)):
        node = widen(links[i])
        if node == NO_NODE:
            break
        word, bit = seen[node >> 6], ONE << np.uint64(node & 63)
        seen[node >> 6] = word | bit
        trail[end] = node
        end += widen(word & bit == ZERO)
    return end


@kernel(inline=True)
def _fetch_links(links: I32, node: int) -> None:
    preload(links, node * links.shape[1])
    preload(links, (node + 1) * links.shape[1] - 1)
