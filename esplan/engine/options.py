"""What the user of an engine chooses when it starts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from esplan.runtime.clock import Clock

Reranker: TypeAlias = Callable[[str, list[str]], Sequence[float]]  # (query, texts) -> a score for each
Embedder: TypeAlias = Callable[[str], Sequence[float]]


@dataclass(frozen=True, slots=True)
class EngineOptions:
    data: Path | None = None  # The data folder. With none, everything stays in memory.
    clock: Clock = field(default_factory=Clock)
    compat: Literal[8, 9] = 9  # 8 gives that version's number, routing, and vectors in `_source`.
    deterministic: bool = False  # No timers, no background merges, and generated ids from a fixed seed.
    ray: str | None = None  # The address of the Ray cluster that holds the shards.
    rerankers: Mapping[str, Reranker] = field(default_factory=dict)  # By `inference_id`.
    embedders: Mapping[str, Embedder] = field(default_factory=dict)  # By `model_id`.
