"""The tokenizers."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from esplan.runtime.errors import EsplanError
from esplan.schema.analysis.characters import CLASSES, is_whitespace, unescape
from esplan.schema.analysis.java_regex import JavaRegex, seconds_for, too_slow
from esplan.schema.analysis.options import Options, tokenizer
from esplan.schema.analysis.scanner import runs_of
from esplan.schema.analysis.tokens import Token, Tokenizer, check_growth, collected, lowercase, whole_text
from esplan.schema.analysis.word_breaks import standard_tokenizer

Span = tuple[int, int]
MAX_TOKEN_LENGTH = 1024 * 1024


def cutting(spans: Callable[[str], Iterable[Span]]) -> Tokenizer:
    """A tokenizer whose tokens are pieces of the text. Empty ones are left out."""

    def tokenize(text: str) -> list[Token]:
        filled = (span for span in spans(text) if span[0] < span[1])
        return collected(Token(text[start:end], i, start, end) for i, (start, end) in enumerate(filled))

    return tokenize


def _between(separators: Iterable[Span], length: int) -> Iterator[Span]:
    at = 0
    for start, end in separators:
        yield at, start
        at = end
    yield at, length


def _max_length(options: Options) -> int:
    limit = options.number("max_token_length", 255, least=1)
    if limit > MAX_TOKEN_LENGTH:
        raise EsplanError(f"maxTokenLength may not exceed {MAX_TOKEN_LENGTH}")
    return limit


@tokenizer("standard")
def standard(options: Options) -> Tokenizer:
    return standard_tokenizer(_max_length(options))


@tokenizer("keyword")
def keyword(_: Options) -> Tokenizer:
    return whole_text


@tokenizer("whitespace")
def whitespace(options: Options) -> Tokenizer:
    return runs_of(lambda char: not is_whitespace(char), _max_length(options), r"\S+")


@tokenizer("letter")
def letter(_: Options) -> Tokenizer:
    return runs_of(str.isalpha, shortcut="[a-zA-Z]+")


@tokenizer("lowercase")
def lowercase_letter(options: Options) -> Tokenizer:
    letters = letter(options)
    return lambda text: letters(lowercase(text))


@tokenizer("char_group")
def char_group(options: Options) -> Tokenizer:
    entries = options.texts("tokenize_on_chars")
    classes = [CLASSES[entry] for entry in entries if entry in CLASSES]
    chars = {unescape(entry) for entry in entries if entry not in CLASSES}
    for char in chars:
        if len(char) != 1:
            raise EsplanError(f"Invalid escaped char in [{char}]")
    return runs_of(lambda char: char not in chars and not any(c(char) for c in classes), _max_length(options))


@tokenizer("pattern")
def pattern(options: Options) -> Tokenizer:
    expression = JavaRegex(options.text("pattern", r"\W+"), options.text("flags"))
    group = options.number("group", -1, least=-1)
    if group > expression.groups:
        raise EsplanError(f"invalid group specified: pattern only has: {expression.groups} capturing groups")
    if group >= 0:
        return cutting(lambda text: (match.span(group) for match in expression.matches(text)))
    return cutting(lambda text: _between((match.span() for match in expression.matches(text)), len(text)))


def _longest_matches(options: Options) -> Callable[[str], Iterator[Span]]:
    from esplan.grammar.regexp import regexp_automaton

    automaton = regexp_automaton(options.text("pattern"))

    def spans(text: str) -> Iterator[Span]:
        at, deadline = 0, time.monotonic() + seconds_for(text)
        while at < len(text):
            if time.monotonic() > deadline:
                raise too_slow(options.text("pattern"), text)
            end = automaton.longest_match(text, at)
            if end > at:
                yield at, end
            at = max(end, at + 1)

    return spans


@tokenizer("simple_pattern")
def simple_pattern(options: Options) -> Tokenizer:
    return cutting(_longest_matches(options))


@tokenizer("simple_pattern_split")
def simple_pattern_split(options: Options) -> Tokenizer:
    separators = _longest_matches(options)
    return cutting(lambda text: _between(separators(text), len(text)))


def gram_sizes(options: Options, default_max: int = 2) -> range:
    least, most = options.number("min_gram", 1, least=1), options.number("max_gram", default_max)
    if least > most:
        raise EsplanError("minGram must not be greater than maxGram")
    return range(least, most + 1)


def limited_gram_sizes(options: Options) -> range:
    sizes, limit = gram_sizes(options), options.analysis.max_ngram_diff
    if len(sizes) - 1 > limit:
        raise EsplanError(
            "The difference between max_gram and min_gram in NGram Tokenizer must be less than or equal to: "
            f"[{limit}] but was [{len(sizes) - 1}]. This limit can be set by changing the "
            "[index.max_ngram_diff] index level setting."
        )
    return sizes


def grams(start: int, end: int, sizes: range, *, edge: bool) -> Iterator[Span]:
    for at in range(start, start + 1 if edge else end):
        for size in range(sizes.start, min(sizes.stop, end - at + 1)):
            yield at, at + size


def _token_chars(options: Options) -> list[Callable[[str], bool]]:
    classes = {**CLASSES, "custom": options.text("custom_token_chars").__contains__}
    names = [name.lower() for name in options.texts("token_chars")]
    for name in names:
        if name not in classes:
            raise EsplanError(f"Unknown token type: '{name}', must be one of [{', '.join(classes)}]")
    if "custom" in names and "custom_token_chars" not in options:
        raise EsplanError("Token type: 'custom' requires setting `custom_token_chars`")
    return [classes[name] for name in names]


def _gram_tokenizer(options: Options, sizes: range, *, edge: bool) -> Tokenizer:
    classes = _token_chars(options)

    def spans(text: str) -> Iterator[Span]:
        end = 0
        for inside, run in groupby(text, lambda char: not classes or any(c(char) for c in classes)):
            start, end = end, end + len(list(run))
            if inside:
                yield from grams(start, end, sizes, edge=edge)

    return cutting(spans)


@tokenizer("ngram")
def ngram(options: Options) -> Tokenizer:
    return _gram_tokenizer(options, limited_gram_sizes(options), edge=False)


@tokenizer("edge_ngram")
def edge_ngram(options: Options) -> Tokenizer:
    return _gram_tokenizer(options, gram_sizes(options), edge=True)


@tokenizer("path_hierarchy", "PathHierarchy")
def path_hierarchy(options: Options) -> Tokenizer:
    delimiter = options.text("delimiter", "/")
    replacement = options.text("replacement", delimiter)
    if len(delimiter) != 1 or len(replacement) != 1:
        raise EsplanError("delimiter and replacement must each be a one char value")
    skip, reverse = options.number("skip", 0), options.flag("reverse")

    def spans(text: str) -> list[Span]:
        check_growth(text.count(delimiter) * len(text) // 2)
        inner = [at for at in range(1, len(text)) if text[at - reverse] == delimiter]
        cuts = [0, *inner, len(text)]
        if reverse:
            cuts = cuts[: max(len(cuts) - skip, 0)]
            return [(start, cuts[-1]) for start in cuts[:-1]]
        return [(cuts[skip], end) for end in cuts[skip + 1 :]]

    paths = cutting(spans)
    return lambda text: [path.with_term(path.term.replace(delimiter, replacement)) for path in paths(text)]


_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_TOP_DOMAINS = "com|org|net|edu|gov|mil|int|info|biz|name|pro|app|dev|xyz|online|site|tech|shop|cloud|blog"
_COUNTRIES = (
    "a[c-gilmoq-uwxz]|b[abd-jmnorstvwyz]|c[acdf-ik-oru-z]|d[ejkmoz]|e[cegr-u]|f[ijkmor]|g[abd-ilmnp-uwy]|"
    "h[kmnrtu]|i[del-oq-t]|j[emop]|k[eghimnprwyz]|l[abcikr-vy]|m[acdeghk-z]|n[acefgilopruz]|om|"
    "p[ae-hk-nrstwy]|qa|r[eosuw]|s[a-eg-or-vxyz]|t[cdfghj-ortvwz]|u[agksyz]|v[aceginu]|w[fs]|y[et]|z[amw]"
)
_DOMAIN = rf"(?:{_LABEL}\.){{1,20}}(?:{_TOP_DOMAINS}|{_COUNTRIES})(?![a-z0-9]|\.[a-z0-9])\.?"
_ATOM = r"[a-z0-9!#$%&'*+/=?^_`{|}~-]{1,64}+"
_REST = r"(?::[0-9]{1,5})?(?:[/?#][\w!$&'()*+,;=.~%:@/?#-]*)?"
_ADDRESS = re.compile(
    rf"(?P<EMAIL>{_ATOM}(?:\.{_ATOM}){{0,20}}+@{_DOMAIN})"
    rf"|(?P<URL>(?:https?|ftp|file)://(?:[\w.%:-]{{1,99}}@)?(?:{_LABEL}(?:\.{_LABEL})*)?{_REST}|{_DOMAIN}{_REST})",
    re.ASCII | re.IGNORECASE,
)


@tokenizer("uax_url_email")
def uax_url_email(options: Options) -> Tokenizer:
    words = standard_tokenizer(_max_length(options))

    def tokenize(text: str) -> list[Token]:
        tokens: list[Token] = []
        at = 0
        for word in words(text):
            if word.start >= at:
                address = _ADDRESS.match(text, word.start, word.start + words.limit)
                if address and address.end() >= word.end:
                    word = Token(address[0], 0, *address.span(), f"<{address.lastgroup}>")
                word.position, at = len(tokens), word.end
                tokens.append(word)
        return tokens

    return tokenize
