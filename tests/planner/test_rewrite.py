import itertools
import random

import pytest

from esplan.planner.rewrite import rewrite
from esplan.planner.tree import (
    Bool,
    Boost,
    Boosting,
    ConstantScore,
    DisMax,
    MatchAll,
    MatchNone,
    Phrase,
    Term,
)

A, B, C = TERMS = [Term("f", text) for text in "abc"]
WEIGHTS = {A: 1.0, B: 0.25, C: 7.0}
DOCUMENTS = [set(terms) for size in range(4) for terms in itertools.combinations(TERMS, size)]


def score(tree, document):
    """None if the document does not match."""

    def scores(clauses):
        return [found for clause in clauses if (found := score(clause, document)) is not None]

    match tree:
        case Term():
            return WEIGHTS[tree] if tree in document else None
        case MatchAll():
            return 1.0
        case Boost(query, boost):
            return next((found * boost for found in scores([query])), None)
        case ConstantScore(query):
            return 1.0 if scores([query]) else None
        case Boosting(positive, negative, factor):
            return next((found * (factor if scores([negative]) else 1) for found in scores([positive])), None)
        case DisMax(queries, tie) if found := scores(queries):
            return max(found) + tie * (sum(found) - max(found))
        case Bool(must, filters, should, must_not, minimum):
            required = len(scores(must + filters)) == len(must + filters)
            if required and not scores(must_not) and len(scores(should)) >= (minimum or not must + filters):
                return sum(scores(must + should))
    return None


def random_tree(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice([*TERMS, *TERMS, MatchAll(), MatchNone()])

    def some(*counts):
        return tuple(random_tree(rng, depth - 1) for _ in range(rng.choice(counts)))

    def boolean():
        return Bool(
            some(0, 0, 1, 2), some(0, 0, 1), some(0, 1, 2, 3), some(0, 0, 0, 1), rng.choice([0, 0, 0, 1, 2])
        )

    makers = [
        *[boolean] * 5,
        lambda: Bool(should=some(1, 2, 3)),
        lambda: DisMax(some(1, 2, 3), rng.choice([0.0, 0.5, 1.0])),
        lambda: Boost(*some(1), rng.choice([0.0, 0.5, 2.0])),
        lambda: ConstantScore(*some(1)),
        lambda: Boosting(*some(2), 0.5),
    ]
    return rng.choice(makers)()


def test_no_rule_changes_a_match_or_a_needed_score():
    rng, fired = random.Random(1), set()
    for _ in range(700):
        tree = random_tree(rng, 3)
        (scored, trace), (unscored, other_trace) = rewrite(tree), rewrite(tree, needs_scores=False)
        fired |= {step.rule for step in trace + other_trace}
        assert rewrite(scored) == (scored, [])
        for document in DOCUMENTS:
            assert score(scored, document) == score(tree, document), tree
            assert (score(unscored, document) is None) == (score(tree, document) is None), tree
    assert len(fired) == 11


@pytest.mark.parametrize(
    ("tree", "printed", "rules"),
    [
        (Bool(should=(A, B, C)), "f:a f:b f:c", []),
        (Bool(should=(A, A, B)), "(f:a)^2.0 f:b", ["deduplicate"]),
        (Bool(should=(Bool(should=(A, B)), C)), "f:a f:b f:c", ["flatten"]),
        (Bool(must=(Bool(should=(A, B)),), filter=(C,)), "(f:a f:b #f:c)~1", ["flatten"]),
        (Bool(should=(A, B), min_should_match=2), "+f:a +f:b", ["tighten"]),
        (Bool(filter=(Boost(A, 2.0),)), "(ConstantScore(f:a))^0.0", ["drop_scoring", "unwrap_bool"]),
        (Bool(must=(A, MatchNone("why"))), 'MatchNoDocsQuery("why")', ["fold_constants"]),
        (Phrase("f", (("a",), ("b",)), (1, 3)), 'f:"a ? b"', ["align_phrase"]),
    ],
)
def test_the_trace_names_what_fired(tree, printed, rules):
    rewritten, trace = rewrite(tree)
    assert (str(rewritten), [step.rule for step in trace]) == (printed, rules)
