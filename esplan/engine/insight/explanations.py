"""The reports of `esplan explain`: on a page of hits, on one document, and on two."""

from collections.abc import Iterator

from esplan.engine.insight.hits import brief, headline
from esplan.engine.insight.inquiry import DEEPEST_RANK, Inquiry, Standing
from esplan.engine.insight.rejections import Rejection, rejection_table, rejections, too_far
from esplan.engine.insight.scores import LEGEND, difference_table, figure, score_bar, score_table
from esplan.engine.insight.suspects import Suspect
from esplan.planner.outline.parts import retrievers_of
from esplan.planner.queries.knn import Knn
from esplan.planner.request import CompiledSearch
from esplan.planner.tree import MatchNone, Query
from esplan.runtime.json import Json
from esplan.runtime.pages import Section, Table, branches

_TITLE_LENGTH = 60


def explain_hits(response: Json, start: int = 0) -> Iterator[Section]:
    """For a response with `explain`. `start` is the request's `from`."""
    hits = list(enumerate(response["hits"]["hits"], start + 1))
    best = max((float(hit["_explanation"]["value"]) for _, hit in hits), default=0.0)
    rows = [
        (
            str(rank),
            hit.get("_id", ""),
            _score(hit["_explanation"]),
            score_bar(hit["_explanation"], best),
            brief(hit.get("sort", [])),
            _caption(hit),
        )
        for rank, hit in hits
    ]
    yield Section(headline(response), [Table(("rank", "id", "score", "", "sort", "document"), rows)])
    tables = [score_table(hit["_explanation"]) for _, hit in hits]
    for (rank, hit), table in zip(hits, tables, strict=True):
        yield Section(f"{rank}. Document {hit.get('_id', '')} scores {_score(hit['_explanation'])}", [table])
    if any(header == "tf" for table in tables for header, _ in table.columns()):
        yield Section("How to read a row", LEGEND)


def explain_saved(reply: Json) -> Section:
    """For a reply of `_explain`."""
    name, explanation = f"Document {reply.get('_id', '')}", reply["explanation"]
    if reply.get("matched", True):
        return Section(f"{name} scores {_score(explanation)}", [score_table(explanation)])
    nodes = branches([explanation], lambda node: node.get("details") or [])
    return Section(f"{name} does not match", [stem + node["description"] for stem, node in nodes])


def explain_document(inquiry: Inquiry, id: str) -> Section:
    standing = inquiry.standing(id)
    if missed := why_not(inquiry, standing):
        return Section(f"Document {id} is not a hit", [rejection_table(missed)])
    rank = f"rank {standing.rank:,}" if standing.rank else f"a rank below {DEEPEST_RANK:,}"
    title = f"Document {id} scores {_score(standing.explanation)} and has {rank}"
    order = [f"Hits are sorted, and its values are {brief(standing.sort)}."] if standing.sort else []
    return Section(title, [score_table(standing.explanation), *order])


def compare(inquiry: Inquiry, first_id: str, second_id: str) -> list[Section]:
    """What makes one outrank the other, and then each by itself."""
    pair = [inquiry.standing(first_id), inquiry.standing(second_id)]
    each = [explain_document(inquiry, standing.id) for standing in pair]
    if any(why_not(inquiry, standing) for standing in pair):
        return each
    winner, loser = sorted(pair, key=lambda one: (one.rank or DEEPEST_RANK + 1, -one.explanation["value"]))
    parts: list[str | Table] = [_verdict(winner, loser)]
    if not winner.sort or "_score" in str(inquiry.body.get("sort")):
        parts.append(difference_table([winner.id, loser.id], [winner.explanation, loser.explanation]))
    return [Section(f"Document {winner.id} outranks document {loser.id}", parts), *each]


def why_not(inquiry: Inquiry, standing: Standing) -> list[Rejection]:
    """Nothing for a hit, however low it ranks."""
    if standing.rank:
        return []
    place, doc = standing.address
    search, suspect = inquiry.fleet.searches[place], Suspect.at(inquiry.searcher(place), doc)
    found = rejections(search.alias_filter, suspect, "alias") if search.alias_filter else []
    if search.compiled.retriever:
        return found + list(_not_retrieved(search.compiled, suspect))
    if not standing.matched:
        return found + _unmatched(search.compiled, suspect)
    return found + list(_dropped(search.compiled, suspect, standing, inquiry.ranks_all_hits))


def _unmatched(search: CompiledSearch, suspect: Suspect) -> list[Rejection]:
    """A document may be among its shard's nearest, and yet not among those of all shards."""
    has_query = not (search.knn and isinstance(search.query, MatchNone))
    found = rejections(search.query, suspect, "query") if has_query else []
    for section in search.knn:
        missed = rejections(section.query, suspect, "knn")
        found += missed or [too_far(node, suspect) for node in section.query.walk() if isinstance(node, Knn)]
    return found


def _dropped(
    search: CompiledSearch, suspect: Suspect, standing: Standing, all_ranked: bool
) -> Iterator[Rejection]:
    """What keeps a match out of the hits."""
    found = rejections(search.post_filter, suspect, "post_filter") if search.post_filter else []
    if search.min_score is not None and standing.explanation["value"] < search.min_score:
        found.append(
            Rejection(
                f"a score of at least {search.min_score:g}", _score(standing.explanation), role="min_score"
            )
        )
    yield from found
    if found or not all_ranked:
        return
    if search.collapse:
        yield Rejection(
            "the best hit of each group", suspect.holdings([search.collapse.field]), role="collapse"
        )
    if search.after is not None:
        yield Rejection("a place after the given sort values", role="search_after")
    if search.terminate_after:
        yield Rejection(f"a place among a shard's first {search.terminate_after:,}", role="terminate_after")


def _not_retrieved(search: CompiledSearch, suspect: Suspect) -> Iterator[Rejection]:
    assert search.retriever
    yield from rejections(search.post_filter, suspect, "post_filter") if search.post_filter else ()
    *_, (root, top) = retrievers = list(retrievers_of(search.retriever))
    leaves = {name: _leaf_query(plan.search) for name, plan in retrievers if plan.search}
    missed = {name: rejections(query, suspect) for name, query in leaves.items()}
    yield from (Rejection("a match", "", causes, name) for name, causes in missed.items() if causes)
    if not all(missed.values()):
        least = "" if top.model.min_score is None else f", scoring at least {top.model.min_score:g}"
        yield Rejection(f"a place among the best {top.window}{least}", role=root)


def _leaf_query(search: CompiledSearch) -> Query:
    return search.knn[0].query if search.knn else search.query


def _verdict(winner: Standing, loser: Standing) -> str:
    if winner.sort and winner.sort != loser.sort:
        against = brief(loser.sort) if loser.sort else "later ones"
        return f"Hits are sorted, and its values are {brief(winner.sort)} against {against}."
    if winner.sort or winner.explanation["value"] == loser.explanation["value"]:
        return "They tie, so the lower shard comes first, and within a shard the one indexed first."
    return f"It scores {_score(winner.explanation)} against {_score(loser.explanation)}."


def _score(explanation: Json) -> str:
    return figure(float(explanation["value"]))


def _caption(hit: Json) -> str:
    """Its first text, which is mostly a title."""
    texts = (value for value in (hit.get("_source") or {}).values() if isinstance(value, str))
    return next(texts, "")[:_TITLE_LENGTH]
