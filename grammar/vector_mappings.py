"""The mapping of a dense_vector field."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from esplan.grammar.base import Flag, Integer, Number, Positive
from esplan.grammar.mappings import FieldOptions, Options
from esplan.runtime.json import Json

MAX_DIMS = 4096
_BBQ_DEFAULT_DIMS = 384


class RescoreVector(Options):
    oversample: Annotated[Number, Field(ge=0, le=10)]


class VectorIndexOptions(Options):
    type: Literal[
        "hnsw", "int8_hnsw", "int4_hnsw", "bbq_hnsw", "flat", "int8_flat", "int4_flat", "bbq_flat", "bbq_disk"
    ]
    m: Annotated[Positive, Field(le=512)] = 16
    ef_construction: Annotated[Positive, Field(le=3200)] = 100
    # The rest tune quantisation and disk use. Scores here are always exact.
    confidence_interval: Number | None = None
    rescore_vector: RescoreVector | None = None
    on_disk_rescore: Flag | None = None
    flat_index_threshold: Integer | None = None
    cluster_size: Positive | None = None
    default_visit_percentage: Number | None = None

    def canonical(self) -> Json:
        graph = {"m": self.m, "ef_construction": self.ef_construction} if self.type.endswith("hnsw") else {}
        rescore = {"rescore_vector": {"oversample": 3.0}} if self.type.startswith("bbq") else {}
        return {"type": self.type} | graph | rescore | super().canonical()


class DenseVectorOptions(FieldOptions):
    """In a mapping, an indexed field always has `similarity`, and `index_options` once it has `dims`."""

    updatable = FieldOptions.updatable | {"index_options"}

    element_type: Literal["float", "bfloat16", "byte", "bit"] = "float"
    dims: Integer | None = None
    index: Flag = True
    similarity: Literal["cosine", "dot_product", "l2_norm", "max_inner_product"] | None = None
    index_options: VectorIndexOptions | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in ("similarity", "index_options"):
            if not self.index and getattr(self, name) is not None:
                raise ValueError(
                    f"Field [{name}] can only be specified for a field of type [dense_vector] when "
                    "it is indexed"
                )
        if self.element_type == "bit" and self.similarity not in (None, "l2_norm"):
            raise ValueError("The [l2_norm] similarity is the only supported similarity for bit vectors")
        if self.dims is not None:
            self._check_dims(self.dims)
        if self.index_options and "_" in self.index_options.type:
            self._check_quantisation(self.index_options.type)
        return self

    def _check_dims(self, dims: int) -> None:
        least, most = (8, 8 * MAX_DIMS) if self.element_type == "bit" else (1, MAX_DIMS)
        if not least <= dims <= most:
            raise ValueError(
                f"The number of dimensions should be in the range [{least}, {most}] but was [{dims}]"
            )
        if dims % least:
            raise ValueError(f"The number of dimensions should be a multiple of 8 but was [{dims}]")

    def _check_quantisation(self, kind: str) -> None:
        if self.element_type in ("byte", "bit"):
            raise ValueError(f"[element_type] cannot be [{self.element_type}] when using index type [{kind}]")
        if self.dims and kind.startswith("int4") and self.dims % 2:
            raise ValueError(f"{kind} only supports even dimensions; provided={self.dims}")
        if self.dims and kind.startswith("bbq") and self.dims < 64:
            raise ValueError(f"{kind} does not support dimensions fewer than 64; provided={self.dims}")

    def canonical(self) -> Json:
        shown = super().canonical() | {"index": self.index}
        if self.index:
            shown["similarity"] = self.similarity or ("l2_norm" if self.element_type == "bit" else "cosine")
            if options := self.index_options or self._default_index():
                shown["index_options"] = options.canonical()
        return shown

    def _default_index(self) -> VectorIndexOptions | None:
        if self.dims is None:
            return None
        if self.element_type in ("byte", "bit"):
            return VectorIndexOptions(type="hnsw")
        return VectorIndexOptions(type="bbq_hnsw" if self.dims >= _BBQ_DEFAULT_DIMS else "int8_hnsw")
