"""Analysing many values at once, for indexing.

Where each word can be analysed alone, kernels find and number the words, and the filters then run
once for each distinct one. Other analyzers, and small jobs, go token by token.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from esplan.runtime.arrays import I32, I64, Array, frozen
from esplan.runtime.intrinsics import wrapping_mul
from esplan.runtime.kernel import KERNELS, kernel, launch, worth_compiling
from esplan.schema.analysis.analyzer import Analyzer, filter_words
from esplan.schema.analysis.scanner import Scanner, scan_texts
from esplan.schema.analysis.tokens import LOWERCASE, lowercase

_MULTIPLIER = np.uint64(secrets.randbits(64) | 1)  # Unknown to senders, so they cannot choose collisions.


@dataclass(slots=True)
class AnalyzedBatch:
    """The tokens of row `rows[i]` are those from `starts[i]` to `starts[i + 1]`, in order of position.

    `terms` are distinct, all in use, and in no order. `rows` ascend, and include rows without tokens.
    `lengths[i]` is the row's length for scoring, in which tokens at one position count once.
    """

    terms: list[str]
    term_ids: I32
    positions: I32
    rows: I32
    starts: I64
    lengths: I32


@dataclass(slots=True)
class _Values:
    """Tokens with positions inside their own value; each value's count of tokens and of positions."""

    terms: list[str]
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
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    if len(firsts) < len(rows):
        _run_positions_on(values, firsts, analyzer.position_increment_gap if gap is None else gap)
    starts = _starts(values.counts)[np.append(firsts, len(rows))]
    lengths = np.diff(starts)
    if values.overlaps:
        moved = np.diff(values.positions, prepend=-1) != 0
        moved[starts[:-1][lengths > 0]] = True
        lengths = np.diff(_starts(moved)[starts])
    return AnalyzedBatch(
        values.terms, values.term_ids, values.positions, rows[firsts], starts, lengths.astype(np.int32)
    )


def _starts(counts: Array) -> I64:
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def _ranks(counts: Array) -> I32:
    """0 to count - 1, for each count in turn."""
    starts = _starts(counts)
    ranks = np.arange(starts[-1], dtype=np.int32)
    ranks -= np.repeat(starts[:-1].astype(np.int32), counts)
    return ranks


def _run_positions_on(values: _Values, firsts: I64, gap: int) -> None:
    before = _starts(values.sizes + gap)[:-1]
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
    return _Values(list(ids), *numbers, np.array(counts, np.int64), np.array(sizes, np.int64), True)


def _by_word(analyzer: Analyzer, scanner: Scanner, texts: Sequence[str]) -> _Values:
    filters = analyzer.filters
    lowered = filters[:1] == (LOWERCASE,)
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    if worth_compiling(scan_texts, int(lengths.sum())):
        words, word_ids, counts = _number_words_compiled(scanner, texts, lengths, lowered)
        filters = filters[lowered:]
    else:
        words, word_ids, counts = _number_words(scanner, texts)
        KERNELS[scan_texts].steps_interpreted += len(word_ids)
    values = _Values(words, word_ids, _ranks(counts), counts, counts, False)
    if filters:
        tokens = filter_words(words, filters)
        _replace_words(values, [token.term for token in tokens], [token.position for token in tokens])
    return values


def _replace_words(values: _Values, terms: list[str], word_of_term: list[int]) -> None:
    """Put each word's terms, which may be none or several, in its place."""
    ids: dict[str, int] = {}
    term_ids = np.array([ids.setdefault(term, len(ids)) for term in terms], np.int32)
    per_word = np.bincount(np.array(word_of_term, np.int64), minlength=len(values.terms))
    per_token = per_word[values.term_ids]
    chosen = np.repeat(_starts(per_word)[values.term_ids], per_token)
    values.overlaps = bool(per_word.max(initial=0) > 1)
    values.terms = list(ids)
    values.term_ids = term_ids[chosen + _ranks(per_token) if values.overlaps else chosen]
    values.positions = np.repeat(values.positions, per_token)
    values.counts = np.diff(_starts(per_token)[_starts(values.counts)])


def _number_words(scanner: Scanner, texts: Sequence[str]) -> tuple[list[str], I32, I64]:
    ids: dict[str, int] = {}
    found = [scanner.words(text) for text in texts]
    word_ids = [ids.setdefault(word, len(ids)) for words in found for word in words]
    return list(ids), np.array(word_ids, np.int32), np.array(list(map(len, found)), np.int64)


def _code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


def _number_words_compiled(
    scanner: Scanner, texts: Sequence[str], lengths: I64, lowered: bool
) -> tuple[list[str], I32, I64]:
    """The distinct words, the number of each word in the texts, and each text's count of words."""
    text, automaton = "".join(texts), scanner.automaton
    if text.isascii():
        kinds = np.frombuffer(text.translate(automaton.kinds).encode("latin-1"), np.uint8)
    else:
        kinds = frozen(automaton.kinds_of(_code_points(text)))
    spans, counts = np.empty(2 * len(text), np.int32), np.empty(len(texts), np.int64)
    tables = np.frombuffer(automaton.moves, np.uint8), np.frombuffer(automaton.finals, np.uint8)
    total = launch(scan_texts, len(text))(kinds, lengths.cumsum(), *tables, scanner.limit, spans, counts)

    text = lowercase(text) if lowered else text
    word_ids, slots = np.empty(total, np.int32), np.zeros(2 << total.bit_length(), np.int32)
    number = launch(number_spans, len(text) + KERNELS[scan_texts].steps_interpreted)
    distinct = number(_code_points(text), spans, _MULTIPLIER, slots, word_ids)
    bounds = iter(spans[: 2 * distinct].tolist())
    return [text[start:end] for start, end in zip(bounds, bounds, strict=True)], word_ids, counts


@kernel
def number_spans(points: I32, spans: I32, multiplier: np.uint64, slots: I32, ids: I32) -> int:
    """Give equal words one number, move each new word's span to the front, and count the distinct ones.

    `slots` is an empty hash table whose size is a power of two above the number of spans.
    """
    mask, distinct = len(slots) - 1, 0
    for token in range(len(ids)):
        start, end = int(spans[2 * token]), int(spans[2 * token + 1])
        digest = np.uint64(end - start)
        for at in range(start, end):
            digest = wrapping_mul(digest ^ np.uint64(points[np.uint64(at)]), multiplier)
        slot = int(np.int64(digest >> np.uint64(33))) & mask
        while slots[slot] and not _same_word(points, spans, int(slots[slot]) - 1, start, end):
            slot = (slot + 1) & mask
        if not slots[slot]:
            spans[2 * distinct], spans[2 * distinct + 1] = start, end
            distinct += 1
            slots[slot] = distinct
        ids[token] = slots[slot] - 1
    return distinct


@kernel(inline=True)
def _same_word(points: I32, spans: I32, word: int, start: int, end: int) -> bool:
    known = int(spans[2 * word])
    if int(spans[2 * word + 1]) - known != end - start:
        return False
    at = 0
    while at < end - start and points[np.uint64(known + at)] == points[np.uint64(start + at)]:
        at += 1
    return at == end - start
