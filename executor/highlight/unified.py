"""The unified highlighter: the passages around matches, ranked as little documents by BM25."""

import math
from bisect import bisect_left
from collections.abc import Hashable
from operator import itemgetter

from esplan.executor.highlight import boundaries
from esplan.executor.highlight.markup import marked
from esplan.executor.highlight.matches import Finder, value_spans
from esplan.planner.highlight import FieldPlan, Style
from esplan.planner.queries.patterns import MultiTerm

K1, B = 1.2, 0.75
SENTENCE_LENGTH = 87  # What Lucene takes for the usual one.
_BLANKS = "".join(map(chr, range(33)))

Hit = tuple[int, int, Hashable]  # start, end, and what counts as its term
Passage = tuple[int, int, list[Hit]]  # start, end, and the hits between

_start = itemgetter(0)


def highlight(plan: FieldPlan, texts: list[str], finders: list[Finder]) -> list[str]:
    style, content = plan.style, "\0".join(texts)
    hits = _hits(plan, texts, finders)
    passages = _passages(plan, texts, hits) if hits else _opening(texts, style.no_match_size)
    most = style.number_of_fragments or len(passages)
    if len(passages) > 1 and (len(passages) > most or style.order == "score"):
        frequencies = _frequencies(hits)
        passages.sort(key=lambda each: (_score(each, frequencies, len(content)), each[0]), reverse=True)
        passages = passages[:most] if style.order == "score" else sorted(passages[:most], key=_start)
    fragments = []
    for start, end, own in passages:
        fragment = marked(content, start, end, [(first, last, 0) for first, last, _ in own], style)
        fragment = fragment.strip(_BLANKS) if style.number_of_fragments else fragment
        if fragment and not fragment.isspace():
            fragments.append(fragment)
    return fragments


def _hits(plan: FieldPlan, texts: list[str], finders: list[Finder]) -> list[Hit]:
    if len(finders) == 1 and finders[0].only_terms and finders[0].analyzer.scanner:
        return finders[0].analyzer.places_of(texts, finders[0].by_term)  # type: ignore[return-value]
    hits: dict[Hit, None] = {}
    for finder in finders:
        for tokens, clause in finder.find(texts):
            if isinstance(clause.query, MultiTerm) or (plan.whole_matches and len(tokens) > 1):
                hits[tokens[0].start, tokens[-1].end, clause] = None
            else:
                for token in tokens:
                    hits[token.start, token.end, token.term] = None
    return sorted((hit for hit in hits if hit[0] < hit[1]), key=lambda hit: hit[:2])


def _passages(plan: FieldPlan, texts: list[str], hits: list[Hit]) -> list[Passage]:
    whole_values = plan.style.number_of_fragments == 0 or plan.field.kind != "text"
    passages: list[Passage] = []
    at = base = 0
    for text in texts:
        cutter, limit = None if whole_values else _Cutter(text, plan.style), base + len(text)
        while at < len(hits) and hits[at][0] < limit:
            start, end = cutter.around(hits[at][0] - base) if cutter else (0, len(text))
            first, at = at, bisect_left(hits, base + end, at + 1, key=_start)
            passages.append((base + start, base + end, hits[first:at]))
        base = limit + 1
    return passages


class _Cutter:
    """Passages of one value, asked for from left to right.

    A passage is as many whole sentences as fit the fragment size. A longer sentence is cut between words.
    """

    def __init__(self, text: str, style: Style) -> None:
        self.text, self.size, self.by_word = text, style.fragment_size, style.boundary_scanner == "word"
        self.words, self.sentences = boundaries.Words(text), boundaries.sentences(text)
        self.window_end = self.end = 0

    def around(self, offset: int) -> tuple[int, int]:
        past = offset + 1
        if self.by_word or self.size <= 0:
            units = self.words if self.by_word else self.sentences
            return units.before(past), units.after(offset)
        if past < self.window_end:
            start = self.end
        else:
            start = self.sentences.before(past)
            self.window_end = self._window_end(start, max(past, start + self.size))
        end, size = self.window_end, self.size
        if end - start > size:
            if past - size > start:
                start = max(start, self.words.before(past - size))
            if (reach := max(past, start + size)) < end:
                end = min(end, self.words.after(reach))
        self.end = end
        return start, end

    def _window_end(self, start: int, reach: int) -> int:
        end = len(self.text) if reach >= len(self.text) else self.sentences.before(reach + 1)
        return end if end > start else self.sentences.after(reach)


def _frequencies(hits: list[Hit]) -> dict[Hashable, int]:
    """For so few, a Counter takes three times as long."""
    counts: dict[Hashable, int] = {}
    for _, _, term in hits:
        counts[term] = counts.get(term, 0) + 1
    return counts


def _score(passage: Passage, frequencies: dict[Hashable, int], length: int) -> float:
    (start, end, hits), sentence_count = passage, 1 + length / SENTENCE_LENGTH
    damping = K1 * (1 - B + B * (end - start) / SENTENCE_LENGTH)
    total = 0.0
    for term, count in _frequencies(hits).items():
        total += count / (count + damping) * math.log(1 + (sentence_count + 0.5) / (frequencies[term] + 0.5))
    return total * (1 + 1 / math.log(SENTENCE_LENGTH + start))


def _opening(texts: list[str], size: int) -> list[Passage]:
    """The start of the first value, for a field with no match."""
    for text, (base, _) in zip(texts, value_spans(texts), strict=True):
        if text and size > 0:
            return [(base, base + boundaries.Words(text).after(size), [])]
    return []
