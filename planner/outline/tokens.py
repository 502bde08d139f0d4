"""The tokens of a full-text query, read from the tree that it became."""

from collections import defaultdict
from collections.abc import Iterator

from esplan.grammar.queries import QueryModel
from esplan.planner.outline.plan import Tokens
from esplan.planner.tree import Query
from esplan.schema.mapping import Mapping


def tokens_of(model: QueryModel, tree: Query, mapping: Mapping) -> Iterator[Tokens]:
    """Nothing for a query that takes no text."""
    text = getattr(model, "query", None)
    if not isinstance(text, str):
        return
    by_field: dict[str, list[str]] = defaultdict(list)
    if name := getattr(model, "field", None):
        by_field[name] = []
    for node in tree.walk():
        blended = getattr(node, "terms", None)
        for term in blended if isinstance(blended, tuple) else (node,):
            for name in fields_of(term):
                by_field[name] += texts_of(term)
    for name, tokens in by_field.items():
        field = mapping.field(name)
        if field and (analyzer := field.quote_analyzer if "phrase" in model.kind else field.search_analyzer):
            yield Tokens(text, name, getattr(model, "analyzer", None) or analyzer.name, tuple(tokens))


def fields_of(node: Query) -> list[str]:
    """Those that a node itself reads."""
    node = getattr(node, "asked", node)
    return [node.field] if hasattr(node, "field") else [name for name, _ in getattr(node, "weights", ())]


def texts_of(node: Query) -> list[str]:
    """Terms that share a position are joined by `|`."""
    if hasattr(node, "text"):
        return [node.text]
    return [
        "|".join(slot) for slot in ([node.texts] if hasattr(node, "texts") else getattr(node, "slots", ()))
    ]
