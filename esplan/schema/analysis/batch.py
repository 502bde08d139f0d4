"""Analysing many values at once, for indexing.

Where each word can be analysed alone, kernels find and number the words, and the filters then run
once for each distinct one. Other analyzers, and small jobs, go token by token.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from esplan.runtime.arrays import I32, I64, Array
from esplan.runtime.kernel import worth_compiling
from esplan.runtime.ragged import changes, starts_of
from esplan.schema.analysis.analyzer import Analyzer, filter_words
from esplan.schema.analysis.scanner import Scanner, scan_texts
from esplan.schema.analysis.tokens import LOWERCASE, Token
from esplan.schema.analysis.words import Vocabulary, number_words, number_words_in_kernels


@dataclass(slots=True)
class AnalyzedBatch:
    """The tokens of row `rows[i]` are those from `starts[i]` to `starts[i + 1]`, in order of position.

    The `vocabulary` is all in use, in no order, and may repeat a term.
    `rows` ascend, and include rows without tokens.
    `lengths[i]` is the row's length for scoring, in which tokens at one position count once.
    """

    vocabulary: Vocabulary
    term_ids: I32
    positions: I32
    rows: I32
    starts: I64
    lengths: I32


@dataclass(slots=True)
class _Values:
    """Tokens with positions inside their own value; each value's count of tokens and of positions."""

    vocabulary: Vocabulary
    term_ids: I32
    positions: I32
    counts: I64
    sizes: I64
    overlaps: bool


def analyze_batch(
    analyzer: Analyzer, texts: Sequence[str], rows: I32, gap: int | None = None
) -> AnalyzedBatch:
    """Analyse `texts[i]` as a value of row `rows[i]`. Rows ascend, and repeat for several values.

    `gap` is the field's position_increment_gap, if it has its own.
    """
    scanner = analyzer.scanner
    values = _by_word(analyzer, scanner, texts) if scanner else _by_token(analyzer, texts)
    firsts = changes(rows).nonzero()[0]
    if len(firsts) < len(rows):
        _run_positions_on(values, firsts, analyzer.position_increment_gap if gap is None else gap)
    starts = starts_of(values.counts)[np.append(firsts, len(rows))]
    lengths = np.diff(starts)
    if values.overlaps:
        moved = np.diff(values.positions, prepend=-1) != 0
        moved[starts[:-1][lengths > 0]] = True
        lengths = np.diff(starts_of(moved)[starts])
    return AnalyzedBatch(
        values.vocabulary, values.term_ids, values.positions, rows[firsts], starts, lengths.astype(np.int32)
    )


def _ranks(counts: Array) -> I32:
    """0 to count - 1, for each count in turn."""
    starts = starts_of(counts)
    ranks = np.arange(starts[-1], dtype=np.int32)
    ranks -= np.repeat(starts[:-1].astype(np.int32), counts)
    return ranks


def _run_positions_on(values: _Values, firsts: I64, gap: int) -> None:
    before = starts_of(values.sizes + gap)[:-1]
    before -= np.repeat(before[firsts], np.diff(firsts, append=len(before)))
    positions = values.positions + np.repeat(before, values.counts)
    values.positions = np.minimum(positions, 2**31 - 129).astype(np.int32)  # Lucene's last position


def _by_token(analyzer: Analyzer, texts: Sequence[str]) -> _Values:
    ids: dict[str, int] = {}
    term_ids, positions, counts, sizes = [], [], [], []
    for text in texts:
        stream = analyzer.stream(text)
        term_ids += [ids.setdefault(token.term, len(ids)) for token in stream.tokens]
        positions += [token.position for token in stream.tokens]
        counts.append(len(stream.tokens))
        sizes.append(stream.size)
    numbers = np.array(term_ids, np.int32), np.array(positions, np.int32)
    return _Values(
        Vocabulary.of(list(ids)), *numbers, np.array(counts, np.int64), np.array(sizes, np.int64), True
    )


def _by_word(analyzer: Analyzer, scanner: Scanner, texts: Sequence[str]) -> _Values:
    filters = analyzer.filters
    if worth_compiling(scan_texts, sum(map(len, texts))):
        lowered = filters[:1] == (LOWERCASE,)
        vocabulary, word_ids, counts = number_words_in_kernels(scanner, texts, lowered)
        filters = filters[lowered:]
        if not filters:
            return _Values(vocabulary, word_ids, _ranks(counts), counts, counts, False)
        words = vocabulary.strings()
    else:
        words, word_ids, counts = number_words(scanner, texts)
    return _in_place_of_words(filter_words(words, filters), len(words), word_ids, counts)


def _in_place_of_words(tokens: list[Token], word_count: int, word_ids: I32, sizes: I64) -> _Values:
    """Put each word's terms, which may be none or several, wherever it stands."""
    ids: dict[str, int] = {}
    term_ids = np.array([ids.setdefault(token.term, len(ids)) for token in tokens], np.int32)
    per_word = np.bincount(np.array([token.position for token in tokens], np.int64), minlength=word_count)
    per_place, overlaps = per_word[word_ids], bool(per_word.max(initial=0) > 1)
    chosen = np.repeat(starts_of(per_word)[word_ids], per_place)
    return _Values(
        Vocabulary.of(list(ids)),
        term_ids[chosen + _ranks(per_place) if overlaps else chosen],
        np.repeat(_ranks(sizes), per_place),
        np.diff(starts_of(per_place)[starts_of(sizes)]),
        sizes,
        overlaps,
    )
