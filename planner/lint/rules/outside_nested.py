"""A field of nested documents used outside `nested`, or a parent's field inside it.

Nested objects are documents of their own, so the field is empty in the documents that are looked at.

    {"query": {"match": {"reviews.text": "clear"}}}

    {"query": {"nested": {"path": "reviews", "query": {"match": {"reviews.text": "clear"}}}}}
"""

from collections.abc import Iterator

from esplan.grammar.aggregations.base import AggregationModel
from esplan.grammar.queries import QueryModel
from esplan.grammar.queries.vectors import KnnOptions
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site

rule = Rule(__name__, "wrong", needs_mapping=True)


@rule.on(QueryModel, AggregationModel)
def check(model: QueryModel | AggregationModel, site: Site) -> Iterator[Finding]:
    if any(isinstance(above.model, KnnOptions) for above in site.ancestors()):
        return  # The filter of a nested knn search may look at either level.
    what = "query" if isinstance(model, QueryModel) else "aggregation"
    for name, at in site.named_fields():
        field = site.mapping.field(name)
        if field is None or name.startswith("_") or field.nested_path == site.nested_path:
            continue
        if field.nested_path and field.nested_path.startswith(site.nested_path or ""):
            fact = f"`{name}` belongs to the nested documents of `{field.nested_path}`, and is empty here"
            yield Finding(fact, f'put this inside a `nested` {what} with "path": "{field.nested_path}"', at)
        else:
            fact = (
                f"`{name}` is not a field of the nested documents of `{site.nested_path}`, and is empty here"
            )
            yield Finding(fact, f"move this out of the `nested` {what}", at)
