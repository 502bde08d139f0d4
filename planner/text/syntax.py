"""The leaves that `query_string` and `simple_query_string` have in common."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import attrgetter

from esplan.grammar.queries.fulltext import SyntaxOptions
from esplan.planner.context import Context
from esplan.planner.queries.fuzzy import fuzzy_query
from esplan.planner.queries.patterns import prefix_query
from esplan.planner.text.fields import Weights, match_fields, names_every_field, with_suffix
from esplan.planner.text.matching import FieldMatcher, combined
from esplan.planner.text.options import Fuzzing, TextOptions, named_analyzer
from esplan.planner.tree import Bool, MatchNone, Query, best_of, boosted
from esplan.schema.analysis import Analyzer


class Leaves:
    """Each leaf is built once for each of its fields. `tie_breaker` joins them."""

    def __init__(
        self, model: SyntaxOptions, patterns: Sequence[str], tie_breaker: float, ctx: Context
    ) -> None:
        self.model, self.tie_breaker, self.ctx = model, tie_breaker, ctx
        lenient = names_every_field(patterns) or ctx.mapping.settings["query_string.lenient"]
        self.options = TextOptions(
            named_analyzer(model.analyzer, ctx),
            all_required=model.default_operator == "and",
            lenient=lenient if model.lenient is None else model.lenient,
            synonym_phrases=model.auto_generate_synonyms_phrase_query,
        )

    def on_each(self, fields: Weights, build: Callable[[FieldMatcher], Query | None]) -> Query | None:
        if not fields:
            return MatchNone("unmapped fields")
        self.ctx.count_clauses(len(fields) - 1)
        choices = []
        for field, boost in fields.items():
            matcher = FieldMatcher(field, self.options, self.ctx)
            if tree := matcher.leniently(partial(build, matcher)):
                choices.append(boosted(tree, boost))
        return best_of(choices, self.tie_breaker) if choices else None

    def phrase(
        self, fields: Weights, text: str, slop: int, tie_breaker: float, analyzer: Analyzer | None = None
    ) -> Query | None:
        options = replace(self.options, slop=slop, analyzer=analyzer or self.options.analyzer)
        fields = with_suffix(fields, self.model.quote_field_suffix, self.ctx)
        return match_fields(fields, text, "phrase", tie_breaker, options, self.ctx)

    def fuzzy(self, fields: Weights, text: str, fuzziness: str, rewrite: str | None = None) -> Query | None:
        model = self.model
        limits = model.fuzzy_prefix_length, model.fuzzy_max_expansions, model.fuzzy_transpositions
        keywords = Fuzzing(fuzziness, *limits, rewrite)._asdict()
        return self.on_each(fields, lambda m: fuzzy_query(m.field, normalized(m, text), self.ctx, **keywords))

    def prefix(self, fields: Weights, text: str, rewrite: str | None = None) -> Query | None:
        return self.on_each(fields, lambda matcher: self._prefix(matcher, text, rewrite))

    def _prefix(self, matcher: FieldMatcher, text: str, rewrite: str | None) -> Query | None:
        def starting(prefix: str) -> Query:
            return prefix_query(matcher.field, prefix, self.ctx, rewrite=rewrite)

        analyzer = matcher.analyzer()
        if not (analyzer and self.model.analyze_wildcard and matcher.field.kind == "text"):
            return starting(normalized(matcher, text))
        stacks = groupby(analyzer.tokens(text), attrgetter("position"))
        if not (slots := [tuple(token.term for token in stack) for _, stack in stacks]):
            return None
        self.ctx.count_clauses(len(slots))
        last = starting(slots[-1][0]) if len(slots[-1]) == 1 else Bool(should=tuple(map(starting, slots[-1])))
        if len(slots) == len(slots[0]) == 1:
            return last
        return combined((*map(matcher.slot, slots[:-1]), last), self.options.all_required)


def normalized(matcher: FieldMatcher, text: str) -> str:
    """With case and accents as the field's terms have them, but not split or stemmed."""
    analyzer = matcher.analyzer()
    return analyzer.normalize(text) if analyzer else text
