"""Filters that keep some tokens and remove the others."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import resources

from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.analysis.characters import utf16_length
from esplan.schema.analysis.options import Options, analyzer, token_filter
from esplan.schema.analysis.tokens import Filter, Stream, Token, keeping, lowercase


@cache
def _stop_lists() -> dict[str, list[str]]:
    text = resources.files(__package__).joinpath("stop_words.txt").read_text("utf-8")
    return {name: words for name, *words in map(str.split, text.split("\n\n")[1:])}


def stop_words(options: Options, default: str, key: str = "stopwords") -> list[str]:
    """The words of a setting in which `_english_` and the like stand for whole lists."""
    entries = options.lines(key)
    words = []
    for entry in [default] if entries is None else entries:
        if entry.startswith("_") and entry.strip("_") in analyzer.unsupported:
            raise Unsupported(f"the stop word list [{entry}]")
        words += _stop_lists().get(entry, [entry])
    return words


def membership(words: list[str], ignore_case: bool) -> Callable[[str], bool]:
    members = frozenset(map(lowercase, words) if ignore_case else words)
    return (lambda term: lowercase(term) in members) if ignore_case else members.__contains__


@token_filter("stop")
def stop(options: Options) -> Filter:
    is_stop = membership(stop_words(options, "_english_"), options.flag("ignore_case"))
    if options.flag("remove_trailing", True):
        return keeping(lambda term: not is_stop(term))

    def run(stream: Stream) -> Stream:
        """A stop word that ends the text may be the start of another word."""
        unfinished = stream.tokens[-1] if stream.tokens and stream.tokens[-1].end == stream.end else None
        if unfinished and is_stop(unfinished.term):
            unfinished.keyword = True
        return stream.holding([t for t in stream.tokens if t is unfinished or not is_stop(t.term)])

    return Filter(run)


@token_filter("keep")
def keep(options: Options) -> Filter:
    return keeping(membership(options.required_lines("keep_words"), options.flag("keep_words_case")))


@token_filter("keep_types")
def keep_types(options: Options) -> Filter:
    if "types" not in options:
        raise EsplanError("keep_types requires `types` to be configured")
    types = set(options.texts("types"))
    wanted = options.choice("mode", "include", {"include": True, "exclude": False})
    return Filter(lambda stream: stream.holding([t for t in stream.tokens if (t.type in types) == wanted]))


@token_filter("length")
def length(options: Options) -> Filter:
    least, most = options.number("min", 0), options.number("max", 2**31 - 1)
    if least > most:
        raise EsplanError("maximum length must not be greater than minimum length")
    return keeping(lambda term: least <= utf16_length(term) <= most)


@token_filter("limit")
def limit(options: Options) -> Filter:
    count = options.number("max_token_count", 1, least=1)
    return Filter(lambda stream: stream.renumbered(list(stream.steps())[:count]))


def _first_sights(stream: Stream, *, per_position: bool) -> Iterator[Token]:
    seen: set[str] = set()
    for increment, token in stream.steps():
        if per_position and increment:
            seen.clear()
        if token.term not in seen:
            seen.add(token.term)
            yield token


@token_filter("unique")
def unique(options: Options) -> Filter:
    per_position = options.flag("only_on_same_position")
    return Filter(lambda stream: stream.holding(_first_sights(stream, per_position=per_position)))


@token_filter("remove_duplicates")
def remove_duplicates(_: Options) -> Filter:
    return Filter(lambda stream: stream.holding(_first_sights(stream, per_position=True)))


@token_filter("fingerprint")
def fingerprint(options: Options) -> Filter:
    separator, most = options.text("separator", " "), options.number("max_output_size", 255)
    if len(separator) != 1:
        raise EsplanError(
            f"Setting [separator] must be a single, non-null character. [{separator}] was provided."
        )

    def run(stream: Stream) -> Stream:
        term = separator.join(sorted({token.term for token in stream.tokens}))
        tokens = [Token(term, 0, 0, stream.end, "fingerprint")] if 0 < len(term) <= most else []
        return Stream(tokens, 2 * len(tokens), stream.end)

    return Filter(run)
