"""Aggregations with a bucket for each distinct value."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from esplan.grammar.aggregations import terms as models
from esplan.grammar.base import INT_MAX
from esplan.planner.aggregations.compiler import Site, compiles
from esplan.planner.aggregations.paths import BY_COUNT, BY_KEY, Order, compile_order
from esplan.planner.aggregations.sources import SCALARS, Format, Source, compile_source, parse_value
from esplan.planner.aggregations.tree import MultiBucket
from esplan.planner.compiler import compile_query
from esplan.planner.tree import Query, Value

if TYPE_CHECKING:
    from esplan.planner.scripts.compiled import CompiledScript

_TYPE_LETTERS = {"keyword": "s", "ip": "s", "double": "d"}
_HEURISTICS = ("jlh", "percentage", "chi_square", "mutual_information", "gnd", "script_heuristic")


@dataclass(frozen=True, slots=True)
class KeyFilter:
    """Which values get a bucket. A string is a regular expression; `partition` is (which, of how many)."""

    include: str | tuple[Value, ...] | None = None
    exclude: str | tuple[Value, ...] | None = None
    partition: tuple[int, int] | None = None


@dataclass(frozen=True, slots=True)
class Thresholds:
    """How many buckets the result keeps and each shard sends, and how many documents one needs."""

    size: int
    shard_size: int
    min_doc_count: int = 1
    shard_min_doc_count: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class ValueBuckets(MultiBucket):
    source: Source


@dataclass(frozen=True, slots=True, kw_only=True)
class Ranked(MultiBucket):
    """The first buckets under `order`, with a bound on what the shards left out."""

    thresholds: Thresholds
    order: tuple[Order, ...] = (BY_COUNT, BY_KEY)
    show_error: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms(Ranked):
    source: Source
    key_filter: KeyFilter | None = None

    @property
    def needs_all_shards(self) -> bool:
        return self.thresholds.min_doc_count == 0

    @property
    def result_type(self) -> str:
        return f"{_type_letter(self.source)}terms"

    @property
    def class_name(self) -> str:
        return {"s": "StringTerms", "l": "LongTerms", "d": "DoubleTerms"}[_type_letter(self.source)]


@dataclass(frozen=True, slots=True, kw_only=True)
class MultiTerms(Ranked):
    sources: tuple[Source, ...]
    key_filters: tuple[KeyFilter | None, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class RareTerms(ValueBuckets):
    max_doc_count: int = 1
    key_filter: KeyFilter | None = None

    @property
    def result_type(self) -> str:
        return f"{_type_letter(self.source)}rareterms"


@dataclass(frozen=True, slots=True)
class Heuristic:
    name: str = "jlh"
    include_negatives: bool = False
    background_is_superset: bool = True
    script: CompiledScript | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class SignificantTerms(ValueBuckets):
    """The values that are commoner here than among the `background`, which by default is the shard."""

    thresholds: Thresholds
    heuristic: Heuristic
    background: Query | None = None
    key_filter: KeyFilter | None = None

    @property
    def needs_all_shards(self) -> bool:
        return True

    @property
    def result_type(self) -> str:
        return f"sig{_type_letter(self.source)}terms"


@dataclass(frozen=True, slots=True, kw_only=True)
class SignificantText(SignificantTerms):
    """The values are the terms of the text at `source_paths`, analysed as the source's field is."""

    source_paths: tuple[str, ...]
    filter_duplicate_text: bool = False


def _type_letter(source: Source) -> str:
    return _TYPE_LETTERS.get(source.kind, "l")


def suggested_shard_size(size: int) -> int:
    return min(int(size * 1.5 + 10), INT_MAX)


def _thresholds(model: models.Thresholds, site: Site, shard_size: int) -> Thresholds:
    for key, name, least, rule in (
        ("size", "size", 1, "greater than 0"),
        ("shard_size", "shardSize", 1, "greater than 0"),
        ("min_doc_count", "minDocCount", 0, "greater than or equal to 0"),
        ("shard_min_doc_count", "shardMinDocCount", 0, "greater than or equal to 0"),
    ):
        if (value := getattr(model, key)) is not None and value < least:
            raise site.refusal(f"[{name}] must be {rule}. Found [{value}] in [{site.definition.name}]", key)
    least = model.min_doc_count
    shard_size = max(model.shard_size or shard_size, model.size)
    return Thresholds(model.size, shard_size, least, min(model.shard_min_doc_count, least))


def _ranking(model: models.RankedOptions, site: Site, order: tuple[Order, ...]) -> Thresholds:
    by_key = order[0].path == BY_KEY.path
    return _thresholds(model, site, model.size if by_key else suggested_shard_size(model.size))


def _key_filter(model: models.KeyOptions, source: Source, site: Site) -> KeyFilter | None:
    if model.include is None and model.exclude is None:
        return None
    if model.include and model.include.partition is not None and model.include.num_partitions:
        return KeyFilter(partition=(model.include.partition, model.include.num_partitions))
    with site.ctx.inside("include"):
        include = _selection(model.include, source, site)
    with site.ctx.inside("exclude"):
        return KeyFilter(include, _selection(model.exclude, source, site))


