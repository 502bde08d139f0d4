"""The fast vector highlighter's fragments: windows centred on runs of matches, ranked by their boosts."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

from esplan.executor.highlight import boundaries
from esplan.executor.highlight.markup import Mark, marked
from esplan.executor.highlight.matches import Finder, Match, value_spans
from esplan.planner.highlight import FieldPlan, Style

_MARGIN = 6


class Phrase(NamedTuple):
    start: int
    end: int
    marks: list[Mark]
    boost: float


class Window(NamedTuple):
    start: int
    end: int
    phrases: list[Phrase]


def highlight(plan: FieldPlan, texts: list[str], finders: list[Finder]) -> list[str]:
    style, content = plan.style, " ".join(texts) + " "
    phrases = _phrases(texts, finders, style.phrase_limit)
    if style.number_of_fragments:
        windows = list(_windows(phrases, style))
    else:
        windows = [Window(0, len(content), phrases)]
    spans = list(value_spans(texts))
    windows = list(_by_value(windows, spans))
    if style.order == "score":
        windows.sort(key=lambda window: -sum(phrase.boost for phrase in window.phrases))
    if not windows and style.no_match_size > 0:
        windows = [Window(0, min(style.no_match_size, len(texts[0])), [])]
    widen = _widener(content, {end for _, end in spans}, style)
    return [
        marked(content, *widen(window), [mark for phrase in window.phrases for mark in phrase.marks], style)
        for window in windows[: style.number_of_fragments or None]
    ]


def _phrases(texts: list[str], finders: list[Finder], limit: int) -> list[Phrase]:
    """The matches, longest first where they overlap. Each clause of the query takes the next tag."""
    found: list[Phrase] = []
    for finder in finders:
        tags = {query: tag for tag, query in enumerate(dict.fromkeys(c.query for c in finder.clauses))}
        matches = finder.find(texts)
        found += [Phrase(m.start, m.end, _marks(m, tags[m.clause.query]), m.clause.boost) for m in matches]
    phrases: list[Phrase] = []
    for phrase in sorted(found, key=lambda phrase: (phrase.start, -phrase.end)):
        if not phrases or phrase.start >= phrases[-1].end:
            phrases.append(phrase)
    return phrases[:limit]


def _marks(match: Match, tag: int) -> list[Mark]:
    """Neighbouring terms of a phrase share one mark."""
    marks: list[Mark] = []
    position = -2
    for token in match.tokens:
        start = marks.pop()[0] if token.position == position + 1 else token.start
        marks.append((start, token.end, tag))
        position = token.position
    return marks


def _windows(phrases: list[Phrase], style: Style) -> Iterator[Window]:
    size, margin = style.fragment_size, _MARGIN if style.fragment_offset < 0 else style.fragment_offset
    ends = [phrase.end for phrase in phrases]
    at = earliest = 0
    while at < len(phrases):
        first, following = phrases[at], at + 1
        if first.start >= earliest:
            following = bisect_right(ends, max(first.end, max(first.start - margin, earliest) + size))
            held = [p for p in phrases[at:following] if len(p.marks) == 1 or p.end - p.start <= size]
            if held:
                length = ends[following - 1] - first.start
                start = max(first.start - max(size - length, 0) // 2, earliest)
                earliest = start + max(length, size)
                yield Window(start, earliest, held)
        at = following


def _by_value(windows: list[Window], spans: list[tuple[int, int]]) -> Iterator[Window]:
    starts = [start for start, _ in spans]
    for window in windows:
        groups: dict[int, list[Phrase]] = {}
        for phrase in window.phrases:
            groups.setdefault(bisect_right(starts, phrase.start) - 1, []).append(phrase)
        for value, phrases in groups.items():
            yield Window(max(window.start, spans[value][0]), min(window.end, spans[value][1]), phrases)


def _widener(content: str, value_ends: set[int], style: Style) -> Callable[[Window], tuple[int, int]]:
    """Moves a window's ends outward to the nearest boundaries."""
    if style.boundary_scanner in ("sentence", "word"):
        units = (boundaries.Words if style.boundary_scanner == "word" else boundaries.sentences)(content)
        return lambda w: (units.before(w.start), w.end if w.end in value_ends else units.after(w.end))
    chars, reach = style.boundary_chars, style.boundary_max_scan

    def widen(window: Window) -> tuple[int, int]:
        earlier = range(window.start, max(window.start - reach, 0), -1)
        later = range(window.end, min(window.end + reach, len(content)))
        start = next(
            (at for at in earlier if content[at - 1] in chars), window.start * (window.start > reach)
        )
        return start, next((at for at in later if content[at] in chars), window.end)

    return widen
