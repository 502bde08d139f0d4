"""What a mapping may say. A parameter whose default depends on the index is None until it is set."""

from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, field_validator, model_validator

from esplan.grammar.base import Count, Flag, Integer, Model, Number, Positive, Scalar, Text, as_text
from esplan.grammar.scripts import Script
from esplan.runtime.json import Json

Dynamic: TypeAlias = Annotated[
    Literal["true", "false", "strict", "runtime"], BeforeValidator(lambda value: as_text(value).lower())
]
SourceKeep: TypeAlias = Literal["none", "arrays", "all"] | None  # It only matters to synthetic source.
Patterns: TypeAlias = str | list[str] | None


class Options(Model):
    updatable: ClassVar[frozenset[str]] = frozenset()
    """The parameters that a later mapping may change."""

    def canonical(self) -> Json:
        """As Elasticsearch prints it: without the parameters that have their default."""
        return self.model_dump(exclude_defaults=True, by_alias=True, mode="json")


class ObjectOptions(Options):
    type: Literal["object", "nested", "passthrough"] = "object"
    dynamic: Dynamic | None = None
    enabled: Flag = True
    subobjects: Flag = True
    include_in_parent: Flag = False
    include_in_root: Flag = False
    priority: Count | None = None
    time_series_dimension: Flag = False
    synthetic_source_keep: SourceKeep = None


class SourceOptions(Options):
    enabled: Flag = True
    includes: list[str] = Field(default_factory=list)
    excludes: list[str] = Field(default_factory=list)
    mode: Literal["stored", "disabled", "synthetic"] | None = None


class RoutingOptions(Options):
    required: Flag = False


class RootOptions(Options):
    unsupported_keys = frozenset({"_size"})

    dynamic: Dynamic | None = None
    enabled: Flag = True
    subobjects: Flag = True
    meta: Annotated[Json | None, Field(alias="_meta")] = None
    routing: Annotated[RoutingOptions, Field(alias="_routing")] = Field(default_factory=RoutingOptions)
    source: Annotated[SourceOptions, Field(alias="_source")] = Field(default_factory=SourceOptions)
    timestamp: Annotated[Json | None, Field(alias="_data_stream_timestamp")] = None
    dynamic_date_formats: Annotated[
        list[str] | None, BeforeValidator(lambda formats: [] if formats == "none" else formats)
    ] = None
    dynamic_templates: list[dict[str, Json]] | None = None
    date_detection: Flag | None = None
    numeric_detection: Flag | None = None


class DynamicTemplate(Options):
    match: Patterns = None
    unmatch: Patterns = None
    path_match: Patterns = None
    path_unmatch: Patterns = None
    match_mapping_type: Patterns = None
    unmatch_mapping_type: Patterns = None
    match_pattern: Literal["simple", "regex"] | None = None
    mapping: Json | None = None
    runtime: Json | None = None

    @model_validator(mode="after")
    def _check_outcome(self) -> Self:
        if self.mapping is None and self.runtime is None:
            raise ValueError("template must have either mapping or runtime set")
        if self.mapping is not None and self.runtime is not None:
            raise ValueError("mapping and runtime cannot be both specified in the same dynamic template")
        return self


class FieldOptions(Options):
    """What every field has. Each subclass serves the types that its field class registers."""

    updatable = frozenset(
        {"meta", "copy_to", "ignore_above", "ignore_malformed", "coerce", "ignore_z_value", "fielddata"}
        | {"search_analyzer", "search_quote_analyzer", "eager_global_ordinals", "split_queries_on_whitespace"}
    )
    unsupported_keys = frozenset({"script", "on_script_error", "fielddata_frequency_filter"})

    type: str
    copy_to: Annotated[list[Text], BeforeValidator(lambda to: to if isinstance(to, list) else [to])] = Field(
        default_factory=list
    )
    meta: dict[str, Annotated[str, Field(max_length=500)]] = Field(default_factory=dict, max_length=5)
    synthetic_source_keep: SourceKeep = None


class AliasOptions(Options):
    updatable = frozenset({"path"})

    type: str
    path: str


class RuntimeOptions(Options):
    type: str
    script: Script | None = None
    on_script_error: Literal["fail", "continue"] = "fail"
    format: str | None = None
    locale: str | None = None
    meta: dict[str, str] = Field(default_factory=dict)


class LookupOptions(FieldOptions):
    """A runtime field that shows fields of the document in another index that `input_field` refers to."""

    target_index: str
    input_field: str
    target_field: str
    fetch_fields: Annotated[list[str | Json], Field(min_length=1)]


class ColumnOptions(FieldOptions):
    index: Flag = True
    doc_values: Flag = True
    store: Flag = False
    null_value: Scalar | None = None
    time_series_dimension: Flag = False

    @field_validator("doc_values", mode="before")
    @classmethod
    def _ignore_layout(cls, value: Any) -> Any:
        return True if isinstance(value, dict) and value.keys() <= {"cardinality"} else value


class LenientOptions(ColumnOptions):
    ignore_malformed: Flag | None = None


