"""The bodies of `_delete_by_query`, `_update_by_query` and `_reindex`."""

from typing import Annotated, Any, Literal

from pydantic import Field

from esplan.grammar.base import Model, OneOrMany, Positive
from esplan.grammar.scripts import Script


class Selection(Model):
    """The parts of a search that choose documents. The search itself checks them."""

    query: Any = None
    sort: Any = None
    slice: Any = None
    runtime_mappings: Any = None
    terminate_after: Any = None
    min_score: Any = None

    def search_body(self) -> dict[str, Any]:
        return {key: value for key in Selection.model_fields if (value := getattr(self, key)) is not None}


class Limits(Model):
    conflicts: Literal["abort", "proceed"] = "abort"
    max_docs: Positive | None = None


class DeleteByQuery(Selection, Limits):
    pass


class UpdateByQuery(Selection, Limits):
    script: Script | None = None


class ReindexSource(Selection):
    unsupported_keys = frozenset({"remote"})

    index: OneOrMany[str]
    size: Positive | None = None
    source: Annotated[Any, Field(alias="_source")] = None


class ReindexDestination(Model):
    index: str
    op_type: Literal["index", "create"] = "index"
    version_type: Literal["internal", "external", "external_gt", "external_gte"] = "internal"
    routing: Annotated[str, Field(pattern="^(keep|discard|=.*)$")] = "keep"
    pipeline: str | None = None


class Reindex(Limits):
    source: ReindexSource
    dest: ReindexDestination
    script: Script | None = None
