"""pinned: chosen documents first, in the order given, and then the organic results."""

from esplan.grammar.queries.compound import PinnedDocuments, PinnedQuery
from esplan.planner.compiler import compile_query, compiles
from esplan.planner.context import Context
from esplan.planner.queries.values import names_this_index
from esplan.planner.tree import Boost, ConstantScore, Ids, Query, best_of

_ABOVE_ORGANIC = 2.0**127
_NEXT_FLOAT32 = 2.0**104  # The distance between neighbours up there.


@compiles(PinnedQuery)
def compile_pinned(model: PinnedQuery, ctx: Context) -> Query:
    return with_pins(compile_query(model.organic, ctx), model, ctx)


def with_pins(organic: Query, pins: PinnedDocuments, ctx: Context) -> Query:
    wanted = [(doc.id, doc.index) for doc in pins.docs or ()] or [(id, None) for id in pins.ids or ()]
    pinned = [
        Boost(ConstantScore(Ids((id,))), _ABOVE_ORGANIC + (len(wanted) - rank + 1) * _NEXT_FLOAT32)
        for rank, (id, index) in enumerate(wanted)
        if index is None or names_this_index(index, ctx)
    ]
    return best_of([*pinned, organic], 0.0)
