"""A script that does what a built-in query, function or sort does.

A script runs for each document and cannot use the index.

    {"query": {"bool": {"filter": {"script": {"script": "doc['year'].value > 2020"}}}}}

    {"query": {"bool": {"filter": {"range": {"year": {"gt": 2020}}}}}}
"""

import re
from collections.abc import Iterator

from esplan.grammar.scripts import Script
from esplan.planner.lint.rule import Finding, Rule
from esplan.planner.lint.sites import Site

rule = Rule(__name__, "slow")

_COLUMN = r"""doc\[['"](?P<field>[^'"]+)['"]\]"""
_VALUE = rf"{_COLUMN}\.value"
_CONSTANT = r"""(?:-?[\d.]+|params\.\w+|params\['\w+'\]|'[^']*'|"[^"]*"|true|false)"""
_FACTOR = rf"(?:Math\.(?:log|log10|log1p|sqrt)\((?:[12]\+)?)?{_VALUE}(?:\+[12](?=\)))?(?:\*{_CONSTANT})?\)?"
_SCORING = rf"(?:_score[*+])?{_FACTOR}(?:[*+]_score)?"

# For the model that holds the script: sources without their spaces, and what replaces each.
_REPLACEMENTS = {
    "ScriptQuery": {
        rf"{_VALUE}[<>]=?{_CONSTANT}": "a `range` query",
        rf"{_VALUE}=={_CONSTANT}": "a `term` query",
        rf"{_COLUMN}\.size\(\)(?:>0|!=0)": "an `exists` query",
    },
    "ScriptScoreQuery": {_SCORING: "`field_value_factor`"},
    "ScriptFunction": {_SCORING: "`field_value_factor`"},
    "ScriptSort": {_VALUE: "a plain sort"},
    "ScriptField": {_VALUE: "`docvalue_fields`"},
    "ValueOptions": {_VALUE: "`field`"},
}


@rule.on(Script)
def check(script: Script, site: Site) -> Iterator[Finding]:
    source = "".join((script.source or "").split()).removeprefix("return").removesuffix(";")
    for holder in type(site.parent and site.parent.model).__mro__:
        for pattern, replacement in _REPLACEMENTS.get(holder.__name__, {}).items():
            if found := re.fullmatch(pattern, source):
                help = f"use {replacement} on `{found['field']}`"
                yield Finding(
                    "this script only does what is built in, and more slowly", help, site.place("source")
                )
