"""Stemming filters, and the filters that protect words from them."""

import re
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.analysis.components.selection import membership
from esplan.schema.analysis.java_regex import JavaRegex
from esplan.schema.analysis.light_stemmers import LIGHT_STEMMERS
from esplan.schema.analysis.options import Options, token_filter
from esplan.schema.analysis.porter import porter_stem
from esplan.schema.analysis.tokens import Filter, Token, expanding, rewriting

_SNOWBALL_LANGUAGES = """armenian basque catalan danish english estonian finnish french german hungarian irish
    italian lithuanian norwegian porter portuguese romanian russian serbian spanish swedish turkish"""
_SNOWBALL = {name: name for name in _SNOWBALL_LANGUAGES.split()}
_SNOWBALL |= {"dutch": "dutch_porter", "german2": "german", "porter2": "english"}
_OWN = {"english": porter_stem, "porter": porter_stem, **LIGHT_STEMMERS}
_UNSUPPORTED = re.compile(
    "(light|minimal)_.*|.*_(plural|rslp|kp)|kp|kstem|lovins|arabic|bengali|brazilian|bulgarian|czech|galician|"
    "greek|hindi|indonesian|latvian|persian|sorani"
)


def _snowball(algorithm: str) -> Callable[[str], str]:
    import Stemmer

    stemmer, lock = Stemmer.Stemmer(algorithm, 0), threading.Lock()

    def stem(term: str) -> str:
        with lock:
            return str(stemmer.stemWord(term))

    return stem


def _stemming(language: str, own: dict[str, Callable[[str], str]]) -> Filter:
    name = re.sub("(?<=[a-z])(?=[A-Z])", "_", language).lower()
    if name in own:
        return rewriting(lru_cache(100_000)(own[name]), stems=True)
    if name in _SNOWBALL:
        return rewriting(_snowball(_SNOWBALL[name]), stems=True)
    if _UNSUPPORTED.fullmatch(name):
        raise Unsupported(f"the stemmer [{language}]")
    raise EsplanError(f"Invalid stemmer class specified: {language.capitalize()}")


@token_filter("stemmer")
def stemmer(options: Options) -> Filter:
    language = options.text("language", options.text("name", "porter"))
    if language in ("possessive_english", "possessiveEnglish"):
        endings = tuple(mark + s for mark in "'’＇" for s in "sS")
        return rewriting(lambda term: term[:-2] if term.endswith(endings) else term)
    return _stemming(language, _OWN)


@token_filter("porter_stem")
def porter(_: Options) -> Filter:
    return _stemming("porter", _OWN)


@token_filter("snowball", "dutch_stem", "russian_stem", "french_stem")
def snowball(options: Options) -> Filter:
    named = options.text("type", options.name)
    default = named.removesuffix("_stem") if named.endswith("_stem") else "English"
    return _stemming(options.text("language", options.text("name", default)), {})


def _marking(is_keyword: Callable[[str], bool]) -> Filter:
    def mark(token: Token) -> list[Token]:
        token.keyword = token.keyword or is_keyword(token.term)
        return [token]

    return expanding(mark)


@token_filter("keyword_marker")
def keyword_marker(options: Options) -> Filter:
    if "keywords_pattern" not in options:
        return _marking(membership(options.required_lines("keywords"), options.flag("ignore_case")))
    if options.lines("keywords") is not None:
        raise EsplanError("cannot specify both `keywords_pattern` and `keywords` or `keywords_path`")
    return _marking(JavaRegex(options.text("keywords_pattern")).matches_whole)


@token_filter("keyword_repeat")
def keyword_repeat(_: Options) -> Filter:
    return expanding(lambda token: [replace(token, keyword=True), replace(token, keyword=False)])


@token_filter("stemmer_override")
def stemmer_override(options: Options) -> Filter:
    stems: dict[str, str] = {}
    for rule in options.required_lines("rules"):
        words, _, stem = map(str.strip, rule.partition("=>"))
        if not words or not stem or "=>" in stem or "," in stem:
            raise EsplanError(f"Invalid Keyword override Rule:{rule}")
        for word in words.split(","):
            stems.setdefault(word.strip(), stem)

    def override(token: Token) -> list[Token]:
        if not token.keyword and token.term in stems:
            token.term, token.keyword = stems[token.term], True
        return [token]

    return expanding(override)
