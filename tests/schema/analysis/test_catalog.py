"""Settings, word lists and limits."""

import pytest

from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.analysis import Analysis, java_regex, tokens
from esplan.schema.analysis.request import analyze_request, stages


def with_filter(**definition):
    chain = {"tokenizer": "whitespace", "filter": "lowercase, own"}
    return Analysis({"filter": {"own": definition}, "analyzer": {"own": chain}}).analyzer("own")


def test_settings_may_be_strings():
    analyzer = with_filter(type="edge_ngram", min_gram="2", max_gram="2", preserve_original="true")
    assert analyzer.terms("ABC") == ["ab", "abc"]


def test_a_defined_default_replaces_the_standard_analyzer():
    assert Analysis({"analyzer": {"default": {"type": "whitespace"}}}).analyzer().terms("A-b") == ["A-b"]


def test_built_in_analyzers_ignore_filters_defined_under_the_same_names():
    analysis = Analysis({"filter": {"lowercase": {"type": "uppercase"}}})
    assert analysis.analyzer("english").terms("Dogs") == ["dog"]


def test_normalizing_skips_steps_that_split_or_stem():
    assert Analysis().analyzer("english").normalize("The Dogs") == "the dogs"
    analysis = Analysis({"normalizer": {"plain": {"filter": ["lowercase", "asciifolding", "trim"]}}})
    assert analysis.normalizer("plain").normalize(" Café X ") == "cafe x"


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (
            {"analyzer": {"a": {"tokenizer": "x"}}},
            r"Custom Analyzer \[a\] failed to find tokenizer under name \[x\]",
        ),
        ({"analyzer": {"a": {"filter": ["stop"]}}}, "must specify either an analyzer type, or a tokenizer"),
        ({"analyzer": "a"}, "must hold an object"),
        ({"filter": {"f": {"type": "x"}}}, r"Unknown filter type \[x\] for \[f\]"),
        ({"filter": {"f": {"type": "ngram", "max_gram": 5}}}, "index.max_ngram_diff"),
        ({"filter": {"f": {"type": "shingle", "max_shingle_size": 9}}}, "index.max_shingle_diff"),
        ({"filter": {"f": {"type": "length", "min": "few"}}}, r"int setting \[min\]"),
        ({"filter": {"f": {"type": "stemmer", "language": "elvish"}}}, "Invalid stemmer"),
        ({"tokenizer": {"t": {"type": "pattern", "pattern": "("}}}, r"missing \)"),
        ({"tokenizer": {"t": {"type": "pattern", "pattern": "(a{999}){999}"}}}, "counted repeats"),
        ({"char_filter": {"c": {"type": "pattern_replace", "pattern": "a", "replacement": "$2"}}}, "group"),
        ({"normalizer": {"n": {"filter": ["stop"]}}}, r"may not use filter \[stop\]"),
    ],
)
def test_faulty_settings_are_refused_at_once(settings, reason):
    with pytest.raises(EsplanError, match=reason):
        Analysis(settings)


def test_what_only_elasticsearch_has_is_refused_as_such():
    with pytest.raises(Unsupported, match="kstem"):
        with_filter(type="kstem")
    with pytest.raises(Unsupported, match="thai"):
        Analysis().analyzer("thai")


def test_a_synonym_that_analysis_removes_is_refused_unless_lenient():
    chain = {"tokenizer": "standard", "text": "tv"}
    rules = {"type": "synonym", "synonyms": ["tv, the, telly"]}
    with pytest.raises(EsplanError, match="failed to build synonyms"):
        analyze_request({**chain, "filter": ["stop", rules]})
    found = analyze_request({**chain, "filter": ["stop", {**rules, "lenient": True}]})["tokens"]
    assert [token["token"] for token in found] == ["tv", "telly"]


def test_word_lists_come_only_from_the_config_folder(tmp_path, monkeypatch):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/stop.txt").write_bytes(b"\xef\xbb\xbfone\r\n\r\n# two\r\nthree \r\n")
    (tmp_path / "outside.txt").write_text("two")
    monkeypatch.delenv("ESPLAN_CONFIG", raising=False)
    with pytest.raises(EsplanError, match="no config folder"):
        with_filter(type="stop", stopwords_path="stop.txt")
    monkeypatch.setenv("ESPLAN_CONFIG", str(tmp_path / "config"))
    assert with_filter(type="stop", stopwords_path="stop.txt").terms("one two three") == ["two"]
    with pytest.raises(EsplanError, match="outside the config folder"):
        with_filter(type="stop", stopwords_path="../outside.txt")
    with pytest.raises(EsplanError, match="No such file"):
        with_filter(type="stop", stopwords_path="missing.txt")


def test_a_slow_regular_expression_is_stopped(monkeypatch):
    monkeypatch.setattr(java_regex, "SECONDS", 0.02)
    with pytest.raises(EsplanError, match="took too long"):
        with_filter(type="pattern_replace", pattern="(a|aa)+$").terms("a" * 60 + "b")


def test_filters_that_multiply_tokens_are_bounded(monkeypatch):
    monkeypatch.setattr(tokens, "MAX_TOKENS", 50)
    with pytest.raises(EsplanError, match=r"more than \[50\] tokens"):
        with_filter(type="ngram").tokens("a" * 40)
    with pytest.raises(EsplanError, match=r"index\.analyze\.max_token_count"):
        analyze_request({"text": "a " * 10_001})


def test_stages_show_each_step():
    steps = stages(Analysis().analyzer("english"), ["The Dog's"])
    assert [(step.name, [token.term for token in step.tokens]) for step in steps][::2] == [
        ("standard", ["The", "Dog's"]),
        ("lowercase", ["the", "dog"]),
        ("porter_stem", ["dog"]),
    ]


def test_explain_lists_the_steps_of_a_custom_chain():
    chain = {"char_filter": ["html_strip"], "tokenizer": "standard", "filter": [{"type": "lowercase"}]}
    detail = analyze_request({**chain, "text": "<b>Ab", "explain": True})["detail"]
    assert detail["charfilters"] == [{"name": "html_strip", "filtered_text": ["Ab"]}]
    assert detail["tokenizer"]["tokens"][0]["token"] == "Ab"
    (step,) = detail["tokenfilters"]
    assert (step["name"], step["tokens"][0]["bytes"]) == ("__anonymous__lowercase", "[61 62]")
