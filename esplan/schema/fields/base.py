"""What every field type can say about itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeAlias, TypeVar

from esplan.grammar.base import INT_MAX
from esplan.grammar.mappings import FieldOptions
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.fields.formats import Value, ValueFormat
from esplan.schema.numbers import as_text
from esplan.schema.settings import IndexSettings, Similarity
from esplan.schema.source import leaves_of

if TYPE_CHECKING:
    from esplan.schema.analysis import Analysis, Analyzer

IGNORED: Any = object()  # A value that is left out, and reported in `_ignored`.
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


def closed(low: Any, high: Any) -> Bounds | None:
    return Bounds(low, high) if low <= high else None


class Environment(NamedTuple):
    """What a field's definition may refer to."""

    settings: IndexSettings
    analysis: Analysis


class Document(NamedTuple):
    """What is known of a document besides its source."""

    id: str | None
    routing: str | None


class FieldType:
    """One concrete field. Subclasses set the attributes that differ from these."""

    kind: ClassVar[Kind]
    model: ClassVar[type[FieldOptions]] = FieldOptions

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
    runtime: Json | None = None  # A runtime field's definition. Its column is made at search time.
    nested_path: str | None = None  # The innermost nested object that holds the field.
    metadata = False

    # How documents are read.
    ignore_malformed = False
    ignore_above = INT_MAX
    null_value: Any = None  # What stands in for null, as a document would write it.
    takes_objects = False
    single_valued = False
    compound = False  # A value is stored in several fields, or as several values.
    unsettled = False
    multi_fields: tuple[FieldType, ...] = ()

    def __init__(self, name: str, options: Any, environment: Environment) -> None:
        self.name = name
        self.options = options  # Its model in `grammar.mappings`, with every default filled in.
        self.type: str = options.type
        self.source_paths: tuple[str, ...] = (name,)  # Where its values stand in the source.
        self.copy_to: list[str] = options.copy_to
        self.indexed = getattr(options, "index", self.indexed)
        self.doc_values = getattr(options, "doc_values", self.doc_values)
        self.stored = getattr(options, "store", False)
        self.null_value = getattr(options, "null_value", None)
        if hasattr(options, "ignore_malformed"):
            self.ignore_malformed = setting_or(
                options.ignore_malformed, environment, "mapping.ignore_malformed"
            )
        if not self.indexed and not self.doc_values:
            self.column = None
        self.prepare(environment)

    def prepare(self, environment: Environment) -> None:
        """Set what follows from the options, and refuse those that do not fit together."""

    def __repr__(self) -> str:
        return f"<{self.type} {self.name}>"

    @property
    def searchable(self) -> bool:
        return self.has_postings or self.column is not None or self.runtime is not None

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
        return self.plain_bounds(low, high, include_low, include_high)

    def plain_bounds(self, low: Any, high: Any, include_low: bool, include_high: bool) -> Bounds | None:
        """`bounds`, for a type that has no use for formats, zones or the time."""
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
        """Turns one value of the source into what `fields` returns. It raises for a malformed one."""
        if format is not None:
            raise EsplanError(f"Field [{self.name}] of type [{self.type}] doesn't support formats.")
        return self.from_source

    def from_source(self, value: Any) -> Any:
        parsed = self.parse(value)
        return parsed if parsed is None or parsed is IGNORED else self.value_format().format(parsed)

    # Documents

    def split(self, value: Any) -> Iterator[Any]:
        """The single values in what a document gives for the field, nulls included."""
        return leaves_of(value)

    def parse(self, value: Any) -> Any:
        """One value of a document, not null, as storage takes it. It may be None or IGNORED instead."""
        raise self.refusal("values in documents")

    def entries(self, value: Any, document: Document) -> Iterable[tuple[str, Any]]:
        """What one value adds to a row, by stored field. Only a `compound` type differs from this."""
        return ((self.name, self.parse(value)),)

    def settled_by(self, value: Any) -> Json | None:
        """The parameters that an `unsettled` field takes from its first value."""
        return None

    # The mapping

    def derived_fields(self) -> Iterable[FieldType]:
        """Fields that the type adds by itself, and that get the same values."""
        return ()

    def member(self, name: str) -> FieldType | None:
        """A field that exists, unmapped, under this one's name."""
        return None


def text_of(value: Any) -> str:
    """A scalar of a document as text."""
    if type(value) is dict:
        raise EsplanError("Expected text but found START_OBJECT")
    return repr(value) if type(value) is float else as_text(value)  # As most JSON writers spelt it.


def setting_or(option: Any, environment: Environment, setting: str) -> Any:
    return environment.settings[setting] if option is None else option


_Class = TypeVar("_Class", bound=type[FieldType])
FIELD_TYPES: dict[str, type[FieldType]] = {}


def field_type(*names: str) -> Callable[[_Class], _Class]:
    """Register a class for these values of `type`."""

    def register(cls: _Class) -> _Class:
        FIELD_TYPES.update(dict.fromkeys(names, cls))
        return cls

    return register
