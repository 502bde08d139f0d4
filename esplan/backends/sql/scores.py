"""The score of a row that matches, rounded to 32 bits wherever Lucene rounds."""

from __future__ import annotations

from functools import singledispatch

from esplan.backends.sql.dialects import sum_of
from esplan.backends.sql.queries import Target, condition
from esplan.planner import tree
from esplan.planner.form import Refusal
from esplan.schema.numbers import float32


@singledispatch
def score(node: tree.Query, target: Target, boost: float) -> str:
    """Most nodes give every match the same score."""
    return _real(boost, target)


@score.register
def _boost(node: tree.Boost, target: Target, boost: float) -> str:
    return score(node.query, target, float32(boost * node.boost))


@score.register
def _term(node: tree.Term, target: Target, boost: float) -> str:
    """A keyword or a boolean has no frequencies and no lengths, so BM25 needs only counts of the table."""
    values, write = target.values(node.field, node), target.write
    similarity = values.field.similarity
    if similarity.type == "boolean":
        return _real(boost, target)
    if values.field.has_norms or values.field.has_freqs:
        raise Refusal(
            node, f"[{node.field}] is scored by lengths or frequencies", help="put it in a `filter`"
        )
    holders = f"COUNT(*) FILTER (WHERE {values.present()})"
    terms = f"SUM({values.of_array('distinct')})" if values.many else holders
    counts = {
        "matches": f"COUNT(*) FILTER (WHERE {condition(node, target)})",
        "holders": holders,
        "terms": terms,
    }
    counted = ", ".join(f"{write.cast(count, 'DOUBLE')} AS {name}" for name, count in counts.items())
    boost = float32(boost * float32(1 + float32(similarity.k1)))
    weight = write(
        "{0} * CAST(LN(1 + (holders - matches + 0.5) / (matches + 0.5)) AS REAL)", _real(boost, target)
    )
    damping = write(
        "{0} * (({1} - {2}) + {2} / CAST(terms / holders AS REAL))",
        *(_real(number, target) for number in (similarity.k1, 1, similarity.b)),
    )
    one = _real(1, target)
    bm25 = f"{weight} - {weight} / ({one} + {one} / ({damping}))"
    return f"(SELECT {bm25} FROM (SELECT {counted} FROM {target.rows}) AS _counts WHERE matches > 0)"


@score.register
def _bool(node: tree.Bool, target: Target, boost: float) -> str:
    """The required clauses and the optional ones are each summed and rounded by themselves."""
    cast = target.write.cast
    required = [cast(score(clause, target, boost), "DOUBLE") for clause in node.must]
    optional = [_if_matching(clause, target, boost) for clause in node.should]
    if required and optional:
        return f"({cast(sum_of(required), 'REAL')} + {cast(sum_of(optional), 'REAL')})"
    return cast(sum_of(required or optional), "REAL")


@score.register
def _dis_max(node: tree.DisMax, target: Target, boost: float) -> str:
    parts = [_if_matching(choice, target, boost) for choice in node.queries]
    scores, write = target.write.alias("scores"), target.write
    if not node.tie_breaker:
        return write.cast(f"GREATEST({', '.join(parts)})", "REAL")
    # Naming each part twice would double the statement at every level of nesting.
    total = f"MAX(score) + (SUM(score) - MAX(score)) * {write.value(node.tie_breaker, 'DOUBLE')}"
    listed = f"UNNEST(ARRAY[{', '.join(parts)}]) AS {scores}(score)"
    return f"(SELECT {write.cast(total, 'REAL')} FROM {listed})"


@score.register
def _boosting(node: tree.Boosting, target: Target, boost: float) -> str:
    write = target.write
    demoted, factor = condition(node.negative, target), write.value(node.negative_boost, "DOUBLE")
    scaled = f"{write.value(boost, 'DOUBLE')} * CASE WHEN {demoted} THEN {factor} ELSE 1 END"
    return write.cast(f"{score(node.positive, target, 1.0)} * {scaled}", "REAL")


def _if_matching(node: tree.Query, target: Target, boost: float) -> str:
    own = target.write.cast(score(node, target, boost), "DOUBLE")
    return f"CASE WHEN {condition(node, target)} THEN {own} ELSE 0 END"


def _real(number: float, target: Target) -> str:
    return target.write.value(float32(number), "REAL")
