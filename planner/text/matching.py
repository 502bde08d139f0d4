"""One text against one field: as separate terms, as a phrase, or with its last word unfinished."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Literal, TypeAlias, TypeVar

from esplan.grammar.queries.options import required_matches
from esplan.planner.context import Context
from esplan.planner.queries.fuzzy import fuzzy_query
from esplan.planner.queries.patterns import prefix_query
from esplan.planner.queries.phrase_prefix import phrase_prefix_query
from esplan.planner.queries.values import scored_as, scores_terms, term_query
from esplan.planner.text.graph import Graph, Line, Section, analyse
from esplan.planner.text.options import TextOptions
from esplan.planner.text.type_ahead import as_shingles, with_indexed_prefix
from esplan.planner.tree import Bool, MatchNone, Phrase, Query, Synonyms, Term
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.analysis import Analyzer
from esplan.schema.fields import FieldType

T = TypeVar("T")
Mode: TypeAlias = Literal["terms", "bool_prefix", "phrase", "phrase_prefix"]

READS_TEXT = frozenset(
    {"text", "keyword", "constant", "id", "number", "date", "boolean", "ip", "range", "join", "features"}
)
"""The kinds of field that a text can be matched against."""


class FieldMatcher:
    """Builds the trees of one field. `BlendedMatcher` replaces its leaves to match several as one."""

    __slots__ = ("ctx", "field", "options")

    def __init__(self, field: FieldType, options: TextOptions, ctx: Context) -> None:
        self.field, self.options, self.ctx = field, options, ctx

    def match(self, text: str, mode: Mode = "terms") -> Query | None:
        field, options = self.field, self.options
        if field.kind == "opaque":
            return self.term(text)  # Its own refusal says more.
        if field.kind not in READS_TEXT:
            return self.excuse(field.refusal("match queries"))
        analyzer = self.analyzer(quoted=mode.startswith("phrase"))
        if analyzer is None:
            return self._unanalysed(text, mode)
        analysed = analyse(analyzer, text)
        if isinstance(analysed, Graph):
            tree = self._graph(analysed, mode)
        elif not analysed.slots:
            return options.no_terms
        else:
            # A trailing space says that the last word is finished.
            finished = mode == "bool_prefix" and analyzer.tokens(text)[-1].end < len(text)
            tree = self._line(analysed, "terms" if finished else mode, options.all_required, options.slop)
        return with_minimum(tree, options.minimum_should_match) if options.minimum_should_match else tree

    def analyzer(self, *, quoted: bool = False) -> Analyzer | None:
        """None takes the text whole."""
        field = self.field
        if self.options.analyzer:
            return self.options.analyzer
        if field.kind == "keyword" and field.options.split_queries_on_whitespace:
            return self.ctx.mapping.analysis.analyzer("whitespace")  # `term` applies the normalizer.
        return (quoted and field.quote_analyzer) or field.search_analyzer

    def excuse(self, error: EsplanError) -> Query:
        if not self.options.lenient or isinstance(error, Unsupported) or error.code == "too-many-clauses":
            raise error
        return MatchNone(f"failed [{self.field.name}] query, caused by {error.type}:[{error.reason}]")

    def leniently(self, build: Callable[[], T]) -> T | Query:
        try:
            return build()
        except EsplanError as error:
            return self.excuse(error)

    # Leaves

    def term(self, text: str) -> Query:
        field, fuzzing = self.field, self.options.fuzzing
        if fuzzing:
            return self.leniently(lambda: fuzzy_query(field, text, self.ctx, **fuzzing._asdict()))
        if field.kind == "text" and scores_terms(field):
            return Term(field.name, text)
        return self.leniently(lambda: term_query(field, text, self.ctx))

    def synonyms(self, texts: tuple[str, ...]) -> Query:
        if not self.field.has_postings:
            return Bool(should=tuple(map(self.term, texts)))
        return scored_as(self.field, Synonyms(self.field.name, tuple(sorted(texts))))

    def phrase(self, line: Line, slop: int) -> Query:
        if shingled := self._shingled(line, slop, "phrase"):
            return shingled

        def build() -> Query:
            self._require_positions("phrase")
            return scored_as(self.field, Phrase(self.field.name, line.slots, self._positions(line), slop))

        return self.leniently(build)

    def prefix(self, text: str) -> Query:
        return self.leniently(lambda: prefix_query(self.field, text, self.ctx))

    def phrase_prefix(self, line: Line, slop: int) -> Query:
        if shingled := self._shingled(line, slop, "phrase_prefix"):
            return shingled
        if not slop and (indexed := with_indexed_prefix(self.field, line, self.ctx.mapping)):
            return indexed

        def build() -> Query:
            if len(line.slots) > 1:
                self._require_positions("phrase prefix")
            limit, positions = self.options.max_expansions, self._positions(line)
            tree = phrase_prefix_query(
                self.field, line.slots, positions, self.ctx, slop=slop, max_expansions=limit
            )
            return scored_as(self.field, tree)

        return self.leniently(build)

    def _shingled(self, line: Line, slop: int, mode: Mode) -> Query | None:
        if slop or not (found := as_shingles(self.field, line, self.ctx.mapping)):
            return None
        return FieldMatcher(found[0], self.options, self.ctx)._line(found[1], mode, True, 0)

    def _positions(self, line: Line) -> tuple[int, ...]:
        return line.positions if self.options.keep_gaps else tuple(range(len(line.slots)))

    def _require_positions(self, kind: str) -> None:
        field = self.field
        if field.kind != "text":
            reason = f"Can only use {kind} queries on text fields - not on [{field.name}] which is of type"
            raise EsplanError(f"{reason} [{field.type}]", code="wrong-type")
        field.require_searchable()
        if not field.has_positions:
            reason = f"field:[{field.name}] was indexed without position data; cannot run PhraseQuery"
            raise EsplanError(reason, code="no-positions", help='map it with "index_options": "positions"')

    # Combinations

    def _unanalysed(self, text: str, mode: Mode) -> Query:
        if mode == "phrase_prefix":
            return self.phrase_prefix(Line(((text,),), (0,)), 0)
        if mode == "bool_prefix" and self.field.kind == "keyword":
            return self.prefix(text)
        return self.term(text)

    def _line(self, line: Line, mode: Mode, all_required: bool, slop: int) -> Query:
        slots = line.slots
        if mode == "phrase_prefix":
            return self.phrase_prefix(line, slop)
        if len(slots) == 1:
            return self.slot(slots[0], unfinished=mode == "bool_prefix")
        if mode == "phrase":
            return self.phrase(line, slop)
        self.ctx.count_clauses(len(slots) - 1)
        clauses = (*map(self.slot, slots[:-1]), self.slot(slots[-1], unfinished=mode == "bool_prefix"))
        return combined(clauses, all_required)

    def slot(self, texts: tuple[str, ...], unfinished: bool = False) -> Query:
        if len(texts) > 1:
            return self.synonyms(texts)
        return self.prefix(texts[0]) if unfinished else self.term(texts[0])

    def _graph(self, graph: Graph, mode: Mode) -> Query:
        if mode in ("terms", "bool_prefix"):
            sections = list(graph.sections())
            self.ctx.count_clauses(len(sections))
            clauses = [self._section(s, mode == "bool_prefix" and s is sections[-1]) for s in sections]
            return combined(tuple(clauses), self.options.all_required)
        if slop := self.options.slop:
            return Bool(
                should=tuple(self._line(path, mode, True, slop) for path in self._counted(graph.paths()))
            )
        return self.leniently(lambda: self._graph_phrase(graph, unfinished=mode == "phrase_prefix"))

    def _graph_phrase(self, graph: Graph, *, unfinished: bool) -> Query:
        self._require_positions("phrase")
        expansions = self.options.max_expansions if unfinished else None
        from esplan.planner.text.spans import graph_as_spans  # Spans are rare, and slow to import.

        return scored_as(self.field, graph_as_spans(self.field.name, graph, self.ctx, expansions))

    def _section(self, section: Section, unfinished: bool) -> Query:
        if not section.branches:
            return self.slot(section.terms, unfinished)
        mode: Mode = "terms"
        if self.options.synonym_phrases and self.field.has_positions:
            mode = "phrase_prefix" if unfinished else "phrase"
        return Bool(should=tuple(self._line(path, mode, True, 0) for path in self._counted(section.paths())))

    def _counted(self, paths: Iterable[Line]) -> Iterator[Line]:
        for path in paths:
            self.ctx.count_clauses(1)
            yield path


def combined(clauses: tuple[Query, ...], all_required: bool) -> Bool:
    return Bool(must=clauses) if all_required else Bool(should=clauses)


def with_minimum(tree: Query, minimum_should_match: str | None) -> Query:
    """As in Elasticsearch, only a Bool takes a minimum; a lone term ignores it."""
    if minimum_should_match is None or not isinstance(tree, Bool):
        return tree
    return replace(tree, min_should_match=required_matches(minimum_should_match, len(tree.should)))
