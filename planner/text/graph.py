"""Analysed text as a line of slots, or as a graph where one token spans several others."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from esplan.schema.analysis import Analyzer, Token

_SHORT_TEXT = 1_000


class Line(NamedTuple):
    """`slots[i]` holds the terms at `positions[i]`."""

    slots: tuple[tuple[str, ...], ...]
    positions: tuple[int, ...]


class Edge(NamedTuple):
    """A token between two states. `gap` counts the removed positions before it."""

    start: int
    end: int
    term: str
    gap: int


class Section(NamedTuple):
    """The part of a graph between two states that every path goes through."""

    edges: tuple[Edge, ...]

    @property
    def branches(self) -> bool:
        return len({(edge.start, edge.end) for edge in self.edges}) > 1

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(edge.term for edge in self.edges)

    def paths(self) -> Iterator[Line]:
        """There may be exponentially many, so count them as they come."""
        leaving = {start: list(edges) for start, edges in groupby(self.edges, lambda edge: edge.start)}
        pending: list[tuple[Edge, ...]] = [(edge,) for edge in reversed(leaving[self.edges[0].start])]
        while pending:
            path = pending.pop()
            if following := leaving.get(path[-1].end):
                pending += [(*path, edge) for edge in reversed(following)]
            else:
                yield _line_along(path)


class Graph(NamedTuple):
    edges: tuple[Edge, ...]

    def sections(self) -> Iterator[Section]:
        pending: list[Edge] = []
        reach = 0
        for edge in self.edges:
            if pending and edge.start >= reach:
                yield Section(tuple(pending))
                pending = []
            pending.append(edge)
            reach = max(reach, edge.end)
        yield Section(tuple(pending))

    def paths(self) -> Iterator[Line]:
        return Section(self.edges).paths()


def analyse(analyzer: Analyzer, text: str) -> Line | Graph:
    if (scanner := analyzer.scanner) and len(text) <= _SHORT_TEXT:
        slots = tuple(map(analyzer.terms_of_word.__getitem__, scanner.words(text)))
        if all(slots):
            return Line(slots, tuple(range(len(slots))))
        return Line(tuple(filter(None, slots)), tuple(i for i, slot in enumerate(slots) if slot))
    tokens = analyzer.tokens(text)
    if len(tokens) > 1 and not analyzer.disables_graph and any(token.position_length > 1 for token in tokens):
        return Graph(edges) if (edges := _on_whole_paths(_edges(tokens))) else Line((), ())
    stacks = {position: tuple(t.term for t in stack) for position, stack in groupby(tokens, _position)}
    return Line(tuple(stacks.values()), tuple(stacks))


def _position(token: Token) -> int:
    return token.position


def _edges(tokens: Sequence[Token]) -> list[Edge]:
    """A token after a removed one starts where the removed one did, which keeps the graph connected."""
    edges, start = [], 0
    for position, stack in groupby(tokens, _position):
        edges += [Edge(start, position + t.position_length, t.term, position - start) for t in stack]
        start = position + 1
    return edges


def _on_whole_paths(edges: list[Edge]) -> tuple[Edge, ...]:
    reached, leading_on = {0}, {max(edge.end for edge in edges)}
    for edge in edges:
        if edge.start in reached:
            reached.add(edge.end)
    for edge in reversed(edges):
        if edge.end in leading_on:
            leading_on.add(edge.start)
    return tuple(edge for edge in edges if edge.start in reached and edge.end in leading_on)


def _line_along(path: Sequence[Edge]) -> Line:
    positions, position = [], -1
    for edge in path:
        position += 1 + edge.gap
        positions.append(position)
    return Line(tuple((edge.term,) for edge in path), tuple(positions))
