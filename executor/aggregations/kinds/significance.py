"""significant_terms and significant_text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.axes import Axis, make_axis
from esplan.executor.aggregations.base import Piece, Reduction, gather, runs
from esplan.executor.aggregations.buckets import BucketAggregator, Buckets, chosen_buckets, merge
from esplan.executor.aggregations.heuristics import Frequencies, score
from esplan.executor.aggregations.keys import key_filter_flags
from esplan.executor.aggregations.limits import announce
from esplan.executor.aggregations.scope import Scope
from esplan.executor.aggregations.splitting import split
from esplan.executor.aggregations.statistics import spelled
from esplan.executor.nesting import level_bits, parents_of
from esplan.grammar.base import as_text
from esplan.planner.aggregations.terms import SignificantTerms, SignificantText
from esplan.planner.tree import Bool
from esplan.runtime import bitsets
from esplan.runtime.arrays import I64
from esplan.runtime.json import Json
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.runtime.ragged import changes
from esplan.schema.source import values_at
from esplan.storage.column import Column
from esplan.storage.terms import Terms

DUPLICATE_RUN = 6  # Elasticsearch takes this many terms in a row, seen before, for copied text.


class Background(NamedTuple):
    """`sizes` are by parent, and `frequencies` by bucket."""

    sizes: I64
    total: int
    frequencies: I64


@runs(SignificantTerms)
class SignificantTermsAggregator(BucketAggregator[SignificantTerms]):
    def axis(self, scope: Scope) -> Axis:
        return scope.with_whole_shard().axis(self.node.source, None, self.node.key_filter)

    def background_frequencies(self, background: Scope, axis: Axis) -> I64:
        """By code. A document counts once, however many of its nested objects hold the term."""
        field = background.shard.searcher.mapping.field(self.node.source.field or "")
        if field is None or field.nested_path is None:
            found = split(background, axis)
            return grouped.totals(found.codes[0], found.counts, axis.width)
        frequencies = np.zeros(axis.width + 1, np.int64)
        for leaf, bits, lookup in zip(
            background.shard.searcher.leaves, background.bits, axis.lookups, strict=True
        ):
            announce(len(lookup.column.ords))
            rows, ordinals = lookup.column.pairs()
            holders = parents_of(leaf.segment, rows).astype(np.int64)
            pairs = np.unique(
                (holders * len(frequencies) + lookup.table[ordinals])[bitsets.contains(bits, holders)]
            )
            frequencies += np.bincount(pairs % len(frequencies), minlength=len(frequencies))
        return frequencies

    def collect(self, scope: Scope) -> Buckets:
        node, axis, background = self.node, self.axis(scope), self._background(scope)
        found, sizes, total = self.split(scope, axis), scope.doc_counts(), int(background.doc_counts()[0])
        frequencies = self.background_frequencies(background, axis)[found.codes[0]]
        eligible = (found.counts >= node.thresholds.shard_min_doc_count).nonzero()[0]
        everything = Frequencies(
            found.counts, sizes[found.parents], frequencies, np.full(len(frequencies), total)
        )
        scores = score(node.heuristic, Frequencies(*(each[eligible] for each in everything)))
        chosen = np.sort(
            eligible[grouped.first_of_each(found.parents[eligible], [-scores], node.thresholds.shard_size)]
        )
        return self.descend(found, chosen, Background(sizes, total, frequencies[chosen]))

    def _background(self, scope: Scope) -> Scope:
        """Without a filter, deleted documents count too, as in Lucene's statistics."""
        searcher = scope.shard.searcher
        filters = tuple(query for query in (self.node.background, searcher.alias_filter) if query)
        if not filters:
            return Scope.of_bits(scope.shard, [level_bits(leaf.segment, None) for leaf in searcher.leaves])
        plan = searcher.plan(Bool(filter=filters), scores=False)
        return Scope.of_bits(scope.shard, searcher.all_matching(plan))

    def reduce(self, pieces: Sequence[Piece], size: int, reduction: Reduction) -> list[Json]:
        node, merged = self.node, merge(pieces, size)
        parents, counts = merged.buckets.parents, merged.buckets.counts
        sizes = grouped.totals(*gather(pieces, lambda part: part.extra.sizes), size)
        totals = grouped.totals(
            *gather(pieces, lambda part: np.full(len(part.extra.sizes), part.extra.total)), size
        )
        frequencies = grouped.totals(*gather(merged.pieces, lambda part: part.extra.frequencies), len(counts))
        scores = score(node.heuristic, Frequencies(counts, sizes[parents], frequencies, totals[parents]))
        eligible = ((scores > 0) & (counts >= node.thresholds.min_doc_count)).nonzero()[0]
        chosen = eligible[
            grouped.first_of_each(parents[eligible], [-scores[eligible], -eligible], node.thresholds.size)
        ]
        buckets = chosen_buckets(merged, chosen, node.source.format, reduction)
        for bucket, value, frequency in zip(
            buckets, scores[chosen].tolist(), frequencies[chosen].tolist(), strict=True
        ):
            bucket |= {"score": spelled(value), "bg_count": frequency}
        lists = self.finish_chosen(buckets, merged, chosen, size, reduction)
        return [
            {"doc_count": own, "bg_count": total, "buckets": each}
            for own, total, each in zip(reduction.scaled(sizes).tolist(), totals.tolist(), lists, strict=True)
        ]


