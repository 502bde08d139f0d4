"""simple_query_string: operators apply from left to right, each to all that came before."""

from esplan.grammar.queries.fulltext import SimpleQueryStringQuery
from esplan.grammar.query_string import MAX_DEPTH, Text
from esplan.grammar.simple_query_string import Item, parse_simple_query_string, parse_syntax
from esplan.planner.compiler import compiles
from esplan.planner.context import Context
from esplan.planner.text.fields import match_fields, patterns_or_default, resolve_fields
from esplan.planner.text.matching import combined, with_minimum
from esplan.planner.text.options import NO_TERMS
from esplan.planner.text.syntax import Leaves
from esplan.planner.tree import Bool, MatchAll, MatchNone, Query

_MAX_EDITS = 2


@compiles(SimpleQueryStringQuery)
def compile_simple_query_string(model: SimpleQueryStringQuery, ctx: Context) -> Query:
    builder = _Builder(model, ctx)
    if model.query.strip() == "*":
        return MatchAll()
    with ctx.inside("query"):
        tree = builder.sequence(parse_simple_query_string(model.query, parse_syntax(model.flags)))
    return with_minimum(tree or MatchNone("empty string passed to query parser"), model.minimum_should_match)


class _Builder:
    def __init__(self, model: SimpleQueryStringQuery, ctx: Context) -> None:
        patterns = patterns_or_default(model.fields, ctx)
        self.fields, self.ctx = resolve_fields(patterns, ctx), ctx
        self.leaves = Leaves(model, patterns, 1.0, ctx)
        self.turns = 0

    def sequence(self, items: tuple[Item, ...]) -> Query | None:
        self.ctx.count_clauses(len(items))
        default = self.leaves.options.all_required
        clauses: list[Query] = []
        all_required, pending = default, None
        for item in items:
            if clauses:  # A word that analysis drops hands its operator on to the next.
                pending = pending or item.operator
            if item.value is None:
                pending = None
            elif tree := self._item(item.value):
                required = default if pending is None else pending == "+"
                if required != all_required and len(clauses) > 1:
                    clauses = [self._close(clauses, all_required)]
                clauses.append(Bool(should=(MatchAll(),), must_not=(tree,)) if item.negated else tree)
                all_required, pending = required, None
        return combined(tuple(clauses), all_required) if len(clauses) > 1 else next(iter(clauses), None)

    def _close(self, clauses: list[Query], all_required: bool) -> Query:
        """Each turn between `+` and `|` puts the tree one level deeper."""
        self.turns += 1
        if self.turns > MAX_DEPTH:
            raise self.ctx.fault(
                f"the query turns between + and | more than {MAX_DEPTH} times", code="too-deep"
            )
        return combined(tuple(clauses), all_required)

    def _item(self, value: Text | tuple[Item, ...]) -> Query | None:
        if not isinstance(value, Text):
            return self.sequence(value)
        if value.kind == "phrase":
            return self.leaves.phrase(self.fields, value.text, _distance(value.tilde), 0.0)
        if value.kind == "prefix":
            return self.leaves.prefix(self.fields, value.text) or NO_TERMS
        if edits := min(_distance(value.tilde), _MAX_EDITS):
            return self.leaves.fuzzy(self.fields, value.text, str(edits))
        return match_fields(self.fields, value.text, "most_fields", 1.0, self.leaves.options, self.ctx)


def _distance(tilde: str | None) -> int:
    """The number after a `~`, or 2 if nothing follows it."""
    if tilde == "":
        return _MAX_EDITS
    return int(tilde) if tilde and tilde.isascii() and tilde.isdigit() and len(tilde) < 10 else 0
