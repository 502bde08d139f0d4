"""Filters that cut terms into pieces, or join neighbours."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from esplan.runtime.errors import EsplanError
from esplan.schema.analysis.components.selection import membership, stop_words
from esplan.schema.analysis.components.tokenizers import gram_sizes, grams, limited_gram_sizes
from esplan.schema.analysis.options import Options, token_filter
from esplan.schema.analysis.tokens import Filter, Step, Stream, Token, expanding, rewriting


def _gram_filter(options: Options, sizes: range, *, edge: bool) -> Filter:
    preserve = options.flag("preserve_original")
    direction = options.choice("side", "front", {"front": 1, "back": -1}) if edge else 1

    def expand(token: Token) -> Iterator[Token]:
        term = token.term[::direction]
        for start, end in grams(0, len(term), sizes, edge=edge):
            yield token.with_term(term[start:end][::direction])
        if preserve and len(term) not in sizes:
            yield token

    return expanding(expand)


@token_filter("ngram")
def ngram(options: Options) -> Filter:
    return _gram_filter(options, limited_gram_sizes(options), edge=False)


@token_filter("edge_ngram")
def edge_ngram(options: Options) -> Filter:
    return _gram_filter(options, gram_sizes(options, 1 if options.bare else 2), edge=True)


@token_filter("dictionary_decompounder")
def dictionary_decompounder(options: Options) -> Filter:
    is_word = membership(options.required_lines("word_list"), options.flag("word_list_case"))
    least, longest_only = options.number("min_word_size", 5), options.flag("only_longest_match")
    sizes = range(options.number("min_subword_size", 2, least=1), options.number("max_subword_size", 15) + 1)

    def expand(token: Token) -> Iterator[Token]:
        yield token
        term = token.term
        covered = 0
        for start in range(len(term) if len(term) >= least else 0):
            pieces = [term[start:end] for _, end in grams(start, len(term), sizes, edge=True)]
            words = [piece for piece in pieces if is_word(piece)]
            if not longest_only:
                yield from map(token.with_term, words)
            elif words and start >= covered:
                covered = start + len(words[-1])
                yield token.with_term(words[-1])

    return expanding(expand)


@dataclass(frozen=True, slots=True)
class Shingles:
    """Runs of neighbouring tokens. Empty positions count as `filler`, but no run is all filler."""

    least: int = 2
    most: int = 2
    unigrams: bool = True
    unigrams_if_short: bool = False
    separator: str = " "
    filler: str = "_"

    def __call__(self, stream: Stream) -> Stream:
        row = list(self._padded(stream))
        steps = self._steps(row, self.unigrams or (self.unigrams_if_short and len(row) < self.least))
        return stream.renumbered(steps)

    def _padded(self, stream: Stream) -> Iterator[Token]:
        for increment, token in stream.steps():
            yield from self._fillers(increment - 1, token.start)
            yield token
        yield from self._fillers(stream.trailing, stream.end)

    def _fillers(self, count: int, offset: int) -> list[Token]:
        return [Token(self.filler, 0, offset, offset, "")] * min(count, self.most - 1)

    def _steps(self, row: list[Token], unigrams: bool) -> Iterator[Step]:
        for at, first in enumerate(row):
            increment = 1
            if unigrams and first.type:
                first.position_length = 1
                yield increment, first
                increment = 0
            for size in range(self.least, min(self.most, len(row) - at) + 1):
                run = row[at : at + size]
                if any(token.type for token in run):
                    term = self.separator.join([token.term for token in run])
                    span = size if unigrams else size - self.least + 1
                    yield increment, Token(term, 0, first.start, run[-1].end, "shingle", span, first.keyword)
                    increment = 0


@token_filter("shingle")
def shingle(options: Options) -> Filter:
    least = options.number("min_shingle_size", 2, least=2)
    most = options.number("max_shingle_size", 2, least=2)
    unigrams = options.flag("output_unigrams", True)
    spread, limit = most - least + unigrams, options.analysis.max_shingle_diff
    if least > most:
        raise EsplanError("Min shingle size must be <= max shingle size")
    if spread > limit:
        raise EsplanError(
            "In Shingle TokenFilter the difference between max_shingle_size and min_shingle_size (and +1 if "
            f"outputting unigrams) must be less than or equal to: [{limit}] but was [{spread}]. This limit "
            "can be set by changing the [index.max_shingle_diff] index level setting."
        )
    texts = options.text("token_separator", " "), options.text("filler_token", "_")
    shingles = Shingles(least, most, unigrams, options.flag("output_unigrams_if_no_shingles"), *texts)
    return Filter(shingles, flattens=spread > 0)


@token_filter("common_grams")
def common_grams(options: Options) -> Filter:
    options.required_lines("common_words")
    is_common = membership(stop_words(options, "", "common_words"), options.flag("ignore_case"))
    query_mode = options.flag("query_mode")

    def steps(stream: Stream) -> Iterator[Step]:
        tokens, paired = stream.tokens, False
        for at, (increment, token) in enumerate(stream.steps(), 1):
            was_paired = paired
            paired = at < len(tokens) and (is_common(token.term) or is_common(tokens[at].term))
            if not (query_mode and (paired or (was_paired and at == len(tokens)))):
                yield increment, token
            if paired:
                term = f"{token.term}_{tokens[at].term}"
                yield int(query_mode), Token(term, 0, token.start, tokens[at].end, "gram", 2 - query_mode)

    return Filter(lambda stream: stream.renumbered(steps(stream)))


_CJK_TYPES = {
    "han": "<IDEOGRAPHIC>",
    "hiragana": "<HIRAGANA>",
    "katakana": "<KATAKANA>",
    "hangul": "<HANGUL>",
}


@token_filter("cjk_bigram")
def cjk_bigram(options: Options) -> Filter:
    types = {name for script, name in _CJK_TYPES.items() if script not in options.texts("ignored_scripts")}
    unigrams = options.flag("output_unigrams")

    def steps(stream: Stream) -> Iterator[Step]:
        run: list[Token] = []
        end = 0
        for increment, token in stream.steps():
            if token.type not in types or token.start != end:
                yield from _bigrams(run, unigrams)
                run = []
            if token.type in types:
                run += [
                    Token(char, 0, at, at + 1, "<SINGLE>") for at, char in enumerate(token.term, token.start)
                ]
                end = token.end
                if token.term:
                    run[-1].end = end
            else:
                yield increment, token
        yield from _bigrams(run, unigrams)

    return Filter(lambda stream: stream.renumbered(steps(stream)), flattens=unigrams)


def _bigrams(chars: list[Token], unigrams: bool) -> Iterator[Step]:
    for at, char in enumerate(chars, 1):
        if unigrams or len(chars) == 1:
            yield 1, char
        if at < len(chars):
            yield (
                1 - unigrams,
                Token(char.term + chars[at].term, 0, char.start, chars[at].end, "<DOUBLE>", 1 + unigrams),
            )


@token_filter("cjk_width")
def cjk_width(_: Options) -> Filter:
    forms = re.compile("[\u30a6-\u30fd\uff65-\uff9d][\uff9e\uff9f]|[\uff01-\uff5e\uff65-\uff9f]")
    return rewriting(
        lambda term: forms.sub(lambda m: unicodedata.normalize("NFKC", m[0]), term), normalizes=True
    )
