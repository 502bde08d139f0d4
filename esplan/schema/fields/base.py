"""What every field type can say about itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeAlias

from esplan.runtime.errors import EsplanError
from esplan.schema.settings import IndexSettings, Similarity

if TYPE_CHECKING:
    from esplan.schema.analysis import Analysis, Analyzer

Value: TypeAlias = int | float | bytes  # as a column holds it
ColumnKind: TypeAlias = Literal["terms", "int64", "uint64", "float64"]
Kind: TypeAlias = Literal[
    "text",
    "keyword",
    "constant",  # constant_keyword and _index
    "id",
    "number",
    "date",
    "boolean",
    "ip",
    "binary",
    "range",
    "geo_point",
    "dense_vector",
    "rank_feature",
    "features",  # rank_features and sparse_vector
    "completion",
    "join",
    "percolator",
    "opaque",  # kept in the source only
]


class Bounds(NamedTuple):
    """A run of column values, in the order of the tree's Range. None is open."""

    low: Value | None
    high: Value | None
    include_low: bool = True
    include_high: bool = True


class ValueFormat:
    """How column values print, and how values written in a request read. This one leaves numbers alone."""

    raw: ClassVar[bool] = True  # False where aggregations add `key_as_string` or `value_as_string`.

    def format(self, value: Any) -> Any:
        return value

    def parse(self, value: Any, *, round_up: bool = False, now: int = 0) -> Value:
        """For `missing`, `search_after`, the ends of a range bucket and the like."""
        raise NotImplementedError


class Environment(NamedTuple):
    """What a field's definition may refer to."""

    settings: IndexSettings
    analysis: Analysis


class FieldType:
    """One concrete field. Subclasses set the attributes that differ from these."""

    kind: ClassVar[Kind]

    # What storage keeps. A searchable number has a column even when `doc_values` is off.
    has_postings = False
    has_freqs = False
    has_positions = False
    has_norms = False
    has_weights = False  # Its terms come with `FieldValues.weights`.
    column: ColumnKind | None = None

    # What the mapping allows.
    indexed = False
    doc_values = False
    fielddata = False
    stored = False

    # With an index analyzer, storage gets raw strings; without, it gets finished terms.
    index_analyzer: Analyzer | None = None
    search_analyzer: Analyzer | None = None  # A keyword's is its normalizer, if it has one.
    quote_analyzer: Analyzer | None = None
    position_increment_gap = 100
    similarity = Similarity()

    nanos = False  # A date's column holds nanoseconds, not milliseconds.
    script: Any = None  # A runtime field's script as JSON; without one it reads the source.
    runtime = False  # Nothing is stored: the column is worked out at search time.
    nested_path: str | None = None  # The innermost nested object that holds the field.

    def __init__(self, name: str, options: Any, environment: Environment) -> None:
        self.name = name
        self.options = options  # Its model in `grammar.mappings`, with every default filled in.
        self.type: str = options.type
        self.source_paths = (name,)  # Where its values stand in the source.

    def __repr__(self) -> str:
        return f"<{self.type} {self.name}>"

    @property
    def searchable(self) -> bool:
        return self.has_postings or self.column is not None or self.runtime

    @property
    def aggregatable(self) -> bool:
        return self.doc_values or self.fielddata

    def require_searchable(self) -> None:
        if not self.searchable:
            lacks = "is not indexed" if self.kind == "text" else "is not indexed nor has doc values"
            raise EsplanError(
                f"Cannot search on field [{self.name}] since it {lacks}.", code="not-searchable"
            )

    def require_column(self) -> None:
        """Refuse a field that sorts, aggregations and scripts may not read."""
        if not self.aggregatable:
            raise EsplanError(
                f"Can't load fielddata on [{self.name}] because fielddata is unsupported on fields of type "
                f"[{self.type}]. Use doc values instead.",
                code="no-doc-values",
            )

    # Queries. Each raises EsplanError for a value that the type cannot read.

    def term(self, value: Any) -> str:
        """A query's value as a term of the postings: normalized, but not analysed."""
        raise self.refusal("term queries")

    def equal_to(self, value: Any, *, now: int = 0, zone: str | None = None) -> Bounds | None:
        """The column values that a term query matches, or None if there can be none.

        Mostly `low == high`, but a day or a CIDR block is a whole run.
        """
        return self.bounds(value, value, now=now, zone=zone)

    def bounds(
        self,
        low: Any,
        high: Any,
        include_low: bool = True,
        include_high: bool = True,
        *,
        format: str | None = None,
        zone: str | None = None,
        now: int = 0,
    ) -> Bounds | None:
        """A range query's ends as column values, or None if nothing can lie between them.

        For numbers, dates, booleans and addresses both ends come back closed and inclusive, as in Lucene.
        """
        raise self.refusal("range queries")

    def refusal(self, what: str) -> EsplanError:
        return EsplanError(
            f"Field [{self.name}] of type [{self.type}] does not support {what}", code="wrong-type"
        )

    # Results

    def value_format(self, format: str | None = None, zone: str | None = None) -> ValueFormat:
        """How the column's values print in sorts, aggregations and `docvalue_fields`."""
        self.refuse_formats(format, zone)
        return ValueFormat()

    def refuse_formats(self, format: str | None, zone: str | None = None) -> None:
        if format is not None:
            raise self.refusal("custom formats")
        if zone is not None:
            raise self.refusal("custom time zones")

    def source_reader(self, format: str | None) -> Callable[[Any], Any]:
        """Turns one value of the source into what `fields` returns. It raises for a value that is ignored."""
        if format is not None:
            raise EsplanError(f"Field [{self.name}] of type [{self.type}] doesn't support formats.")
        return self.from_source

    def from_source(self, value: Any) -> Any:
        return value

    # Documents

    def split(self, value: Any) -> Iterator[Any]:
        """The single values in what a document gives for the field, nulls included."""
        if type(value) is list:
            for item in value:
                yield from self.split(item)
        else:
            yield value

    def parse(self, value: Any) -> Any:
        """One value of a document as storage takes it, or None if it counts as no value."""
        raise NotImplementedError
