"""Why a query does not match a document. Each clause is run on it, so no verdict is a guess."""

from collections.abc import Iterator, Sequence
from functools import singledispatch
from typing import NamedTuple

from esplan.engine.insight.suspects import Suspect
from esplan.planner import tree
from esplan.planner.outline.tokens import fields_of, texts_of
from esplan.planner.queries.function_score import FunctionScore
from esplan.planner.queries.intervals import Intervals
from esplan.planner.queries.joins import Join, Nested
from esplan.planner.queries.knn import Knn
from esplan.planner.queries.phrase_prefix import PhrasePrefix
from esplan.planner.queries.scripted import Covering, ScriptFilter, ScriptScore
from esplan.planner.queries.spans import Span
from esplan.planner.text.blending import Blended
from esplan.planner.tree import Query
from esplan.runtime.pages import Table, branches, count

OBJECTS_SHOWN = 5


class Rejection(NamedTuple):
    """`role` is where the clause stands, such as `must_not`."""

    asked: str
    held: str = ""
    causes: Sequence["Rejection"] = ()
    role: str = ""


def rejection_table(found: Sequence[Rejection]) -> Table:
    rows = [
        (each.role, stem + each.asked, each.held) for stem, each in branches(found, lambda each: each.causes)
    ]
    return Table(("clause", "asks for", "the document has"), rows)


def rejections(query: Query, suspect: Suspect, role: str = "") -> list[Rejection]:
    """None if it matches."""
    if suspect.matches(query):
        return []
    return [each._replace(role=each.role or role) for each in _reasons(query, suspect)]


def _of_each(queries: Sequence[Query], suspect: Suspect, role: str = "") -> list[Rejection]:
    """One rejection for each query that does not match."""
    found = [rejections(query, suspect, role) for query in queries]
    return [each[0] if len(each) == 1 else Rejection("all of", "", each, role) for each in found if each]


@singledispatch
def _reasons(query: Query, suspect: Suspect) -> Iterator[Rejection]:
    fields = fields_of(query)
    if not fields and (expanded := suspect.searcher.expand(query)) is not query:
        yield from _reasons(expanded, suspect)
    else:
        positions = isinstance(query, tree.Phrase | PhrasePrefix | Span | Intervals)
        yield Rejection(suspect.name(query), suspect.holdings(fields, _wanted(query), positions=positions))


def _wanted(query: Query) -> list[str]:
    return [text for node in query.walk() for slot in texts_of(node) for text in slot.split("|")]


@_reasons.register
def _nothing(query: tree.MatchNone, suspect: Suspect) -> Iterator[Rejection]:
    yield Rejection(f"nothing: {query.reason or 'it can match no document'}")


@_reasons.register
def _ids(query: tree.Ids, suspect: Suspect) -> Iterator[Rejection]:
    yield Rejection(str(query), suspect.id)


@_reasons.register
def _exists(query: tree.Exists, suspect: Suspect) -> Iterator[Rejection]:
    yield Rejection(f"a value in {query.field}", suspect.holdings([query.field]))


@_reasons.register
def _bool(query: tree.Bool, suspect: Suspect) -> Iterator[Rejection]:
    for role, clauses in (("must", query.must), ("filter", query.filter)):
        for clause in clauses:
            yield from rejections(clause, suspect, role)
    for clause in filter(suspect.matches, query.must_not):
        fields = [name for node in clause.walk() for name in fields_of(node)]
        held = (
            suspect.holdings(fields, _wanted(clause))
            if not any(isinstance(node, Nested) for node in clause.walk())
            else ""
        )
        yield Rejection(
            f"not {suspect.name(clause)}",
            held or (suspect.id if isinstance(clause, tree.Ids) else "a match"),
            role="must_not",
        )
    if needed := query.min_should_match or int(not (query.must or query.filter)):
        yield from _shortfall(query.should, needed, suspect)


def _shortfall(clauses: Sequence[Query], needed: int, suspect: Suspect) -> Iterator[Rejection]:
    missed = _of_each(clauses, suspect)
    if not clauses:
        yield Rejection("nothing: no clause is left that could match")
    elif (matched := len(clauses) - len(missed)) < needed:
        yield Rejection(
            f"{needed} of {count(len(clauses), 'clause')}", f"{matched or 'none'} of them", missed
        )


@_reasons.register
def _dis_max(query: tree.DisMax, suspect: Suspect) -> Iterator[Rejection]:
    return _shortfall(query.queries, 1, suspect)


@_reasons.register
def _blended(query: Blended, suspect: Suspect) -> Iterator[Rejection]:
    return _shortfall(query.terms, 1, suspect)


@_reasons.register
def _covering(query: Covering, suspect: Suspect) -> Iterator[Rejection]:
    verdict = suspect.explain(query).description
    yield Rejection(
        f"enough of {count(len(query.clauses), 'term')}", verdict, _of_each(query.clauses, suspect)
    )


@_reasons.register
def _wrapped(query: tree.Boost | tree.ConstantScore, suspect: Suspect) -> Iterator[Rejection]:
    return _reasons(query.query, suspect)


@_reasons.register
def _boosting(query: tree.Boosting, suspect: Suspect) -> Iterator[Rejection]:
    return _reasons(query.positive, suspect)


@_reasons.register
def _rescored(query: FunctionScore | ScriptScore, suspect: Suspect) -> Iterator[Rejection]:
    if inner := rejections(query.query, suspect):
        yield from inner
    else:
        score = next((f"{detail.value:.7g}" for detail in suspect.explain(query).details), "less")
        yield Rejection(f"a score of at least {query.min_score:.7g}", score, role="min_score")


@_reasons.register
def _script(query: ScriptFilter, suspect: Suspect) -> Iterator[Rejection]:
    source = " ".join(query.script.source.split())
    read = [
        name for name in suspect.searcher.mapping.matching("*") if f"'{name}'" in source.replace('"', "'")
    ]
    yield Rejection(f"script {source}", suspect.holdings(read))


@_reasons.register
def _nested(query: Nested, suspect: Suspect) -> Iterator[Rejection]:
    objects = suspect.objects(query.path)
    causes = [
        Rejection(f"{query.path}[{number}]", "", rejections(query.query, each))
        for number, each in enumerate(objects[:OBJECTS_SHOWN])
    ]
    held = f"{count(len(objects), 'object')}, and none matches" if objects else "no such object"
    yield Rejection(f"a matching object in {query.path}", held, causes)


@_reasons.register
def _join(query: Join, suspect: Suspect) -> Iterator[Rejection]:
    related = Rejection(f"related documents with {suspect.name(query.query)}", "too few, or too many")
    yield from rejections(query.target, suspect, "relation") or [
        related if query.least > 1 or query.most < 2**31 - 1 else related._replace(held="none")
    ]


@_reasons.register
def _nearest(query: Knn, suspect: Suspect) -> Iterator[Rejection]:
    filters = [(query.filter, suspect), (query.parent_filter, suspect.parent or suspect)]
    filtered = [each for filter, row in filters if filter for each in rejections(filter, row, "filter")]
    yield from filtered or [too_far(query, suspect)]


def too_far(query: Knn, suspect: Suspect) -> Rejection:
    near = "" if query.least_similarity is None else f", with a similarity of {query.least_similarity:g}"
    held = "a vector that is further away" if suspect.has_vector(query.field) else "no vector"
    return Rejection(f"a place among the {query.k} nearest in {query.field}{near}", held)