@runs(SignificantText)
class SignificantTextAggregator(SignificantTermsAggregator):
    node: SignificantText

    def axis(self, scope: Scope) -> Axis:
        """The text is analysed anew from the source, so this is for samples and narrow queries."""
        node, searcher, columns = self.node, scope.shard.searcher, []
        field = searcher.mapping.field(node.source.field) if node.source.field else None
        analyzer = field and (field.index_analyzer or field.search_analyzer)
        seen: set[tuple[str, ...]] = set()
        for leaf, rows in zip(searcher.leaves, scope.distinct_rows(), strict=True):
            spend(len(rows) * 100 * PYTHON_STEP)
            by_row = []
            for source in map(orjson.loads, leaf.segment.sources(rows)):
                texts = [
                    as_text(text) for path in node.source_paths for text in _leaves(values_at(source, path))
                ]
                runs_of_terms = [analyzer.terms(text) if analyzer else [text] for text in texts]
                if node.filter_duplicate_text:
                    runs_of_terms = [_without_copies(terms, seen) for terms in runs_of_terms]
                by_row.append({term for terms in runs_of_terms for term in terms})
            terms = [term for own in by_row for term in own]
            columns.append(
                Column.build(rows.repeat([len(own) for own in by_row]), terms, leaf.segment.row_count)
            )
        axis = make_axis(columns, node.source)
        return axis.only(key_filter_flags(node.key_filter, axis.keys)) if node.key_filter else axis

    def background_frequencies(self, background: Scope, axis: Axis) -> I64:
        frequencies = np.zeros(axis.width, np.int64)
        assert isinstance(axis.keys, Terms)
        for leaf, bits in zip(background.shard.searcher.leaves, background.bits, strict=True):
            if postings := leaf.segment.postings.get(self.node.source.field or ""):
                spend(axis.width * 10 * PYTHON_STEP)
                ordinals = np.fromiter(map(postings.terms.find, axis.keys), np.int64, axis.width)
                known = (ordinals >= 0).nonzero()[0]
                if bitsets.count(bits) == leaf.segment.row_count:
                    frequencies[known] += postings.doc_freq[ordinals[known]]
                    continue
                for code, term in zip(known.tolist(), ordinals[known].tolist(), strict=True):
                    holders = parents_of(leaf.segment, postings.rows(term))
                    frequencies[code] += bitsets.contains(bits, holders[changes(holders)]).sum()
        return frequencies


def _leaves(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, list):
            yield from _leaves(value)
        elif value is not None and not isinstance(value, dict):
            yield value


def _without_copies(terms: list[str], seen: set[tuple[str, ...]]) -> list[str]:
    copied: set[int] = set()
    for start in range(len(terms) - DUPLICATE_RUN + 1):
        run = tuple(terms[start : start + DUPLICATE_RUN])
        if run in seen:
            copied.update(range(start, start + DUPLICATE_RUN))
        seen.add(run)
    return [term for position, term in enumerate(terms) if position not in copied]