def _selection(
    model: models.KeySelection | None, source: Source, site: Site
) -> str | tuple[Value, ...] | None:
    from esplan.grammar.regexp import regexp_automaton

    if model is None:
        return None
    if model.pattern is None:
        return tuple(parse_value(source, value, site) for value in model.values or ())
    if source.kind != "keyword":
        raise site.refusal(
            f"Aggregation [{site.definition.name}] cannot support regular expression style include/exclude "
            "settings as they can only be applied to string fields. Use an array of values for "
            "include/exclude clauses"
        )
    if len(model.pattern) > (longest := site.ctx.mapping.settings["max_regex_length"]):
        raise site.refusal(
            f"The length of regex [{len(model.pattern)}] used in the request has exceeded the allowed "
            f"maximum of [{longest}]. This maximum can be set by changing the [index.max_regex_length] index "
            "level setting."
        )
    regexp_automaton(model.pattern)
    return model.pattern


@compiles(models.TermsModel)
def _terms(model: models.TermsModel, site: Site) -> MultiBucket:
    source, contents = compile_source(model, site, SCALARS), site.contents()
    order = compile_order(model.order, contents, BY_COUNT, site)
    return Terms(
        **contents,
        source=source,
        key_filter=_key_filter(model, source, site),
        thresholds=_ranking(model, site, order),
        order=order,
        show_error=model.show_term_doc_count_error,
    )


@compiles(models.MultiTermsModel)
def _multi_terms(model: models.MultiTermsModel, site: Site) -> MultiBucket:
    sources, key_filters = [], []
    for index, part in enumerate(model.terms):
        with site.ctx.inside("terms", index):
            sources.append(compile_source(part, site, SCALARS, part.time_zone))
            key_filters.append(_key_filter(part, sources[-1], site))
    contents = site.contents()
    order = compile_order(model.order, contents, BY_COUNT, site)
    return MultiTerms(
        **contents,
        sources=tuple(sources),
        key_filters=tuple(key_filters),
        thresholds=_ranking(model, site, order),
        order=order,
        show_error=model.show_term_doc_count_error,
    )


@compiles(models.RareTermsModel)
def _rare_terms(model: models.RareTermsModel, site: Site) -> MultiBucket:
    source = _discrete(compile_source(model, site, SCALARS), site)
    key_filter = _key_filter(model, source, site)
    return RareTerms(
        **site.contents(), source=source, max_doc_count=model.max_doc_count, key_filter=key_filter
    )


def _discrete(source: Source, site: Site) -> Source:
    if source.kind == "double":
        raise site.refusal(
            f"[{site.naming['kind']}] does not support floating point values", code="wrong-type"
        )
    return source


def _heuristic(model: models.SignificanceOptions, site: Site) -> Heuristic:
    name = next((name for name in _HEURISTICS if getattr(model, name) is not None), None)
    if model.script_heuristic is None:
        return Heuristic(name, **dict(getattr(model, name))) if name else Heuristic()
    from esplan.planner.scripts.compiled import Purpose, compile_script

    with site.ctx.inside("script_heuristic", "script"):
        script = compile_script(model.script_heuristic.script, site.ctx, Purpose.BUCKET)
    return Heuristic("script_heuristic", script=script)


def _significance(model: models.SignificanceOptions, source: Source, site: Site) -> dict[str, Any]:
    return {
        **site.contents(),
        "source": source,
        "thresholds": _thresholds(model, site, min(2 * suggested_shard_size(model.size), INT_MAX)),
        "heuristic": _heuristic(model, site),
        "background": compile_query(model.background_filter, site.ctx) if model.background_filter else None,
        "key_filter": _key_filter(model, source, site),
    }


@compiles(models.SignificantTermsModel)
def _significant_terms(model: models.SignificantTermsModel, site: Site) -> MultiBucket:
    if model.script is not None:
        raise site.refusal("[significant_terms] unknown field [script]", "script", code="unknown-key")
    return SignificantTerms(
        **_significance(model, _discrete(compile_source(model, site, SCALARS), site), site)
    )


@compiles(models.SignificantTextModel)
def _significant_text(model: models.SignificantTextModel, site: Site) -> MultiBucket:
    field = site.ctx.mapping.field(model.field)
    if field is not None and not (field.kind in ("text", "keyword") and field.has_postings):
        reason = f"Field [{model.field}] has no analyzer, but SignificantText requires an analyzed field"
        raise site.refusal(reason, "field", code="wrong-type")
    source = Source("keyword", Format("keyword"), field.name if field else None)
    return SignificantText(
        **_significance(model, source, site),
        source_paths=model.source_fields or (field.source_paths if field else ()),
        filter_duplicate_text=model.filter_duplicate_text,
    )
