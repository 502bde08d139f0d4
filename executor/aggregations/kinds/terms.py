"""terms, multi_terms and rare_terms."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.axes import Axis, take
from esplan.executor.aggregations.base import Piece, Reduction, gather, runs
from esplan.executor.aggregations.buckets import BucketAggregator, Buckets, Merged, chosen_buckets, merge
from esplan.executor.aggregations.limits import BUCKET_ENTRIES, announce
from esplan.executor.aggregations.scope import Scope
from esplan.executor.aggregations.splitting import Split
from esplan.grammar.base import as_text
from esplan.planner.aggregations import terms as nodes
from esplan.planner.aggregations.paths import BY_COUNT
from esplan.planner.aggregations.sources import Format
from esplan.runtime.arrays import I64
from esplan.runtime.json import Json
from esplan.schema.numbers import java_double

R = TypeVar("R", bound=nodes.Ranked)

UNBOUNDED = -1


class LeftOut(NamedTuple):
    """By parent: the documents in buckets that a shard did not send, and the most that one of them has."""

    documents: I64
    error: I64


class RankedAggregator(BucketAggregator[R]):
    axis_count = 1

    @abstractmethod
    def axes(self, scope: Scope) -> Sequence[Axis]: ...

    @abstractmethod
    def make_buckets(self, merged: Merged, chosen: I64, reduction: Reduction) -> list[Json]: ...

    def collect(self, scope: Scope) -> Buckets:
        found, thresholds = self.split(scope, *self.axes(scope)), self.node.thresholds
        candidates, cells = Buckets.of(found), np.arange(len(found.counts))
        if thresholds.min_doc_count == 0 and self.axis_count == 1:
            candidates, cells = _with_empty_buckets(found, thresholds.shard_size)
        elif thresholds.shard_min_doc_count > 1:
            cells = (found.counts >= thresholds.shard_min_doc_count).nonzero()[0]
            candidates = candidates.where(cells)
        columns = self.sort_columns(
            self.node.order, candidates, lambda path: self.values_in(found.select(cells), path)
        )
        chosen = grouped.first_of_each(candidates.parents, columns, thresholds.shard_size)
        chosen.sort()
        parents, codes, keys, counts, *_ = sent = candidates.where(chosen)
        inner = found.select(cells[chosen]) if self.subs else scope
        subs = [sub.run(inner) for sub in self.subs]
        return Buckets(parents, codes, keys, counts, subs, self._left_out(found, sent, scope.size))

    def _left_out(self, found: Split, sent: Buckets, size: int) -> LeftOut:
        documents = grouped.totals(found.parents, found.counts, size)
        documents -= grouped.totals(sent.parents, sent.counts, size)
        order, error = self.node.order, np.zeros(size, np.int64)
        if len(sent.counts) >= self.node.thresholds.shard_size and order[0].path.output != "_key":
            full = grouped.totals(sent.parents, None, size) >= self.node.thresholds.shard_size
            error[full] = (
                grouped.least(sent.parents, sent.counts, size)[full] if order[0] == BY_COUNT else UNBOUNDED
            )
        return LeftOut(documents, error)

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        merged, thresholds = merge(pieces, size, self.axis_count), self.node.thresholds
        parents, counts = merged.buckets.parents, merged.buckets.counts
        eligible = (counts >= thresholds.min_doc_count).nonzero()[0]
        chosen = self.ranked(merged, self.node.order, eligible, thresholds.size)
        buckets = self.make_buckets(merged, chosen, reduction)
        targets, (documents, errors) = _gather_left_out(pieces)
        unchosen = np.where(counts >= thresholds.min_doc_count, counts, 0)
        unchosen[chosen] = 0
        others = grouped.totals(targets, documents, size) + grouped.totals(parents, unchosen, size)
        error = grouped.totals(targets, errors, size)
        error[targets[errors == UNBOUNDED]] = UNBOUNDED
        if self.node.show_error:
            for bucket, bound in zip(buckets, _bucket_errors(merged, error)[chosen].tolist(), strict=True):
                bucket["doc_count_error_upper_bound"] = bound
        error[(error > 0) & (grouped.totals(targets, None, size) == 1)] = 0
        lists = self.finish_chosen(buckets, merged, chosen, size, reduction)
        return [
            {"doc_count_error_upper_bound": bound, "sum_other_doc_count": other, "buckets": each}
            for bound, other, each in zip(
                error.tolist(), reduction.scaled(others).tolist(), lists, strict=True
            )
        ]


def _gather_left_out(pieces: Sequence[Piece]) -> tuple[I64, LeftOut]:
    targets, documents = gather(pieces, lambda part: part.extra.documents, np.int64)
    return targets, LeftOut(documents, gather(pieces, lambda part: part.extra.error, np.int64)[1])


def _bucket_errors(merged: Merged, error: I64) -> I64:
    """What the shards that did not send a bucket may have had for it."""
    known = grouped.totals(
        *gather(merged.pieces, lambda part: part.extra.error[part.parents]), len(merged.buckets.counts)
    )
    bounds = error[merged.buckets.parents]
    return np.where(bounds == UNBOUNDED, UNBOUNDED, bounds - known)


def _with_empty_buckets(found: Split, limit: int) -> tuple[Buckets, I64]:
    """The cells, and enough empty ones from either end of the keys. For each, its index or -1."""
    (axis,), (codes,), size = found.axes, found.codes, found.scope.size
    reach = min(limit + int(np.bincount(found.parents).max(initial=0)), axis.width)
    ends = np.union1d(np.arange(reach), np.arange(axis.width - reach, axis.width))
    announce(size * len(ends) * BUCKET_ENTRIES)
    numbers = found.parents * axis.width + codes
    every = np.union1d(numbers, np.add.outer(np.arange(size) * axis.width, ends))
    cells = np.full(len(every), -1)
    cells[every.searchsorted(numbers)] = np.arange(len(numbers))
    parents, codes = np.divmod(every, max(axis.width, 1))
    return Buckets(parents, [codes], [axis.keys], np.append(found.counts, 0)[cells]), cells


@runs(nodes.Terms)
class TermsAggregator(RankedAggregator[nodes.Terms]):
    def axes(self, scope: Scope) -> Sequence[Axis]:
        node = self.node
        shows_absent_terms = node.thresholds.min_doc_count == 0 and not scope.shard.is_stored(node.source)
        seen = scope.with_whole_shard() if shows_absent_terms else scope
        return [seen.axis(node.source, None, node.key_filter)]

    def make_buckets(self, merged: Merged, chosen: I64, reduction: Reduction) -> list[Json]:
        return chosen_buckets(merged, chosen, self.node.source.format, reduction)


@runs(nodes.MultiTerms)
class MultiTermsAggregator(RankedAggregator[nodes.MultiTerms]):
    def __init__(self, node: nodes.MultiTerms) -> None:
        super().__init__(node)
        self.axis_count = len(node.sources)

    def axes(self, scope: Scope) -> Sequence[Axis]:
        return [
            scope.axis(source, None, kept)
            for source, kept in zip(self.node.sources, self.node.key_filters, strict=True)
        ]

    def make_buckets(self, merged: Merged, chosen: I64, reduction: Reduction) -> list[Json]:
        reduction.make_room(len(chosen))
        buckets = merged.buckets.where(chosen)
        columns = [
            printed_keys(take(keys, codes), source.format)
            for keys, codes, source in zip(buckets.keys, buckets.codes, self.node.sources, strict=True)
        ]
        return [
            {"key": key, "key_as_string": "|".join(map(_key_text, key)), "doc_count": count}
            for *key, count in zip(*columns, reduction.scaled(buckets.counts).tolist(), strict=True)
        ]


def printed_keys(keys: list[Any], format: Format) -> list[Any]:
    """Each as its format prints it, which for a plain number is the number."""
    return list(map(format.codec.format, keys))


def _key_text(key: Any) -> str:
    return java_double(key) if isinstance(key, float) else as_text(key)


@runs(nodes.RareTerms)
class RareTermsAggregator(BucketAggregator[nodes.RareTerms]):
    """A shard also names its common terms, so that none of them passes for rare."""

    def collect(self, scope: Scope) -> tuple[Buckets, Buckets]:
        found = self.split(scope, scope.axis(self.node.source, None, self.node.key_filter))
        rare = found.counts <= self.node.max_doc_count
        return self.descend(found, rare.nonzero()[0]), Buckets.of(found).where(~rare)

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        merged = merge([Piece(buckets, targets) for part, targets in pieces for buckets in part], size)
        merged = merged._replace(pieces=[piece for piece in merged.pieces if piece.part.subs])
        parents, counts = merged.buckets.parents, merged.buckets.counts
        rare = (counts <= self.node.max_doc_count).nonzero()[0]
        chosen = rare[np.lexsort((counts[rare], parents[rare]))]
        buckets = chosen_buckets(merged, chosen, self.node.source.format, reduction)
        return [{"buckets": each} for each in self.finish_chosen(buckets, merged, chosen, size, reduction)]
