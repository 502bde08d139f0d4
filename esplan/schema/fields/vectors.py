"""Dense vectors, and features with weights."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from esplan.grammar.mappings import RankFeatureOptions, SparseVectorOptions
from esplan.grammar.vector_mappings import DenseVectorOptions
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.json import Json
from esplan.schema.fields.base import Bounds, Document, Environment, FieldType, field_type
from esplan.schema.fields.formats import BinaryFormat
from esplan.schema.numbers import as_text, float32, java_float, parse_number, shortest_float32

if TYPE_CHECKING:
    from esplan.runtime.arrays import Array

UNIT_TOLERANCE = 1e-3
_HEX = re.compile("(?:[0-9a-fA-F]{2})+")


@field_type("dense_vector")
class DenseVectorField(FieldType):
    """Vectors are float32, or int8 for bytes and for bits, which come eight to a byte. None is normalized."""

    kind = "dense_vector"
    model = DenseVectorOptions
    single_valued = True

    def prepare(self, environment: Environment) -> None:
        self.unsettled = self.options.dims is None
        self.holds_bytes = self.options.element_type in ("byte", "bit")
        self._dims_per_item = 8 if self.options.element_type == "bit" else 1

    def split(self, value: Any) -> Iterator[Any]:
        yield value

    def settled_by(self, value: Any) -> Json:
        return {"dims": len(self._numbers(value)) * self._dims_per_item}

    def require_searchable(self) -> None:
        raise self.refusal("term queries")

    def require_column(self) -> None:
        raise self.refusal("sorting or aggregations")

    def parse(self, value: Any) -> Array:
        numbers, dims = self._numbers(value), self.options.dims
        if (found := len(numbers) * self._dims_per_item) != dims:
            fault = (
                "more dimensions"
                if found > (dims or found)
                else f"a different number of dimensions [{found}]"
            )
            raise EsplanError(
                f"The [dense_vector] field [{self.name}] has {fault} than defined in the mapping [{dims}]"
            )
        vector = self._checked(numbers)
        if self.options.element_type == "bfloat16":
            bits = vector.view("u4")
            vector = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view("f4")
        return vector

    def query_vector(self, value: Any) -> Array:
        """A request's vector, in any encoding, with the checks that a document's gets."""
        numbers = self._decoded(value) if isinstance(value, str) else _as_float32(value)
        dims = self.options.dims
        if dims is not None and (found := len(numbers) * self._dims_per_item) != dims:
            raise EsplanError(
                f"The query vector has a different number of dimensions [{found}] than the document "
                f"vectors [{dims}]."
            )
        return self._checked(numbers)

    def from_source(self, value: Any) -> list[Any]:
        vector = self.parse(value).tolist()
        return list(vector if self.holds_bytes else map(shortest_float32, vector))

    def _numbers(self, value: Any) -> Array:
        import numpy as np

        if isinstance(value, str):
            return self._decoded(value)
        if isinstance(value, np.ndarray):
            return value.astype(np.float32)
        if not isinstance(value, list | tuple) or not set(map(type, value)) <= {int, float}:
            raise EsplanError(
                "Failed to parse object: expecting token of type [VALUE_NUMBER]", "parsing_exception"
            )
        return _as_float32(value)

    def _decoded(self, text: str) -> Array:
        import numpy as np

        items = (self.options.dims or 0) // self._dims_per_item
        if _HEX.fullmatch(text) and (self.holds_bytes or len(text) == 2 * items):
            return np.frombuffer(bytes.fromhex(text), np.int8).astype(np.float32)
        raw = BinaryFormat().parse(text)
        if self.holds_bytes:
            return np.frombuffer(raw, np.int8).astype(np.float32)
        if self.options.element_type == "bfloat16" and len(raw) == 2 * items:
            return (np.frombuffer(raw, ">u2").astype(np.uint32) << 16).view(np.float32)
        if len(raw) % 4:
            raise EsplanError(f"A base64 vector of floats cannot be [{len(raw)}] bytes long")
        return np.frombuffer(raw, ">f4").astype(np.float32)

    def _checked(self, numbers: Array) -> Array:
        import numpy as np

        square = float(np.vdot(numbers, numbers))
        if not math.isfinite(square):
            self._refuse_first(np.isnan(numbers), numbers, "do not support NaN values")
            self._refuse_first(np.isinf(numbers), numbers, "do not support infinite values")
            raise _bad_vector(
                "NaN or Infinite magnitude detected, this usually means the vector values are too extreme "
                "to fit within a float.",
                numbers,
            )
        if self.holds_bytes:
            self._refuse_first(numbers % 1 != 0, numbers, "only support non-decimal values")
            self._refuse_first(abs(numbers + 0.5) > 128, numbers, "only support integers between [-128, 127]")
        similarity = self.options.similarity
        if similarity == "cosine" and square == 0:
            raise _bad_vector(
                "The [cosine] similarity does not support vectors with zero magnitude.", numbers
            )
        if similarity == "dot_product" and not self.holds_bytes and abs(square - 1) >= UNIT_TOLERANCE:
            raise _bad_vector(
                "The [dot_product] similarity can only be used with unit-length vectors.", numbers
            )
        return numbers.astype(np.int8) if self.holds_bytes else numbers

    def _refuse_first(self, wrong: Array, numbers: Array, rule: str) -> None:
        if wrong.any():
            dim = int(wrong.argmax())
            found = java_float(numbers[dim]).removesuffix(".0")
            kind = self.options.element_type
            raise _bad_vector(
                f"element_type [{kind}] vectors {rule} but found [{found}] at dim [{dim}];", numbers
            )


def _as_float32(numbers: Sequence[float]) -> Array:
    """`struct` reads a list three times as fast as NumPy does."""
    import numpy as np

    try:
        return np.frombuffer(struct.pack(f"{len(numbers)}f", *numbers), np.float32)
    except (OverflowError, struct.error):
        return np.array(
            [float32(number) if abs(number) < 1e39 else math.inf for number in numbers], np.float32
        )


def _bad_vector(reason: str, numbers: Array) -> EsplanError:
    preview = ", ".join([java_float(number) for number in numbers[:5]] + ["..."] * (len(numbers) > 5))
    return EsplanError(f"{reason} Preview of invalid vector: [{preview}]", code="bad-vector")


def feature_weight(value: Any, name: str, *, positive_impact: bool = True) -> float:
    """A weight as Lucene keeps it, with nine significant bits."""
    weight = float32(parse_number(value))
    if not 2**-126 <= weight < float("inf"):
        raise EsplanError(
            f"featureValue must be a positive normal float, got: {java_float(weight)} for feature {name} "
            "which is less than the minimum positive normal float: 1.17549435E-38"
        )
    bits = int.from_bytes(struct.pack(">f", weight if positive_impact else 1 / weight))
    kept: float = struct.unpack(">f", (bits >> 15 << 15).to_bytes(4))[0]
    return kept


@field_type("rank_feature")
class RankFeatureField(FieldType):
    """The column holds `feature_weight`, already inverted if the impact on scores is negative."""

    kind = "rank_feature"
    model = RankFeatureOptions
    column = "float64"
    indexed = single_valued = True

    def parse(self, value: Any) -> float:
        return feature_weight(value, self.name, positive_impact=self.options.positive_score_impact)

    def from_source(self, value: Any) -> float:
        return shortest_float32(parse_number(value))

    def equal_to(self, value: Any, *, now: int = 0, zone: str | None = None) -> Bounds | None:
        raise EsplanError("Queries on [rank_feature] fields are not supported", code="wrong-type")


@field_type("rank_features")
class FeaturesField(FieldType):
    """Each feature is a term, with its `feature_weight`."""

    kind = "features"
    model: ClassVar[Any] = RankFeatureOptions
    indexed = has_postings = has_weights = takes_objects = compound = True

    def term(self, value: Any) -> str:
        return as_text(value)

    def entries(self, value: Any, document: Document) -> Iterator[tuple[str, Any]]:
        if type(value) is not dict:
            raise EsplanError(f"[{self.type}] fields must be json objects, expected a START_OBJECT")
        positive = getattr(self.options, "positive_score_impact", True)
        for feature, weight in value.items():
            if "." in feature and self.type == "rank_features":
                raise EsplanError(
                    f"[rank_features] fields do not support dots in feature names but found [{feature}]"
                )
            if weight is not None:
                yield self.name, (feature, feature_weight(weight, feature, positive_impact=positive))

    def from_source(self, value: Any) -> Any:
        return value


@field_type("sparse_vector")
class SparseVectorField(FeaturesField):
    model = SparseVectorOptions

    def prepare(self, environment: Environment) -> None:
        if (self.options.index_options or {}).get("prune"):
            raise Unsupported("Pruning the tokens of a [sparse_vector] field")
