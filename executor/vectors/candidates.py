"""Which of a segment's vectors are worth scoring exactly, as their codes tell."""

import numpy as np

from esplan.runtime.arrays import F32, I32, U64
from esplan.runtime.bitsets import has_bit, list_bits
from esplan.runtime.intrinsics import widen
from esplan.runtime.kernel import kernel
from esplan.storage.hnsw.codes import AHEAD, FACTORS, Codes, closeness, doubt, encode, fetch_code
from esplan.storage.hnsw.heap import key_of, node_of, offer
from esplan.storage.hnsw.walk import GAVE_UP, NO_NODE, Graph, Scratch, descend, next_allowed, walk

SPREAD = 4  # Rounding errors cancel: their sum hardly ever passes SPREAD / sqrt(dims) of its bound.


@kernel(allocates=True)
def find_candidates(
    graph: Graph,
    codes: Codes,
    centre: F32,
    rows: I32,
    allowed: U64,
    query: F32,
    by_angle: bool,
    by_distance: bool,
    slack: float,
    k: int,
    beam: int,
    budget: int,
    scratch: Scratch,
) -> tuple[I32, int, bool]:
    """The nodes, the comparisons made, and whether a walk found them.

    With no `beam`, or if the walk passes its `budget`, a scan finds them, and the `k` nearest are among them
    for certain. `query` is one row. An empty `allowed` allows every row.
    """
    target = Codes(np.zeros((1, codes.values.shape[1]), np.int8), np.empty((1, FACTORS), np.float32))
    encode(query, centre, by_angle, by_distance, target, 0)
    count, compared, caution = GAVE_UP, 0, 1.0
    if beam:
        start = descend(graph, codes, target, 0, graph.entry, 0)
        count, compared = walk(graph, codes, target, 0, 0, start, beam, rows, allowed, budget, scratch)
        count = _list_best(graph, rows, allowed, count, k, scratch)
    walked = count >= k
    if walked:
        caution = min(SPREAD / np.sqrt(len(centre)), 1.0)
    else:
        count = _list_allowed(rows, allowed, scratch.trail)
        compared += count
    count = _shortlist(codes, target, count, k, np.float32(caution), np.float32(slack), scratch)
    return scratch.trail[:count].copy(), compared, walked


@kernel
def _list_best(graph: Graph, rows: I32, allowed: U64, found: int, k: int, scratch: Scratch) -> int:
    """Put in the trail what a walk has found, with up to `k` twins of each."""
    count = 0
    for i in range(found):
        node, end = next_allowed(graph, node_of(scratch.best[i]), rows, allowed), count + k
        while node != NO_NODE and count < end:
            scratch.trail[count] = node
            count += 1
            node = next_allowed(graph, widen(graph.twins[node]), rows, allowed)
    return count


@kernel
def _list_allowed(rows: I32, allowed: U64, nodes: I32) -> int:
    if len(allowed) and rows[-1] == len(rows) - 1:  # Nodes are rows.
        count = list_bits(allowed[: len(rows) >> 6], 0, nodes)
        first = len(rows) >> 6 << 6
    else:
        count = first = 0
    for node in range(first, len(rows)):
        nodes[count] = node
        count += widen(not len(allowed) or has_bit(allowed, widen(rows[node])))
    return count


@kernel
def _shortlist(
    codes: Codes, target: Codes, count: int, k: int, caution: np.float32, slack: np.float32, scratch: Scratch
) -> int:
    """Keep those of the first `count` of the trail that at best beat the k-th at its worst."""
    _, nodes, hopeful, worst = scratch
    kept = known = 0
    for i in range(count):
        fetch_code(codes, widen(nodes[min(i + AHEAD, count - 1)]))
        node = widen(nodes[i])
        estimate, margin = closeness(target, 0, codes, node), doubt(target, 0, codes, node) * caution + slack
        if not np.isfinite(estimate + margin):
            estimate, margin = np.float32(0), np.float32(np.inf)
        hopeful[kept] = key_of(estimate + margin, node)
        if known < k or hopeful[kept] >= worst[0]:
            kept += 1
            known = offer(worst, known, k, key_of(estimate - margin, node))
    count = 0
    for i in range(kept):
        nodes[count] = node_of(hopeful[i])
        count += widen(hopeful[i] >= worst[0])
    return count
