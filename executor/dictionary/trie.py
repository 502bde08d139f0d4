"""A term dictionary as a trie, for walks that try too many branches to seek each one."""

from typing import NamedTuple

import numpy as np

from esplan.executor.dictionary.seeking import decode, skip
from esplan.runtime.arrays import I32, I64, U8, U64, frozen
from esplan.runtime.kernel import kernel, launch
from esplan.storage.terms import Terms


class Trie(NamedTuple):
    """Breadth first, so the children of node n are the nodes from `children[n]` up to `children[n + 1]`.

    A node stands for the first `offsets[n]` bytes of term `first_terms[n]`, which end in the code point
    `labels[n]`. A node that only one term passes through has no children. Node 0 is the root.
    """

    labels: I32
    children: I32
    first_terms: I32
    offsets: I32
    longest: I32
    """The bytes of the longest term that passes through each node."""

    def descend(self, prefix: str) -> int:
        """The deepest node on the way to `prefix`, which some term must start with."""
        node = 0
        for letter in prefix:
            first, end = self.children[node : node + 2]
            if first < end:
                node = int(first + self.labels[first:end].searchsorted(ord(letter)))
        return node


def trie_of(terms: Terms) -> Trie:
    """Requires at least one term."""
    return terms.derived.once(Trie, lambda: _new_trie(terms))


def _new_trie(terms: Terms) -> Trie:
    room = np.empty((len(Trie._fields) + 1, len(terms.blob) + 2), np.int32)  # Mostly never touched.
    build = launch(_build, len(terms) * 50)
    count = build(terms.blob, terms.starts, terms.prefixes, Trie(*room[1:]), room[0])
    return Trie(*frozen(room[1:, : count + 1].copy()))


@kernel
def _build(blob: U8, starts: I64, prefixes: U64, trie: Trie, end_terms: I32) -> int:
    labels, children, first_terms, offsets, longest = trie
    labels[0], first_terms[0], offsets[0], end_terms[0] = 0, 0, 0, len(prefixes)
    node, count = 0, 1
    while node < count:
        children[node] = count
        term, end, offset = int(first_terms[node]), int(end_terms[node]), int(offsets[node])
        if end - term == 1 or starts[term] + offset == starts[term + 1]:
            term += 1
        while term < end:
            code, after = decode(blob, int(starts[term]) + offset, int(starts[term + 1]))
            labels[count], first_terms[count], offsets[count] = code, term, after - starts[term]
            term = skip(blob, starts, prefixes, term, offset, code + 1)
            end_terms[count] = term
            count += 1
        node += 1
    children[count] = count
    for node in range(count - 1, -1, -1):
        longest[node] = starts[first_terms[node] + 1] - starts[first_terms[node]]
        for child in range(children[node], children[node + 1]):
            longest[node] = max(longest[node], longest[child])
    return count
