"""The order in which a search tries a shard's copies."""

from collections.abc import Sequence

import mmh3
import ray

from esplan.engine.cluster.copies import Copies, Copy
from esplan.runtime.errors import EsplanError
from esplan.runtime.wildcards import matches

FORGIVENESS = 0.95  # A copy that is passed over seems a little faster each time, so it gets another turn.


def ranked(copies: Copies, preference: str | None) -> list[Copy]:
    """Those that are still starting come last."""
    live, choice = copies.live, preference or ""
    if choice.startswith("_shards:"):
        choice = choice.partition("|")[2]
    if choice and not choice.startswith("_"):  # The same text leads to the same copy, as long as it lives.
        order = sorted(live, key=lambda copy: mmh3.hash(f"{copy.node.id}{copies.name}{choice}"))
    else:
        order = _by_speed(live)
    if choice.startswith("_"):
        order = _on_nodes(order, choice, copies.name)
    return order if len(order) < 2 else sorted(order, key=lambda copy: not copy.started)


def _by_speed(copies: Sequence[Copy]) -> list[Copy]:
    order = sorted(copies, key=lambda copy: copy.seconds * (1 + len(copy.under_way)))
    for copy in order[1:]:
        copy.seconds *= FORGIVENESS
    return order


def _on_nodes(order: list[Copy], choice: str, shard: str) -> list[Copy]:
    kind, _, listed = choice.partition(":")
    names = listed.split(",") if listed else [ray.get_runtime_context().get_node_id()]
    chosen = [copy for copy in order if any(matches(name, known) for name in names for known in copy.node)]
    if not kind.startswith("_only"):
        return chosen + [copy for copy in order if copy not in chosen]
    if not chosen and kind == "_only_nodes":
        raise EsplanError(f"no data nodes with criteria [{listed}] found for shard: {shard}")
    return chosen
