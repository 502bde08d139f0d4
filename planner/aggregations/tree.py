"""What all compiled aggregations share. Nodes are immutable values, with dates and names resolved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from esplan.runtime.errors import JsonPath
from esplan.runtime.json import Json

if TYPE_CHECKING:
    from esplan.planner.aggregations.sources import Source


@dataclass(frozen=True, slots=True, kw_only=True)
class Node:
    """`kind` is the name that the DSL has for it, such as "date_histogram"."""

    name: str
    kind: str
    meta: Json | None = field(default=None, hash=False)

    @property
    def result_type(self) -> str:
        """What `typed_keys` puts before the name."""
        return self.kind

    @property
    def outputs(self) -> dict[str, JsonPath]:
        """Where a result holds each number that a path may name."""
        return {}

    def output_for(self, key: str | None) -> str | None:
        """The one of `outputs` that a path means by `key`, or by giving none."""
        outputs = self.outputs
        if key is None and len(outputs) == 1:
            return next(iter(outputs))
        return key if key in outputs else None

    def place_of(self, output: str) -> JsonPath:
        return self.outputs[output]


@dataclass(frozen=True, slots=True, kw_only=True)
class Pipeline(Node):
    """Works on the buckets of the aggregation that holds it, once they are final."""

    gap_policy: str = "skip"

    @property
    def outputs(self) -> dict[str, JsonPath]:
        return {"value": ("value",)}


@dataclass(frozen=True, slots=True, kw_only=True)
class Aggregation(Node):
    """Reads documents. Its `pipelines` are in the order in which they must run."""

    subs: tuple[Aggregation, ...] = ()
    pipelines: tuple[Pipeline, ...] = ()

    @property
    def reads(self) -> tuple[Source, ...]:
        """The sources of its own values."""
        source: Source | None = getattr(self, "source", None)
        return (source,) if source else getattr(self, "sources", ())

    @property
    def fixed_buckets(self) -> int:
        """How many buckets one result has, itself and below, whatever the documents."""
        return 0

    @property
    def needs_all_shards(self) -> bool:
        """Whether even a shard on which nothing matches adds to the result."""
        return False


@dataclass(frozen=True, slots=True, kw_only=True)
class Metric(Aggregation):
    sortable: ClassVar[bool] = True

    @property
    def outputs(self) -> dict[str, JsonPath]:
        return {"value": ("value",)}


@dataclass(frozen=True, slots=True, kw_only=True)
class SingleBucket(Aggregation):
    @property
    def fixed_buckets(self) -> int:
        return sum(sub.fixed_buckets for sub in self.subs)


@dataclass(frozen=True, slots=True, kw_only=True)
class MultiBucket(Aggregation):
    """With `keyed`, the result's buckets are an object and not an array."""

    keyed: bool = False

    @property
    def class_name(self) -> str:
        """What Elasticsearch's messages call its result."""
        return f"Internal{self.kind.title().replace('_', '')}"


@dataclass(frozen=True, slots=True)
class AggregationsPlan:
    """A request's aggregations, for one index."""

    subs: tuple[Aggregation, ...]
    pipelines: tuple[Pipeline, ...] = ()

    @property
    def needs_all_shards(self) -> bool:
        return any(node.needs_all_shards for node in walk(self.subs))


def walk(nodes: tuple[Aggregation, ...]) -> Iterator[Aggregation]:
    for node in nodes:
        yield node
        yield from walk(node.subs)
