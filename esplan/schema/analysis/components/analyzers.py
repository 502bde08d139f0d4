"""The built-in analyzers, each put together from the other components."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from esplan.schema.analysis.analyzer import Analyzer
from esplan.schema.analysis.components.selection import stop_words
from esplan.schema.analysis.components.spelling import FRENCH_ARTICLES
from esplan.schema.analysis.options import Options, analyzer

Definition = str | dict[str, Any]

_ITALIAN_ARTICLES = "c l all dall dell nell sull coll pell gl agl dagl degl negl sugl un m t s v d".split()  # noqa: SIM905
_DUTCH_STEMS = ["fiets => fiets", "bromfiets => bromfiets", "ei => eier", "kind => kinder"]


def _stemmer(language: str) -> Definition:
    return {"type": "stemmer", "language": language}


def _elision(articles: Sequence[str]) -> Definition:
    return {"type": "elision", "articles": articles, "articles_case": True}


# The filters before the stop words are removed, and those after.
_LANGUAGES: dict[str, tuple[list[Definition], list[Definition]]] = {
    "english": ([_stemmer("possessive_english"), "lowercase"], ["porter_stem"]),
    "french": ([_elision(FRENCH_ARTICLES), "lowercase"], [_stemmer("light_french")]),
    "german": (["lowercase"], ["german_normalization", _stemmer("light_german")]),
    "italian": ([_elision(_ITALIAN_ARTICLES), "lowercase"], [_stemmer("light_italian")]),
    "portuguese": (["lowercase"], [_stemmer("light_portuguese")]),
    "spanish": (["lowercase"], [_stemmer("light_spanish")]),
    "dutch": (["lowercase"], [{"type": "stemmer_override", "rules": _DUTCH_STEMS}, _stemmer("dutch")]),
    "turkish": (["apostrophe", {"type": "lowercase", "language": "turkish"}], [_stemmer("turkish")]),
    **{
        language: (["lowercase"], [_stemmer(language)])
        for language in ("danish", "finnish", "hungarian", "norwegian", "russian", "swedish")
    },
}


def _assemble(options: Options, splitter: Definition, *filters: Definition | None) -> Analyzer:
    """Names stand for types here, whatever the index defines under them."""

    def defined(step: Definition) -> dict[str, Any]:
        return {"type": step} if isinstance(step, str) else step

    chain = options.analysis.chain(
        options.name, defined(splitter), [defined(step) for step in filters if step]
    )
    return replace(
        chain,
        custom=False,
        stage_names=tuple(name.removeprefix("__anonymous__") for name in chain.stage_names),
    )


def _own(options: Options, type_name: str) -> Definition:
    """A component that takes its settings from the analyzer's."""
    return {**options.values, "type": type_name}


def _stop(options: Options, default: str) -> Definition | None:
    words = stop_words(options, default)
    if words:
        return {"type": "stop", "stopwords": words, "ignore_case": options.flag("stopwords_case")}
    return None


def _language(language: str, options: Options) -> Analyzer:
    before, after = _LANGUAGES[language]
    exclusions = options.lines("stem_exclusion")
    marker: Definition | None = {"type": "keyword_marker", "keywords": exclusions} if exclusions else None
    return _assemble(options, "standard", *before, _stop(options, f"_{language}_"), marker, *after)


analyzer.update({language: partial(_language, language) for language in _LANGUAGES})


@analyzer("standard", "default")
def standard(options: Options) -> Analyzer:
    return _assemble(options, _own(options, "standard"), "lowercase", _stop(options, "_none_"))


@analyzer("simple")
def simple(options: Options) -> Analyzer:
    return _assemble(options, "letter", "lowercase")


@analyzer("stop")
def stop(options: Options) -> Analyzer:
    return _assemble(options, "letter", "lowercase", _stop(options, "_english_"))


@analyzer("whitespace")
def whitespace(options: Options) -> Analyzer:
    return _assemble(options, "whitespace")


@analyzer("keyword")
def keyword(options: Options) -> Analyzer:
    return _assemble(options, "keyword")


@analyzer("pattern")
def pattern(options: Options) -> Analyzer:
    lowering = "lowercase" if options.flag("lowercase", True) else None
    return _assemble(options, _own(options, "pattern"), lowering, _stop(options, "_none_"))


@analyzer("fingerprint")
def fingerprint(options: Options) -> Analyzer:
    stopping = _stop(options, "_none_")
    return _assemble(options, "standard", "lowercase", "asciifolding", stopping, _own(options, "fingerprint"))


@analyzer("cjk")
def cjk(options: Options) -> Analyzer:
    return _assemble(options, "standard", "cjk_width", "lowercase", "cjk_bigram", _stop(options, "_cjk_"))


@analyzer("snowball")
def snowball(options: Options) -> Analyzer:
    language = options.text("language", options.text("name", "English"))
    before = _LANGUAGES["english"][0] if language in ("English", "Porter") else ["lowercase"]
    listed = language in ("English", "Dutch", "German", "German2", "French")
    stopping = _stop(options, f"_{language.lower().rstrip('2')}_" if listed else "_none_")
    return _assemble(options, "standard", *before, stopping, {"type": "snowball", "language": language})
