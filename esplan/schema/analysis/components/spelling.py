"""Filters that change the characters of each term."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from esplan.runtime.errors import EsplanError
from esplan.schema.analysis.characters import WHITESPACE
from esplan.schema.analysis.folding import fold_to_ascii
from esplan.schema.analysis.java_regex import JavaRegex
from esplan.schema.analysis.options import Options, token_filter
from esplan.schema.analysis.scanner import by_character
from esplan.schema.analysis.tokens import (
    LOWERCASE,
    Filter,
    Token,
    check_growth,
    expanding,
    lowercase,
    rewriting,
)

FRENCH_ARTICLES = ("l", "m", "t", "qu", "n", "s", "j", "d", "c", "jusqu", "quoiqu", "lorsqu", "puisqu")

_GREEK = str.maketrans("ςάέήίϊΐύϋΰόώ", "σαεηιιιυυυοω")
_UPPER = by_character(lambda char: next(c for c in (char.upper(), char.title(), char) if len(c) == 1))
_DIGITS = by_character(lambda char: str(unicodedata.decimal(char, char)))
_GERMAN = str.maketrans({"ä": "a", "ö": "o", "ü": "u", "ß": "ss"})


def _turkish_lowercase(term: str) -> str:
    return lowercase(term.replace("I\u0307", "i").replace("I", "ı"))


def _irish_lowercase(term: str) -> str:
    return lowercase(re.sub("^([nt])(?=[AEIOUÁÉÍÓÚ])", r"\1-", term))


@token_filter("lowercase")
def lowercase_filter(options: Options) -> Filter:
    if "language" not in options:
        return LOWERCASE
    languages = {
        "greek": lambda term: lowercase(term).translate(_GREEK),
        "irish": _irish_lowercase,
        "turkish": _turkish_lowercase,
    }
    return rewriting(options.choice("language", "", languages), normalizes=True)


@token_filter("uppercase")
def uppercase(_: Options) -> Filter:
    return rewriting(lambda term: term.translate(_UPPER), normalizes=True)


@token_filter("asciifolding")
def asciifolding(options: Options) -> Filter:
    folding = rewriting(fold_to_ascii, normalizes=True)
    if not options.flag("preserve_original"):
        return folding

    def both(token: Token) -> list[Token]:
        folded = fold_to_ascii(token.term)
        return [token] if folded == token.term else [token.with_term(folded), token]

    return replace(expanding(both), normalizes=True)


@token_filter("decimal_digit")
def decimal_digit(_: Options) -> Filter:
    return rewriting(lambda term: term.translate(_DIGITS), normalizes=True)


@token_filter("german_normalization")
def german_normalization(_: Options) -> Filter:
    """Umlauts lose their dots, also where they are written ae, oe and ue."""
    syllable = re.compile("([ao]|u)e|[eiqyäöü]u*|[ao]u+|uu+")
    return rewriting(
        lambda term: syllable.sub(lambda m: m[1] or m[0], term).translate(_GERMAN), normalizes=True
    )


@token_filter("trim")
def trim(_: Options) -> Filter:
    return rewriting(lambda term: term.strip(WHITESPACE), normalizes=True)


@token_filter("reverse")
def reverse(_: Options) -> Filter:
    return rewriting(lambda term: term[::-1])


@token_filter("truncate")
def truncate(options: Options) -> Filter:
    if not options.bare and "length" not in options:
        raise EsplanError("length parameter must be provided")
    length = options.number("length", 10, least=1)
    return rewriting(lambda term: term[:length], stems=True)


@token_filter("apostrophe")
def apostrophe(_: Options) -> Filter:
    return rewriting(lambda term: term.partition("'")[0].partition("’")[0])


@token_filter("classic")
def classic(_: Options) -> Filter:
    """It acts only on token types of the classic tokenizer, so after any other it does nothing."""
    return rewriting(str)


@token_filter("elision")
def elision(options: Options) -> Filter:
    fold = lowercase if options.flag("articles_case", options.bare) else str
    articles = set(map(fold, FRENCH_ARTICLES if options.bare else options.required_lines("articles")))

    def elide(term: str) -> str:
        article, *rest = re.split("['’]", term, maxsplit=1)
        return rest[0] if rest and fold(article) in articles else term

    return rewriting(elide, normalizes=True)


@token_filter("pattern_replace")
def pattern_replace(options: Options) -> Filter:
    if "pattern" not in options:
        raise EsplanError(f"pattern is missing for [{options.name}] token filter of type 'pattern_replace'")
    pattern = JavaRegex(options.text("pattern"), options.text("flags"))
    expand, most = pattern.replacement(options.text("replacement")), None if options.flag("all", True) else 1

    def substitute(term: str) -> str:
        pieces: list[str] = []
        at = added = 0
        for match in pattern.matches(term)[:most]:
            pieces += term[at : match.start()], expand(match)
            at, added = match.end(), added + len(pieces[-1])
            check_growth(added - at)
        return "".join(pieces) + term[at:]

    return rewriting(substitute, normalizes=True)


@token_filter("pattern_capture")
def pattern_capture(options: Options) -> Filter:
    if "patterns" not in options:
        raise EsplanError(f"required setting 'patterns' is missing for token filter [{options.name}]")
    patterns = [JavaRegex(pattern) for pattern in options.texts("patterns")]
    preserve = options.flag("preserve_original", True)

    def captures(token: Token) -> Iterator[Token]:
        spans = [
            span for p in patterns for m in p.matches(token.term) for span in m.regs[1:] if span[0] < span[1]
        ]
        if preserve or not spans:
            yield token
        for start, end in sorted(spans, key=lambda span: span[0]):
            if not (preserve and end - start == len(token.term)):
                yield token.with_term(token.term[start:end])

    return expanding(captures)