class NumberOptions(LenientOptions):
    null_value: int | Number | None = None
    coerce: Flag | None = None
    time_series_metric: Literal["gauge", "counter"] | None = None


class ScaledFloatOptions(NumberOptions):
    scaling_factor: Annotated[Number, Field(gt=0)]


class TokenCountOptions(NumberOptions):
    analyzer: str
    enable_position_increments: Flag = True


class BooleanOptions(LenientOptions):
    null_value: Flag | None = None


class DateOptions(LenientOptions):
    format: str | None = None
    locale: str | None = None

    def canonical(self) -> Json:
        default = f"strict_date_optional_time{self.type.removeprefix('date')}||epoch_millis"
        return {key: held for key, held in super().canonical().items() if (key, held) != ("format", default)}


class GeoPointOptions(LenientOptions):
    ignore_z_value: Flag = True
    null_value: Any = None
    time_series_metric: Literal["position"] | None = None


class RangeOptions(FieldOptions):
    index: Flag = True
    doc_values: Flag = True
    store: Flag = False
    coerce: Flag | None = None
    format: str | None = None
    locale: str | None = None


class BinaryOptions(FieldOptions):
    doc_values: Flag = False
    store: Flag = False


class KeywordOptions(ColumnOptions):
    null_value: Text | None = None
    ignore_above: Count | None = None
    index_options: Literal["docs", "freqs"] = "docs"
    norms: Flag = False
    similarity: str | None = None
    normalizer: str | None = None
    normalizer_skip_store_original_value: Flag | None = None
    eager_global_ordinals: Flag = False
    split_queries_on_whitespace: Flag = False


class PassThrough(Options):
    priority: Count


class FlattenedOptions(KeywordOptions):
    updatable = FieldOptions.updatable | {"depth_limit"}

    depth_limit: Count = 20
    passthrough: PassThrough | None = None
    time_series_dimensions: list[str] | None = None


class ConstantKeywordOptions(FieldOptions):
    value: Text | None = None


class IndexPrefixes(Options):
    min_chars: Positive = 2
    max_chars: Annotated[Positive, Field(lt=20)] = 5


class TextOptions(FieldOptions):
    index: Flag = True
    doc_values: Flag = False
    store: Flag = False
    index_options: Literal["docs", "freqs", "positions", "offsets"] = "positions"
    term_vector: Literal[
        "no",
        "yes",
        "with_positions",
        "with_offsets",
        "with_positions_offsets",
        "with_positions_payloads",
        "with_positions_offsets_payloads",
    ] = "no"
    norms: Flag = True
    analyzer: str | None = None
    search_analyzer: str | None = None
    search_quote_analyzer: str | None = None
    similarity: str | None = None
    position_increment_gap: Count | None = None
    fielddata: Flag = False
    eager_global_ordinals: Flag = False
    index_phrases: Flag = False
    index_prefixes: IndexPrefixes | None = None

    def canonical(self) -> Json:
        prefixes = {"index_prefixes": self.index_prefixes.model_dump()} if self.index_prefixes else {}
        shown = super().canonical() | prefixes
        analyzer = shown.pop("analyzer", "default")
        if analyzer != "default" and self.search_analyzer == analyzer:
            del shown["search_analyzer"]
        is_named = analyzer != "default" or self.search_analyzer or self.search_quote_analyzer
        return shown | {"analyzer": analyzer} if is_named else shown


class SearchAsYouTypeOptions(TextOptions):
    doc_values: Literal[False] = False
    max_shingle_size: Annotated[Integer, Field(ge=2, le=4)] = 3

    def canonical(self) -> Json:
        return super().canonical() | {"doc_values": False, "max_shingle_size": self.max_shingle_size}


class CompletionContext(Options):
    name: str
    type: Annotated[Literal["CATEGORY", "GEO"], BeforeValidator(lambda value: as_text(value).upper())]
    path: str | None = None
    precision: int | str | None = None


class CompletionOptions(FieldOptions):
    updatable = FieldOptions.updatable | {"max_input_length"}

    analyzer: str = "simple"
    search_analyzer: str | None = None
    preserve_separators: Flag = True
    preserve_position_increments: Flag = True
    max_input_length: Positive = 50
    contexts: list[CompletionContext] = Field(default_factory=list, max_length=10)

    def canonical(self) -> Json:
        always = {"analyzer", "preserve_separators", "preserve_position_increments", "max_input_length"}
        return super().canonical() | self.model_dump(include=always)


class JoinOptions(FieldOptions):
    updatable = FieldOptions.updatable | {"relations"}

    eager_global_ordinals: Flag = True
    relations: dict[str, str | list[str]] = Field(default_factory=dict)

    def canonical(self) -> Json:
        relations = {
            parent: children[0] if isinstance(children, list) and len(children) == 1 else children
            for parent, children in self.relations.items()
        }
        return super().canonical() | {
            "eager_global_ordinals": self.eager_global_ordinals,
            "relations": relations,
        }


class RankFeatureOptions(FieldOptions):
    positive_score_impact: Flag = True
    null_value: Annotated[Number, Field(gt=0)] | None = None


class SparseVectorOptions(FieldOptions):
    store: Flag = False
    index_options: Json | None = None
