"""Which segments to merge. Only neighbours are merged, so documents stay in the order of their writing."""

from collections.abc import Sequence

from esplan.storage.snapshot import Leaf

SEGMENTS_PER_TIER = 10  # Lucene's figure, as are the next two.
TIER_SPAN = SEGMENTS_PER_TIER**0.75  # Segments within this factor in size belong to one tier.
LARGEST_BYTES = 5 << 30
SMALLEST_BYTES = 256 << 10  # Merging anything smaller takes the same few milliseconds.
MOST_DELETED = 1 / 3
EXPUNGE_ABOVE = 0.1

Leaves = Sequence[Leaf]


def routine_merge(leaves: Leaves) -> Leaves:
    """The first full tier, or else a sizeable segment with many deletions, or else nothing."""
    sizes = [max(_live_bytes(leaf), SMALLEST_BYTES) for leaf in leaves]
    first = 0
    while first < len(leaves):
        least = max(sizes[first:]) / TIER_SPAN
        end = 1 + max(index for index, size in enumerate(sizes) if size >= least)
        for start in range(first, end - SEGMENTS_PER_TIER + 1):
            if sum(sizes[start : start + SEGMENTS_PER_TIER]) <= LARGEST_BYTES:
                return leaves[start : start + SEGMENTS_PER_TIER]
        first = end
    sizeable = [leaf for leaf in leaves if len(leaf.segment.buffer) > SMALLEST_BYTES]
    return expunging_merge(sizeable, MOST_DELETED)


def forced_merge(leaves: Leaves, most: int) -> Leaves:
    """The smallest run that leaves `most` segments. A single segment must also be free of deletions."""
    if len(leaves) <= most:
        return expunging_merge(leaves, 0) if most == 1 else ()
    runs = (leaves[start : start + len(leaves) - most + 1] for start in range(most))
    return min(runs, key=lambda run: sum(map(_live_bytes, run)))


def expunging_merge(leaves: Leaves, above: float = EXPUNGE_ABOVE) -> Leaves:
    return [leaf for leaf in leaves if 1 - _live_share(leaf) > above][:1]


def _live_share(leaf: Leaf) -> float:
    return leaf.visible_count / leaf.segment.document_count


def _live_bytes(leaf: Leaf) -> float:
    return len(leaf.segment.buffer) * _live_share(leaf)
