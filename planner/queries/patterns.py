"""prefix, wildcard and regexp: the terms of a field that fit a pattern."""

from abc import abstractmethod
from dataclasses import dataclass
from dataclasses import field as dataclass_field

from esplan.grammar.automata.automaton import Automaton
from esplan.grammar.automata.determinize import DEFAULT_MAX_STATES
from esplan.grammar.automata.wildcards import normalize_literals, prefix_automaton, wildcard_automaton
from esplan.grammar.queries.patterns import PrefixQuery, RegexpQuery, WildcardQuery
from esplan.grammar.regexp import ALL_FLAGS, parse_flags, regexp_automaton
from esplan.planner.compiler import compiles
from esplan.planner.context import Context
from esplan.planner.queries.values import constant_of, searched_field, unmapped
from esplan.planner.text.subfields import prefix_field_for
from esplan.planner.tree import ConstantScore, MatchAll, MatchNone, Query, Term
from esplan.runtime.errors import EsplanError
from esplan.schema.fields import FieldType

STRING_KINDS = ("text", "keyword", "constant", "join")
INDEX_PREFIXES_ADVICE = "For optimised prefix queries on text fields please enable [index_prefixes]."


@dataclass(frozen=True, slots=True)
class MultiTerm(Query):
    """The terms that `text` stands for. `rewrite` names how they score; None is the node's own way."""

    field: str
    text: str
    rewrite: str | None = dataclass_field(default=None, kw_only=True)

    @abstractmethod
    def matches(self, term: str) -> bool: ...


@dataclass(frozen=True, slots=True)
class Pattern(MultiTerm):
    case_insensitive: bool = False

    @abstractmethod
    def automaton(self) -> Automaton: ...

    def matches(self, term: str) -> bool:
        return self.automaton().matches(term)


@dataclass(frozen=True, slots=True)
class Prefix(Pattern):
    def automaton(self) -> Automaton:
        return prefix_automaton(self.text, self.case_insensitive)

    def __str__(self) -> str:
        return f"{self.field}:{self.text}*"


@dataclass(frozen=True, slots=True)
class Wildcard(Pattern):
    def automaton(self) -> Automaton:
        return wildcard_automaton(self.text, self.case_insensitive)

    def __str__(self) -> str:
        return f"{self.field}:{self.text}"


@dataclass(frozen=True, slots=True)
class Regexp(Pattern):
    flags: int = ALL_FLAGS
    max_states: int = DEFAULT_MAX_STATES

    def automaton(self) -> Automaton:
        return regexp_automaton(self.text, self.flags, self.case_insensitive, self.max_states)

    def __str__(self) -> str:
        return f"{self.field}:/{self.text}/"


def prefix_query(
    field: FieldType, text: str, ctx: Context, *, case_insensitive: bool = False, rewrite: str | None = None
) -> Query:
    if not case_insensitive and (prefixes := prefix_field_for(field, text, ctx.mapping)):
        term = Term(prefixes.name, text)
        return term if prefixes is field else ConstantScore(term)
    indexed_prefixes = getattr(field.options, "index_prefixes", None) is not None
    require_strings(field, "prefix", ctx, cheap=indexed_prefixes, advice=INDEX_PREFIXES_ADVICE)
    text = field.term(text) if field.kind == "keyword" else text
    return on_field(field, Prefix(field.name, text, case_insensitive, rewrite=rewrite), ctx)


def wildcard_query(
    field: FieldType, text: str, ctx: Context, *, case_insensitive: bool = False, rewrite: str | None = None
) -> Query:
    require_strings(field, "wildcard", ctx)
    if field.kind == "keyword" and field.search_analyzer:
        text = normalize_literals(text, field.search_analyzer.normalize)
    return on_field(field, Wildcard(field.name, text, case_insensitive, rewrite=rewrite), ctx)


def regexp_query(
    field: FieldType,
    pattern: str,
    ctx: Context,
    *,
    flags: int = ALL_FLAGS,
    case_insensitive: bool = False,
    max_states: int = DEFAULT_MAX_STATES,
    rewrite: str | None = None,
) -> Query:
    check_regexp_length(pattern, ctx)
    require_strings(field, "regexp", ctx)
    return on_field(
        field, Regexp(field.name, pattern, case_insensitive, flags, max_states, rewrite=rewrite), ctx
    )


def check_regexp_length(pattern: str, ctx: Context) -> None:
    limit = ctx.mapping.settings["max_regex_length"]
    if len(pattern) > limit:
        raise EsplanError(
            f"The length of regex [{len(pattern)}] used in the Regexp Query request has exceeded the allowed "
            f"maximum of [{limit}]. This maximum can be set by changing the [index.max_regex_length] index "
            "level setting.",
            code="pattern-too-complex",
        )


def require_strings(
    field: FieldType, kind: str, ctx: Context, *, cheap: bool = False, advice: str = ""
) -> None:
    if field.kind not in STRING_KINDS:
        types = "keyword, text and wildcard" if kind in ("prefix", "wildcard") else "keyword and text"
        reason = f"Can only use {kind} queries on {types} fields - not on [{field.name}] which is of type"
        raise ctx.fault(f"{reason} [{field.type}]", code="wrong-type")
    if field.kind != "constant":
        field.require_searchable()
        if not cheap and field.type != "wildcard":
            ctx.require_expensive_queries(f"[{kind}] queries", advice)


def on_field(field: FieldType, node: MultiTerm, ctx: Context) -> Query:
    """`node`, or its outcome if the field has one value throughout."""
    if isinstance(node, Pattern) and not isinstance(node, Prefix):
        node.automaton()  # A faulty pattern is refused even where there is no data.
    if field.kind != "constant":
        return node
    names = (constant_of(field, ctx), *(ctx.aliases if field.name == "_index" else ()))
    return MatchAll() if any(name is not None and node.matches(name) for name in names) else MatchNone()


@compiles(PrefixQuery)
def _prefix(model: PrefixQuery, ctx: Context) -> Query:
    if (field := searched_field(model.field, ctx)) is None:
        return unmapped(model.field)
    return prefix_query(
        field, model.value, ctx, case_insensitive=model.case_insensitive, rewrite=model.rewrite
    )


@compiles(WildcardQuery)
def _wildcard(model: WildcardQuery, ctx: Context) -> Query:
    if (field := searched_field(model.field, ctx)) is None:
        return unmapped(model.field)
    return wildcard_query(
        field, model.value, ctx, case_insensitive=model.case_insensitive, rewrite=model.rewrite
    )


@compiles(RegexpQuery)
def _regexp(model: RegexpQuery, ctx: Context) -> Query:
    if (field := searched_field(model.field, ctx)) is None:
        check_regexp_length(model.value, ctx)
        return unmapped(model.field)
    return regexp_query(
        field,
        model.value,
        ctx,
        flags=parse_flags(model.flags) if model.flags_value is None else model.flags_value,
        case_insensitive=model.case_insensitive,
        max_states=model.max_determinized_states,
        rewrite=model.rewrite,
    )
