"""intervals: rules on the order and the distance of terms."""

from __future__ import annotations

from dataclasses import dataclass
from functools import singledispatch
from itertools import islice

from esplan.grammar.queries import intervals as models
from esplan.grammar.queries.options import allowed_edits
from esplan.planner.compiler import compiles
from esplan.planner.context import Context
from esplan.planner.queries.fuzzy import Fuzzy
from esplan.planner.queries.patterns import Prefix, Regexp, Wildcard, check_regexp_length
from esplan.planner.queries.values import searched_field, unmapped
from esplan.planner.scripts.compiled import Purpose, compile_script
from esplan.planner.text.graph import Line, Section, analyse
from esplan.planner.text.interval_sources import Extended, Scripted, Source, Words, all_of, any_of, related
from esplan.planner.tree import Query, Range, Term
from esplan.runtime.errors import EsplanError
from esplan.schema.analysis import Analyzer
from esplan.schema.fields import FieldType


@dataclass(frozen=True, slots=True)
class Intervals(Query):
    """Scores `f / (f + 1)`, where f counts the source's intervals, the looser ones for less."""

    field: str
    source: Source

    def __str__(self) -> str:
        return f"{self.field}:{self.source}"


class _UnmappedField(Exception):
    """One unmapped `use_field` makes the whole query match nothing."""


@compiles(models.IntervalsQuery)
def _intervals(model: models.IntervalsQuery, ctx: Context) -> Query:
    if (field := searched_field(model.field, ctx)) is None:
        return unmapped(model.field)
    try:
        return Intervals(field.name, _source(model.chosen, field, ctx))
    except _UnmappedField as missing:
        return unmapped(str(missing))


@singledispatch
def _source(rule: object, field: FieldType, ctx: Context) -> Source:
    raise TypeError(rule)


@_source.register
def _any_of(rule: models.AnyOfRule, field: FieldType, ctx: Context) -> Source:
    options = [_source(inner.chosen, field, ctx) for inner in rule.intervals]
    return _filtered(any_of(options), rule.filter, field, ctx)


@_source.register
def _all_of(rule: models.AllOfRule, field: FieldType, ctx: Context) -> Source:
    parts = [_source(inner.chosen, field, ctx) for inner in rule.intervals]
    return _filtered(all_of(parts, rule.max_gaps, rule.ordered), rule.filter, field, ctx)


@_source.register
def _match(rule: models.MatchRule, field: FieldType, ctx: Context) -> Source:
    name, analyzer = _analysis(rule, field, ctx)
    analysed = analyse(analyzer, rule.query)
    if isinstance(analysed, Line):
        parts = _along(analysed, name, ctx)
    else:
        parts = [_section(section, name, ctx) for section in analysed.sections()]
    return _filtered(all_of(parts, rule.max_gaps, rule.ordered), rule.filter, field, ctx)


def _along(line: Line, field: str, ctx: Context) -> list[Source]:
    ctx.count_clauses(sum(map(len, line.slots)))
    words = [any_of(Words(Term(field, text)) for text in slot) for slot in line.slots]
    if len(words) == 1 and len(line.slots[0]) == 1:
        return words
    removed = (here - before - 1 for before, here in zip((-1, *line.positions), line.positions, strict=False))
    return [Extended(word, gap) if gap else word for word, gap in zip(words, removed, strict=True)]


def _section(section: Section, field: str, ctx: Context) -> Source:
    """As in Elasticsearch, of terms that stand for one another outside a branch, only the first counts."""
    paths = islice(section.paths(), None if section.branches else 1)
    return any_of(all_of(_along(path, field, ctx), max_gaps=0, ordered=True) for path in paths)


@_source.register
def _prefix(rule: models.PrefixRule, field: FieldType, ctx: Context) -> Source:
    name, analyzer = _analysis(rule, field, ctx)
    return Words(Prefix(name, analyzer.normalize(rule.prefix)))


@_source.register
def _wildcard(rule: models.WildcardRule, field: FieldType, ctx: Context) -> Source:
    name, analyzer = _analysis(rule, field, ctx)
    return Words(Wildcard(name, analyzer.normalize(rule.pattern)))


@_source.register
def _regexp(rule: models.RegexpRule, field: FieldType, ctx: Context) -> Source:
    name, analyzer = _analysis(rule, field, ctx)
    check_regexp_length(rule.pattern, ctx)
    pattern = Regexp(name, analyzer.normalize(rule.pattern))
    pattern.automaton()  # A faulty pattern is refused even where there is no data.
    return Words(pattern)


@_source.register
def _fuzzy(rule: models.FuzzyRule, field: FieldType, ctx: Context) -> Source:
    name, analyzer = _analysis(rule, field, ctx)
    text, edits = analyzer.normalize(rule.term), allowed_edits(rule.fuzziness, rule.term)
    return Words(Fuzzy(name, text, edits, rule.prefix_length, transpositions=rule.transpositions))


@_source.register
def _range(rule: models.RangeRule, field: FieldType, ctx: Context) -> Source:
    name, analyzer = _analysis(rule, field, ctx)
    low, high = (
        analyzer.normalize(text or "").encode() for text in (rule.gt or rule.gte, rule.lt or rule.lte)
    )
    return Words(Range(name, low, high, rule.gt is None, rule.lt is None))


def _analysis(rule: models.AnalysedRule, own_field: FieldType, ctx: Context) -> tuple[str, Analyzer]:
    """The field whose terms a rule reads, and the analyzer for its text."""
    ctx.count_clauses(1)
    field = ctx.mapping.field(rule.use_field) if rule.use_field else own_field
    if field is None:
        raise _UnmappedField(rule.use_field)
    if field.kind != "text" or field.search_analyzer is None:
        reason = f"Can only use interval queries on text fields - not on [{field.name}] which is of type"
        raise EsplanError(f"{reason} [{field.type}]", code="wrong-type")
    if not field.has_positions:
        reason = f"Cannot create intervals over field [{field.name}] with no positions indexed"
        raise EsplanError(reason, code="no-positions")
    return field.name, ctx.mapping.analysis.analyzer(
        rule.analyzer
    ) if rule.analyzer else field.search_analyzer


def _filtered(source: Source, test: models.IntervalFilter | None, field: FieldType, ctx: Context) -> Source:
    if test is None:
        return source
    if test.script is not None:
        return Scripted(source, compile_script(test.script, ctx, Purpose.INTERVAL))
    relation = next(name for name, rule in test if rule is not None)
    return related(source, relation, _source(test.chosen.chosen, field, ctx))
