"""Each component's tokens, written `term@position+length[start:end]` as Lucene gives them."""

import pytest

from esplan.schema.analysis.request import analyze_request

CASES = [
    (
        {"tokenizer": "standard"},
        "U.S.A. o'clock a:b 1,000.5 e-mail foo_bar __ 3.x",
        "U.S.A@0[0:5] o'clock@1[7:14] a:b@2[15:18] 1,000.5@3[19:26] e@4[27:28] mail@5[29:33] "
        "foo_bar@6[34:41] 3@7[45:46] x@8[47:48]",
    ),
    (
        {"tokenizer": "standard"},
        '绿𠮷 カップ ひら 한국어 ภาษา ד"ש',
        '绿@0[0:1] 𠮷@1[1:3] カップ@2[4:7] ひ@3[8:9] ら@4[9:10] 한국어@5[11:14] ภาษา@6[15:19] ד"ש@7[20:23]',
    ),
    (
        {"tokenizer": "standard"},
        "👍🏽 🇩🇪 #️⃣ 👩\u200d👧 ★ #",
        "👍🏽@0[0:4] 🇩🇪@1[5:9] #️⃣@2[10:13] 👩\u200d👧@3[14:19] ★@4[20:21]",
    ),
    (
        {"tokenizer": {"type": "standard", "max_token_length": 3}},
        "abcdefg 𐐀𐐀",
        "abc@0[0:3] def@1[3:6] g@2[6:7] 𐐀@3[8:10] 𐐀@4[10:12]",
    ),
    ({"analyzer": "standard"}, "İstanbul ΟΔΟΣ", "istanbul@0[0:8] οδοσ@1[9:13]"),
    (
        {"analyzer": "english"},
        "The dog's foxes are visibly running",
        "dog@1[4:9] fox@2[10:15] visibl@4[20:27] run@5[28:35]",
    ),
    ({"analyzer": "french"}, "L'avion des chevaux rapidement", "avion@0[0:7] cheval@2[12:19] rapid@3[20:30]"),
    ({"analyzer": "german"}, "Die Häuser der Straße", "haus@1[4:10] strass@3[15:21]"),
    ({"analyzer": "spanish"}, "Las luces rápidas", "luz@1[4:9] rapid@2[10:17]"),
    ({"analyzer": "italian"}, "Dell'amiche ragazzi", "amic@0[0:11] ragazz@1[12:19]"),
    ({"analyzer": "portuguese"}, "Os corações animais", "coraca@1[3:11] animal@2[12:19]"),
    ({"analyzer": "dutch"}, "De kinderen en het ei", "kinder@1[3:11] eier@4[19:21]"),
    ({"analyzer": "russian"}, "И быстрые лисы", "быстр@1[2:9] лис@2[10:14]"),
    ({"analyzer": "turkish"}, "IŞIK Ankara'dan", "ışık@0[0:4] ankar@1[5:15]"),
    ({"analyzer": "cjk"}, "路由分 ｶﾞｷ ＡＢ 片", "路由@0[0:2] 由分@1[1:3] ガキ@2[4:7] ab@3[8:10] 片@4[11:12]"),
    ({"analyzer": "simple"}, "It's 4U", "it@0[0:2] s@1[3:4] u@2[6:7]"),
    ({"analyzer": "stop"}, "the End", "end@1[4:7]"),
    ({"analyzer": "pattern"}, "A_b-c", "a_b@0[0:3] c@1[4:5]"),
    ({"analyzer": "fingerprint"}, "Zoë a zoe", "a zoe@0[0:9]"),
    ({"analyzer": "snowball"}, "The dog's running", "dog@1[4:9] run@2[10:17]"),
    (
        {"tokenizer": "uax_url_email"},
        "see http://x.org/a?b=1 or a.b@c.de.",
        "see@0[0:3] http://x.org/a?b=1@1[4:22] or@2[23:25] a.b@c.de.@3[26:35]",
    ),
    ({"tokenizer": "lowercase"}, "AB1c", "ab@0[0:2] c@1[3:4]"),
    (
        {"tokenizer": {"type": "ngram", "min_gram": 2, "max_gram": 3, "token_chars": ["letter"]}},
        "abc 1de",
        "ab@0[0:2] abc@1[0:3] bc@2[1:3] de@3[5:7]",
    ),
    ({"tokenizer": {"type": "edge_ngram", "max_gram": 3}}, "a bc", "a@0[0:1] a @1[0:2] a b@2[0:3]"),
    (
        {"tokenizer": {"type": "char_group", "tokenize_on_chars": ["whitespace", "-"]}},
        "a-b c.d",
        "a@0[0:1] b@1[2:3] c.d@2[4:7]",
    ),
    (
        {"tokenizer": {"type": "pattern", "pattern": "'(\\w+)'", "group": 1}},
        "'a' b 'cd'",
        "a@0[1:2] cd@1[7:9]",
    ),
    (
        {"tokenizer": {"type": "pattern", "pattern": "\\Q.\\E|\\p{Digit}"}},
        "a.b1c",
        "a@0[0:1] b@1[2:3] c@2[4:5]",
    ),
    ({"tokenizer": {"type": "simple_pattern", "pattern": "[0-9]{2}"}}, "12345", "12@0[0:2] 34@1[2:4]"),
    ({"tokenizer": {"type": "simple_pattern_split", "pattern": "_+"}}, "a__b", "a@0[0:1] b@1[3:4]"),
    ({"tokenizer": {"type": "path_hierarchy"}}, "/a/b/c", "/a@0[0:2] /a/b@1[0:4] /a/b/c@2[0:6]"),
    (
        {"tokenizer": {"type": "path_hierarchy", "delimiter": ".", "reverse": True, "skip": 1}},
        "www.x.org",
        "www.x.@0[0:6] x.@1[4:6]",
    ),
    (
        {"tokenizer": "standard", "char_filter": ["html_strip"]},
        "<p>a<b>b</b></p>&eacute;&#65;<!-- x --><script>y</script>z",
        "ab@0[3:12] éA@1[16:39] z@2[57:58]",
    ),
    (
        {
            "tokenizer": "whitespace",
            "char_filter": [{"type": "mapping", "mappings": ["ph => f", ":) => happy"]}],
        },
        "phone :) x",
        "fone@0[0:5] happy@1[6:8] x@2[9:10]",
    ),
    (
        {
            "tokenizer": "whitespace",
            "char_filter": [{"type": "pattern_replace", "pattern": "(\\d)-", "replacement": "$1"}],
        },
        "1-2-3 x",
        "123@0[0:5] x@1[6:7]",
    ),
    (
        {"tokenizer": "whitespace", "filter": ["asciifolding"]},
        "Ærø straße ①“ŉ” ™",
        'AEro@0[0:3] strasse@1[4:10] 1"n"@2[11:15] ™@3[16:17]',
    ),
    (
        {"tokenizer": "whitespace", "filter": [{"type": "asciifolding", "preserve_original": True}]},
        "é e",
        "e@0[0:1] é@0[0:1] e@1[2:3]",
    ),
    ({"tokenizer": "whitespace", "filter": ["uppercase", "reverse"]}, "aß", "ßA@0[0:2]"),
    ({"tokenizer": "whitespace", "filter": ["elision", "decimal_digit"]}, "L’eau ٤٢", "eau@0[0:5] 42@1[6:8]"),
    (
        {
            "tokenizer": "whitespace",
            "filter": [{"type": "length", "min": 2}, {"type": "truncate", "length": 3}],
        },
        "a abcd",
        "abc@1[2:6]",
    ),
    (
        {"tokenizer": "whitespace", "filter": [{"type": "pattern_capture", "patterns": ["([a-z]+)"]}]},
        "a1b",
        "a1b@0[0:3] a@0[0:3] b@0[0:3]",
    ),
    (
        {
            "tokenizer": "whitespace",
            "filter": [{"type": "pattern_replace", "pattern": "o", "replacement": "0", "all": False}],
        },
        "foo",
        "f0o@0[0:3]",
    ),
    (
        {
            "tokenizer": "whitespace",
            "filter": [
                {"type": "keyword_marker", "keywords": ["cats"]},
                {"type": "stemmer_override", "rules": ["mice => mouse"]},
                "porter_stem",
            ],
        },
        "cats dogs mice",
        "cats@0[0:4] dog@1[5:9] mouse@2[10:14]",
    ),
    (
        {"tokenizer": "whitespace", "filter": ["keyword_repeat", "stemmer", "remove_duplicates"]},
        "dogs bark",
        "dogs@0[0:4] dog@0[0:4] bark@1[5:9]",
    ),
    (
        {"tokenizer": "whitespace", "filter": [{"type": "multiplexer", "filters": ["lowercase, reverse"]}]},
        "Ab",
        "Ab@0[0:2] ba@0[0:2]",
    ),
    (
        {
            "tokenizer": "whitespace",
            "filter": [{"type": "dictionary_decompounder", "word_list": ["dampf", "schiff"]}],
        },
        "Dampfschiff",
        "Dampfschiff@0[0:11] schiff@0[0:11]",
    ),
    (
        {"tokenizer": "whitespace", "filter": [{"type": "stop", "remove_trailing": False}]},
        "a b a",
        "b@1[2:3] a@2[4:5]",
    ),
    ({"tokenizer": "standard", "filter": [{"type": "keep_types", "types": ["<NUM>"]}]}, "a 1", "1@1[2:3]"),
    (
        {"tokenizer": "whitespace", "filter": ["stop", "shingle"]},
        "a b the c of",
        "_ b@0+2[2:3] b@1[2:3] b _@1+2[2:8] _ c@2+2[8:9] c@3[8:9] c _@3+2[8:12]",
    ),
    (
        {
            "tokenizer": "whitespace",
            "filter": [{"type": "ngram", "min_gram": 2, "max_gram": 2, "preserve_original": True}],
        },
        "abc d",
        "ab@0[0:3] bc@0[0:3] abc@0[0:3] d@1[4:5]",
    ),
    (
        {"tokenizer": "whitespace", "filter": [{"type": "common_grams", "common_words": ["of"]}]},
        "end of it",
        "end@0[0:3] end_of@0+2[0:6] of@1[4:6] of_it@1+2[4:9] it@2[7:9]",
    ),
    (
        {"tokenizer": "standard", "filter": [{"type": "cjk_bigram", "output_unigrams": True}]},
        "路由 a",
        "路@0[0:1] 路由@0+2[0:2] 由@1[1:2] a@2[3:4]",
    ),
    (
        {"tokenizer": "whitespace", "filter": ["word_delimiter_graph"]},
        "PowerShot500 -- O'Neil's",
        "Power@0[0:5] Shot@1[5:9] 500@2[9:12] O@4[16:17] Neil@5[18:22]",
    ),
    (
        {
            "tokenizer": "whitespace",
            "filter": [{"type": "word_delimiter_graph", "catenate_words": True, "preserve_original": True}],
        },
        "wi-fi-4 x",
        "wi-fi-4@0+3[0:7] wifi@0+2[0:5] wi@0[0:2] fi@1[3:5] 4@2[6:7] x@3[8:9]",
    ),
    (
        {"tokenizer": "whitespace", "filter": [{"type": "word_delimiter", "catenate_all": True}]},
        "wi-fi x",
        "wi@0[0:2] wifi@0[0:5] fi@1[3:5] x@2[6:7]",
    ),
    (
        {
            "tokenizer": "whitespace",
            "filter": [
                {"type": "synonym_graph", "synonyms": ["quick, fast", "ny, new york city", "fox => red dog"]}
            ],
        },
        "quick fox in ny",
        "fast@0[0:5] quick@0[0:5] red@1[6:9] dog@2[6:9] in@3[10:12] new@4[13:15] ny@4+3[13:15] "
        "york@5[13:15] city@6[13:15]",
    ),
    (
        {
            "tokenizer": "whitespace",
            "filter": [
                {"type": "synonym", "synonyms": ["quick, fast", "ny, new york city", "fox => red dog"]}
            ],
        },
        "fox in new york city",
        "red@0[0:3] in@1[4:6] dog@1[4:6] new@2[7:10] ny@2+3[7:20] york@3[11:15] city@4[16:20]",
    ),
    (
        {
            "tokenizer": "whitespace",
            "filter": [
                {"type": "synonym_graph", "synonyms": ["quick, fast", "ny, new york city", "fox => red dog"]},
                "flatten_graph",
            ],
        },
        "ny now",
        "new@0[0:2] ny@0+3[0:2] york@1[0:2] city@2[0:2] now@3[3:6]",
    ),
    (
        {
            "tokenizer": "whitespace",
            "filter": ["lowercase", {"type": "synonym", "synonyms": ["TV, Telly"], "expand": False}],
        },
        "telly",
        "tv@0[0:5]",
    ),
    ({"tokenizer": "whitespace", "filter": ["stop"]}, ["x the", "y"], "x@0[0:1] y@102[6:7]"),
]


def written(token):
    length = f"+{token['positionLength']}" if "positionLength" in token else ""
    return f"{token['token']}@{token['position']}{length}[{token['start_offset']}:{token['end_offset']}]"


@pytest.mark.parametrize(("chain", "text", "expected"), CASES)
def test_tokens(chain, text, expected):
    assert " ".join(map(written, analyze_request({**chain, "text": text})["tokens"])) == expected


def test_unique_leaves_the_positions_of_duplicates_empty():
    tokens = analyze_request({"tokenizer": "whitespace", "filter": ["unique"], "text": "a a b"})["tokens"]
    assert list(map(written, tokens)) == ["a@0[0:1]", "b@2[4:5]"]


def test_token_types():
    tokens = analyze_request({"text": "a1 1.5 路 ひ カ 한 ก 😀"})["tokens"]
    names = "ALPHANUM NUM IDEOGRAPHIC HIRAGANA KATAKANA HANGUL SOUTHEAST_ASIAN EMOJI"
    assert [token["type"].strip("<>") for token in tokens] == names.split()
