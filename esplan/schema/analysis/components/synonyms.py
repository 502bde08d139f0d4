"""Synonyms, as a graph or stacked flat, and flattening a graph."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from esplan.runtime.errors import EsplanError
from esplan.schema.analysis.analyzer import Analyzer
from esplan.schema.analysis.options import Options, token_filter
from esplan.schema.analysis.tokens import Filter, Step, Stream, Token

Words = tuple[str, ...]
MAX_PAIRS = 2_000_000


@dataclass(slots=True)
class _Entry:
    outputs: dict[Words, None] = field(default_factory=dict)  # An ordered set.
    keeps_original: bool = False


class Synonyms:
    """The rules, with their words analysed by the steps that stand before the filter."""

    def __init__(self, options: Options) -> None:
        options.refuse("synonyms_set")
        self.entries: dict[Words, _Entry] = defaultdict(_Entry)
        self.prefixes: set[Words] = set()
        self.pairs = 0
        self.lenient = options.flag("lenient", options.flag("updateable"))
        lines, expand = options.required_lines("synonyms"), options.flag("expand", True)
        rules = options.choice("format", "solr", {"solr": _solr_rules, "wordnet": _wordnet_rules})(lines)
        if options.before is None:
            return
        filters = tuple(step for step in options.before.filters if step.parses_synonyms)
        for number, sides in rules:
            try:
                self._add_rule(replace(options.before, filters=filters), sides, expand)
            except EsplanError as error:
                line = EsplanError(
                    f"Invalid synonym rule at line {number}", "parse_exception", caused_by=error
                )
                raise EsplanError("failed to build synonyms", caused_by=line, help=error.reason) from None

    def _add_rule(self, analyzer: Analyzer, sides: list[list[str]], expand: bool) -> None:
        if len(sides) > 2:
            raise EsplanError("more than one explicit mapping specified on the same line")
        phrases = [[self._words(analyzer, text) for text in side] for side in sides]
        inputs, equivalent = phrases[0], expand and len(sides) == 1
        outputs = phrases[1] if len(sides) == 2 else inputs if expand else inputs[:1]
        self.pairs += len(inputs) * len(outputs)
        if self.pairs > MAX_PAIRS:
            raise EsplanError(f"the rules make more than [{MAX_PAIRS}] pairs of synonyms")
        for i, source in enumerate(inputs):
            for j, target in enumerate(outputs):
                if source and target and not (equivalent and i == j):
                    self.entries[source].outputs[target] = None
                    self.entries[source].keeps_original |= equivalent
            self.prefixes.update(source[:size] for size in range(1, len(source) + 1))

    def _words(self, analyzer: Analyzer, text: str) -> Words:
        stream = analyzer.stream(text)
        faults = [
            f"analyzed to a token ({token.term}) with position increment != 1 (got: {increment})"
            for increment, token in stream.steps()
            if increment != 1
        ] or ["was completely eliminated by analyzer"] * (not stream.tokens)
        if faults and not self.lenient:
            raise EsplanError(f"term: {text} {faults[0]}")
        return () if faults else tuple(token.term for token in stream.tokens)

    def _matches(self, tokens: list[Token]) -> Iterator[tuple[int, int, _Entry | None]]:
        """The longest match at each place in turn, or a single token without one."""
        start = 0
        while start < len(tokens):
            end, entry = start + 1, None
            words: Words = ()
            for ahead in range(start, len(tokens)):
                words += (tokens[ahead].term,)
                if words not in self.prefixes:
                    break
                if words in self.entries:
                    end, entry = ahead + 1, self.entries[words]
            yield start, end, entry
            start = end

    def graph(self, stream: Stream) -> Iterator[Step]:
        steps, owed = list(stream.steps()), 0
        for start, end, entry in self._matches(stream.tokens):
            if entry is None:
                yield steps[start][0] + owed, steps[start][1]
                owed = 0
                continue
            matched = stream.tokens[start:end]
            span = matched[0].start, matched[-1].end
            paths = [[Token(word, 0, *span, "SYNONYM") for word in words] for words in entry.outputs]
            previous = -1 - owed
            for token in _side_by_side([*paths, matched] if entry.keeps_original else paths):
                yield token.position - previous, token
                previous, owed = token.position, token.position_length - 1

    def stacked(self, stream: Stream) -> Iterator[Step]:
        """The words of each synonym stand on the tokens that follow, whatever those are."""
        steps = list(stream.steps())
        stacks: dict[int, list[Step]] = defaultdict(list)
        for start, end, entry in self._matches(stream.tokens):
            if entry is None or entry.keeps_original:
                for at in range(start, end):
                    stacks[at].insert(0, steps[at])
            for words in entry.outputs if entry else ():
                for at, word in enumerate(words, start):
                    under = stream.tokens[min(at, len(steps) - 1)]
                    token = Token(word, 0, under.start, under.end, "SYNONYM")
                    if len(words) == 1:
                        token.end = stream.tokens[end - 1].end
                        token.position_length = end - start if entry and entry.keeps_original else 1
                    stacks[at].append((1, token))
        for _, stack in sorted(stacks.items()):
            yield stack[0]
            yield from ((0, token) for _, token in stack[1:])


def _side_by_side(paths: list[list[Token]]) -> list[Token]:
    """Paths from position 0 to one common end, each through positions of its own."""
    end, used = 1 + sum(len(path) - 1 for path in paths), 0
    for path in paths:
        nodes = [0, *range(used + 1, used + len(path)), end]
        used += len(path) - 1
        for at, token in enumerate(path):
            token.position, token.position_length = nodes[at], nodes[at + 1] - nodes[at]
    return sorted((token for path in paths for token in path), key=lambda token: token.position)


def _solr_rules(lines: list[str]) -> Iterator[tuple[int, list[list[str]]]]:
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#"):
            sides = [re.findall(r"(?:\\.|[^,])+", side) for side in re.split(r"(?<!\\)=>", line) if side]
            yield number, [[re.sub(r"\\(.)", r"\1", text).strip() for text in side] for side in sides or [[]]]


def _wordnet_rules(lines: list[str]) -> Iterator[tuple[int, list[list[str]]]]:
    for _, group in groupby(enumerate(lines, 1), lambda entry: entry[1][2:11]):
        numbers, facts = zip(*group, strict=True)
        yield numbers[0], [[fact[fact.find("'") + 1 : fact.rfind("'")].replace("''", "'") for fact in facts]]


@token_filter("synonym_graph")
def synonym_graph(options: Options) -> Filter:
    rules = Synonyms(options)
    return Filter(
        lambda s: s.renumbered(rules.graph(s)), parses_synonyms=False, search_only=options.flag("updateable")
    )


@token_filter("synonym")
def synonym(options: Options) -> Filter:
    rules = Synonyms(options)
    return Filter(
        lambda s: s.renumbered(rules.stacked(s)),
        parses_synonyms=False,
        search_only=options.flag("updateable"),
    )


@token_filter("flatten_graph")
def flatten_graph(_: Options) -> Filter:
    return Filter(_flatten)


def _flatten(stream: Stream) -> Stream:
    """Move each node to the length of the longest path that reaches it."""
    depth: dict[int, int] = {}
    node = -1
    for token in stream.tokens:
        if token.position not in depth:
            depth[token.position] = depth.get(node, -1) + token.position - node
        node, target = token.position, token.position + token.position_length
        depth[target] = max(depth.get(target, 0), depth[node] + 1)
    for token in stream.tokens:
        target = depth[token.position + token.position_length]
        token.position = depth[token.position]
        token.position_length = max(target - token.position, 1)
    tokens = sorted(stream.tokens, key=lambda token: token.position)
    _narrow_offsets(tokens)
    return Stream(tokens, stream.size - node + depth.get(node, node), stream.end)


def _narrow_offsets(tokens: list[Token]) -> None:
    """Tokens that share a position share its latest start, and those that end together the earliest end."""
    starts: dict[int, int] = {}
    ends: dict[int, int] = {}
    for token in tokens:
        node, target = token.position, token.position + token.position_length
        starts[node] = max(token.start, starts.get(node, 0))
        ends[target] = min(token.end, ends.get(target, token.end))
    latest = 0
    for token in tokens:
        token.start = latest = max(latest, starts[token.position])
        token.end = max(latest, ends[token.position + token.position_length])
