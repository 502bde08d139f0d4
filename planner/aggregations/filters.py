"""Aggregations that pick their documents by a query, a relation or chance."""

from dataclasses import dataclass

from esplan.grammar.aggregations import filters as models
from esplan.planner.aggregations.compiler import Site, compiles
from esplan.planner.aggregations.sources import ANY, SCALARS, Source, compile_source
from esplan.planner.aggregations.tree import Aggregation, MultiBucket, SingleBucket, walk
from esplan.planner.compiler import compile_query
from esplan.planner.context import MAX_CLAUSES
from esplan.planner.tree import MatchNone, Query, Term
from esplan.schema.fields.special import JoinField

_NOTHING = MatchNone()
_NOT_SAMPLED = (
    "cardinality",
    "nested",
    "reverse_nested",
    "sampler",
    "diversified_sampler",
    "children",
    "parent",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Filter(SingleBucket):
    query: Query


@dataclass(frozen=True, slots=True, kw_only=True)
class Filters(MultiBucket):
    """`keys` is None for nameless filters. With `other`, a last bucket holds what matches none."""

    queries: tuple[Query, ...]
    keys: tuple[str, ...] | None
    other: str | None = None

    @property
    def fixed_buckets(self) -> int:
        return (len(self.queries) + (self.other is not None)) * (
            1 + sum(sub.fixed_buckets for sub in self.subs)
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class AdjacencyMatrix(MultiBucket):
    queries: tuple[Query, ...]
    keys: tuple[str, ...]
    separator: str = "&"


@dataclass(frozen=True, slots=True, kw_only=True)
class Missing(SingleBucket):
    source: Source


@dataclass(frozen=True, slots=True, kw_only=True)
class Global(SingleBucket):
    @property
    def needs_all_shards(self) -> bool:
        return True


@dataclass(frozen=True, slots=True, kw_only=True)
class Nested(SingleBucket):
    """From the rows of the level `outer` to their objects at `path`, which is None if it is not nested."""

    path: str | None
    outer: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class ReverseNested(SingleBucket):
    """From nested objects to the rows of the level `path` that hold them, unless it is not `known`."""

    path: str | None
    known: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Joined(SingleBucket):
    """From the documents that match `origin` to those that match `target` and have the same `key`, if any."""

    key: str | None = None
    origin: Query = _NOTHING
    target: Query = _NOTHING


@dataclass(frozen=True, slots=True, kw_only=True)
class Sampler(SingleBucket):
    """Each shard's best documents, of which at most `max_docs_per_value` share a value of `source`."""

    shard_size: int
    source: Source | None = None
    max_docs_per_value: int = 1

    @property
    def result_type(self) -> str:
        return "sampler"


@dataclass(frozen=True, slots=True, kw_only=True)
class RandomSampler(SingleBucket):
    """Each shard draws with `seed` and its own number, or with `shard_seed` in place of that."""

    probability: float
    seed: int
    shard_seed: int | None = None


@compiles(models.FilterModel)
def _filter(model: models.FilterModel, site: Site) -> Aggregation:
    return Filter(query=compile_query(model.query, site.ctx), **site.contents())


@compiles(models.FiltersModel)
def _filters(model: models.FiltersModel, site: Site) -> Aggregation:
    filters = model.filters
    keys = tuple(sorted(filters)) if isinstance(filters, dict) else ()
    ordered = [filters[key] for key in keys] if isinstance(filters, dict) else filters
    queries = tuple(compile_query(query, site.ctx) for query in ordered)
    has_other = model.other_bucket_key is not None if model.other_bucket is None else model.other_bucket
    other = (model.other_bucket_key or "_other_") if has_other else None
    return Filters(
        **site.contents(), queries=queries, keys=keys or None, other=other, keyed=bool(keys) and model.keyed
    )


@compiles(models.AdjacencyMatrixModel)
def _adjacency_matrix(model: models.AdjacencyMatrixModel, site: Site) -> Aggregation:
    keys = tuple(sorted(model.filters))
    if len(keys) * (len(keys) + 1) // 2 > 16 * MAX_CLAUSES:
        reason = (
            f"Number of filters is too large: [{len(keys)}] filters make more than [{16 * MAX_CLAUSES}] pairs"
        )
        raise site.refusal(reason, "filters")
    queries = tuple(compile_query(model.filters[key], site.ctx) for key in keys)
    return AdjacencyMatrix(**site.contents(), queries=queries, keys=keys, separator=model.separator)


@compiles(models.MissingModel)
def _missing(model: models.MissingModel, site: Site) -> Aggregation:
    return Missing(source=compile_source(model, site, ANY), **site.contents())


@compiles(models.GlobalModel)
def _global(model: models.GlobalModel, site: Site) -> Aggregation:
    if site.parents:
        raise site.refusal(
            f"Aggregation [{site.parents[-1].name}] cannot have a global sub-aggregation "
            f"[{site.definition.name}]. Global aggregations can only be defined as top level aggregations"
        )
    return Global(**site.contents())


@compiles(models.NestedModel)
def _nested(model: models.NestedModel, site: Site) -> Aggregation:
    mapping, outer = site.ctx.mapping, site.ctx.nested_path
    if model.path in mapping.objects and model.path not in mapping.nested_paths:
        raise site.refusal(f"[nested] nested path [{model.path}] is not nested", "path", code="wrong-type")
    reachable = model.path in mapping.nested_paths and (outer is None or model.path.startswith(f"{outer}."))
    return Nested(**site.contents(model.path), path=model.path if reachable else None, outer=outer)


@compiles(models.ReverseNestedModel)
def _reverse_nested(model: models.ReverseNestedModel, site: Site) -> Aggregation:
    level, path = site.ctx.nested_path, model.path
    if not any(parent.body.kind == "nested" for parent in site.parents):
        name = site.definition.name
        raise site.refusal(
            f"Reverse nested aggregation [{name}] can only be used inside a [nested] aggregation"
        )
    known = path is None or path in site.ctx.mapping.nested_paths
    if known and path is not None and not f"{level}.".startswith(f"{path}."):
        reason = f"Reverse nested path [{path}] is not a parent of the current nested scope [{level}]"
        raise site.refusal(reason, "path")
    return ReverseNested(**site.contents(path), path=path, known=known)


@compiles(models.RelativesModel)
def _relatives(model: models.RelativesModel, site: Site) -> Aggregation:
    field = next((field for field in site.ctx.mapping.fields.values() if isinstance(field, JoinField)), None)
    parent = field.parent_of.get(model.type) if field else None
    if field is None or parent is None:
        return Joined(**site.contents())
    sides = Term(field.name, parent), Term(field.name, model.type)
    origin, target = sides if model.kind == "children" else reversed(sides)
    return Joined(**site.contents(), key=f"{field.name}#{parent}", origin=origin, target=target)


@compiles(models.SamplerModel)
def _sampler(model: models.SamplerModel, site: Site) -> Aggregation:
    return Sampler(**site.contents(), shard_size=model.shard_size)


@compiles(models.DiversifiedSamplerModel)
def _diversified_sampler(model: models.DiversifiedSamplerModel, site: Site) -> Aggregation:
    source, most = compile_source(model, site, SCALARS), model.max_docs_per_value
    return Sampler(**site.contents(), shard_size=model.shard_size, source=source, max_docs_per_value=most)


@compiles(models.RandomSamplerModel)
def _random_sampler(model: models.RandomSamplerModel, site: Site) -> Aggregation:
    what = f"[random_sampler] aggregation [{site.definition.name}]"
    if site.parents:
        raise site.refusal(f"{what} cannot have a parent aggregation")
    if not site.definition.subs:
        raise site.refusal(f"{what} must have sub-aggregations")
    contents = site.contents()
    for sub in walk(contents["subs"]):
        if sub.kind in _NOT_SAMPLED:
            raise site.refusal(f"{what} does not support sampling [{sub.kind}] aggregation [{sub.name}]")
    if model.seed is None:
        site.ctx.uses_now = True
    seed = site.ctx.now % 2**31 if model.seed is None else model.seed
    return RandomSampler(**contents, probability=model.probability, seed=seed, shard_seed=model.shard_seed)
