"""The plain highlighter: fragments of even size, ranked by the distinct terms that they hold."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from esplan.executor.highlight.markup import Mark, marked
from esplan.executor.highlight.matches import Finder, Match
from esplan.planner.highlight import FieldPlan, Style
from esplan.schema.analysis import Token
from esplan.schema.analysis.values import indexing_analyzer


@dataclass(slots=True)
class Fragment:
    text: str
    start: int = 0
    end: int = 0
    marks: list[Mark] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return sum(self.weights.values())


def highlight(plan: FieldPlan, texts: list[str], finders: list[Finder]) -> list[str]:
    style, analyzer = plan.style, indexing_analyzer(plan.field)
    best: list[Fragment] = []
    for text in texts if finders else ():
        tokens = analyzer.tokens(text)
        found = [f for f in _fragments(text, tokens, finders[0].among(tokens), style) if f.score > 0]
        found = sorted(found, key=lambda fragment: -fragment.score)[: style.number_of_fragments or 1]
        best += sorted(found, key=lambda fragment: fragment.start)
    if style.order == "score":
        best.sort(key=lambda fragment: -fragment.score)
    if not best and style.no_match_size > 0:
        ends = [token.end for token in analyzer.tokens(texts[0]) if token.end <= style.no_match_size]
        best = [Fragment(texts[0], 0, end) for end in ends[-1:]]
    return [marked(f.text, f.start, f.end, f.marks, style) for f in best[: style.number_of_fragments or None]]


def _fragments(text: str, tokens: list[Token], matches: list[Match], style: Style) -> Iterator[Fragment]:
    weights: dict[str, float] = {}
    for match in matches:
        for token in match.tokens:
            weights[token.term] = max(weights.get(token.term, 0), match.clause.boost)
    matched = {id(token) for match in matches for token in match.tokens}
    # Lucene keeps a phrase together one token late.
    inside_phrases = {p for m in matches for p in range(m.tokens[0].position + 2, m.tokens[-1].position + 2)}
    fragment, count, reached = Fragment(text), 1, 0
    for token in tokens:
        if reached and token.start >= reached and _is_full(token, count, len(text), inside_phrases, style):
            fragment.end = reached
            yield fragment
            fragment, count = Fragment(text, reached), count + 1
        reached = max(reached, token.end)
        if id(token) in matched:
            fragment.marks.append((token.start, token.end, 0))
            fragment.weights[token.term] = weights[token.term]
    fragment.end = len(text)
    yield fragment


def _is_full(next_token: Token, count: int, length: int, inside_phrases: set[int], style: Style) -> bool:
    if style.number_of_fragments == 0 or next_token.end < style.fragment_size * count:
        return False
    if style.fragmenter == "simple":
        return True
    return next_token.position not in inside_phrases and length - next_token.end >= style.fragment_size // 2
