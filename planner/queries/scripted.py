"""script, script_score and terms_set."""

from __future__ import annotations

from dataclasses import dataclass

from esplan.grammar.queries import scoring as models
from esplan.grammar.queries.options import required_matches
from esplan.planner.compiler import compile_query, compiles
from esplan.planner.context import Context
from esplan.planner.lower import Lowering, lower
from esplan.planner.physical import Computed, Operator
from esplan.planner.queries.values import searched_field, term_query, unmapped
from esplan.planner.scripts.compiled import CompiledScript, Purpose, compile_script
from esplan.planner.tree import Bool, MatchNone, Query
from esplan.schema.numbers import float32


@dataclass(frozen=True, slots=True)
class ScriptFilter(Query):
    may_fail = True

    script: CompiledScript

    def __str__(self) -> str:
        return f"ScriptQuery({self.script})"


@dataclass(frozen=True, slots=True)
class ScriptScore(Query):
    always_scored = ("query",)
    may_fail = True

    query: Query
    script: CompiledScript
    min_score: float | None = None

    def __str__(self) -> str:
        return f"script score ({self.query}, script: {{{self.script}}})"


@dataclass(frozen=True, slots=True)
class Covering(Query):
    """As many of `clauses` must match as each document asks for, in a field or through a script."""

    may_fail = True

    clauses: tuple[Query, ...]
    minimum: str | CompiledScript

    def __str__(self) -> str:
        source = f"long({self.minimum})" if isinstance(self.minimum, str) else f"script({self.minimum})"
        clauses = ", ".join(sorted(map(str, self.clauses)))
        return f"CoveringQuery(queries=[{clauses}], minimumNumberMatch={source})"


@compiles(models.ScriptQuery)
def compile_script_filter(model: models.ScriptQuery, ctx: Context) -> Query:
    ctx.require_expensive_queries("[script] queries")
    with ctx.inside("script"):
        return ScriptFilter(compile_script(model.script, ctx, Purpose.FILTER))


@compiles(models.ScriptScoreQuery)
def compile_script_score(model: models.ScriptScoreQuery, ctx: Context) -> Query:
    ctx.require_expensive_queries("[script score] queries")
    query = compile_query(model.query, ctx)
    with ctx.inside("script"):
        script = compile_script(model.script, ctx, Purpose.SCORE)
    if isinstance(query, MatchNone):
        return query
    return ScriptScore(query, script, None if model.min_score is None else float32(model.min_score))


@compiles(models.TermsSetQuery)
def compile_terms_set(model: models.TermsSetQuery, ctx: Context) -> Query:
    field = searched_field(model.field, ctx)
    if not model.terms:
        return MatchNone("No terms supplied for terms_set query.")
    ctx.count_clauses(len(model.terms))
    clauses = tuple(term_query(field, term, ctx) if field else unmapped(model.field) for term in model.terms)
    if model.minimum_should_match_script:
        script = model.minimum_should_match_script
        counted = script.model_copy(update={"params": {**script.params, "num_terms": len(clauses)}})
        with ctx.inside("minimum_should_match_script"):
            return Covering(clauses, compile_script(counted, ctx, Purpose.TERMS_SET))
    if (name := model.minimum_should_match_field) is not None:
        minimum = ctx.mapping.field(name)
        if minimum is None or minimum.kind != "number":
            reason = f"failed to find minimum_should_match field [{name}]"
            raise ctx.fault(reason, "minimum_should_match_field", code="unknown-field")
        minimum.require_column()
        return Covering(clauses, name)
    required = required_matches(model.minimum_should_match or "1", len(clauses))
    return Bool(should=clauses, min_should_match=max(required, 1))


@lower.register
def _script_score(query: ScriptScore, lowering: Lowering) -> Operator:
    if not lowering.scores and query.min_score is None:
        return lower(query.query, lowering)
    inner = lower(query.query, lowering.unboosted() if query.script.needs_score else lowering.unscored())
    return Computed(query, inner.cost, (inner,), lowering.boost, lowering.scores)


@lower.register
def _covering(query: Covering, lowering: Lowering) -> Operator:
    clauses = tuple([lower(clause, lowering._replace(scores=True)) for clause in query.clauses])
    return Computed(query, sum(clause.cost for clause in clauses), clauses, 1.0, lowering.scores)
