"""The `_analyze` API, and the tokens after each step of an analyzer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from esplan.grammar.base import Flag, Model, OneOrMany
from esplan.grammar.faults import invalid_request, parse
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.analysis.analyzer import Analyzer
from esplan.schema.analysis.catalog import Analysis
from esplan.schema.analysis.characters import utf16_offsets
from esplan.schema.analysis.tokens import Token
from esplan.schema.analysis.values import indexing_analyzer

if TYPE_CHECKING:
    from esplan.schema.mapping import Mapping


class AnalyzeRequest(Model):
    text: OneOrMany[str] = ()
    analyzer: str | None = None
    normalizer: str | None = None
    field: str | None = None
    tokenizer: str | dict[str, Any] | None = None
    filter: OneOrMany[str | dict[str, Any]] = ()
    char_filter: OneOrMany[str | dict[str, Any]] = ()
    explain: Flag = False
    attributes: OneOrMany[str] = ()


@dataclass(frozen=True, slots=True)
class Stage:
    """What one step gave: a character filter gives `texts`, and the others give `tokens`."""

    kind: str  # char_filter, tokenizer or filter
    name: str
    texts: list[str]
    tokens: list[Token]


def stages(analyzer: Analyzer, texts: Sequence[str]) -> list[Stage]:
    names, found, edited = iter(analyzer.stage_names), [], list(texts)
    for char_filter in analyzer.char_filters:
        edited = [char_filter.run(text).text for text in edited]
        found.append(Stage("char_filter", next(names), edited, []))
    for count in range(len(analyzer.filters) + 1):
        tokens = analyzer.joined(analyzer.stream(text, count) for text in texts)
        found.append(Stage("filter" if count else "tokenizer", next(names, ""), [], tokens))
    return found


def analyze_request(body: Json, mapping: Mapping | None = None) -> Json:
    """The response of `_analyze`, on an index with this mapping or on none."""
    request = parse(AnalyzeRequest, body, name="analyze_request")
    _check(request, mapping)
    analysis = mapping.analysis if mapping else Analysis()
    analyzer = _choose(request, analysis, mapping)

    def listed(tokens: list[Token]) -> list[Json]:
        _check_count(len(tokens), analysis.max_token_count)
        return _describe(tokens, request, (" " * analyzer.offset_gap).join(request.text))

    if not request.explain:
        return {"tokens": listed(analyzer.tokens_of_values(request.text))}
    if not analyzer.custom:
        whole = {"name": analyzer.name, "tokens": listed(analyzer.tokens_of_values(request.text))}
        return {"detail": {"custom_analyzer": False, "analyzer": whole}}
    steps = stages(analyzer, request.text)
    edits = [{"name": step.name, "filtered_text": step.texts} for step in steps if step.kind == "char_filter"]
    first, *rest = ({"name": step.name, "tokens": listed(step.tokens)} for step in steps[len(edits) :])
    return {
        "detail": {"custom_analyzer": True, "charfilters": edits, "tokenizer": first, "tokenfilters": rest}
    }


def _check(request: AnalyzeRequest, mapping: Mapping | None) -> None:
    extra = request.tokenizer or request.filter or request.char_filter
    faults = {
        "text is missing": not request.text,
        "index is required if normalizer is specified": request.normalizer and not mapping,
        "tokenizer/analyze should be null if normalizer is specified": request.normalizer
        and (request.tokenizer or request.analyzer),
        "cannot define extra components on a named analyzer": request.analyzer and extra,
        "cannot define extra components on a named normalizer": request.normalizer and extra,
        "cannot define extra components on a field-specific analyzer": request.field and extra,
    }
    if found := [fault for fault, holds in faults.items() if holds]:
        raise invalid_request(*found)


def _choose(request: AnalyzeRequest, analysis: Analysis, mapping: Mapping | None) -> Analyzer:
    if request.tokenizer or request.filter or request.char_filter:
        return analysis.chain("_custom", request.tokenizer, request.filter, request.char_filter)
    if request.normalizer:
        return analysis.normalizer(request.normalizer)
    if request.field and not request.analyzer:
        return _field_analyzer(request.field, mapping)
    name = request.analyzer or "default"
    if mapping:
        return analysis.analyzer(name)
    if not analysis.has_analyzer(name):
        raise EsplanError(f"failed to find global analyzer [{name}]", code="unknown-analyzer")
    return replace(analysis.analyzer(name), position_increment_gap=0)


def _field_analyzer(name: str, mapping: Mapping | None) -> Analyzer:
    if mapping is None:
        raise EsplanError("analysis based on a specific field requires an index")
    field = mapping.field(name)
    if field is None:
        return mapping.analysis.analyzer()
    if field.index_analyzer:
        return replace(field.index_analyzer, position_increment_gap=field.position_increment_gap)
    if field.kind != "keyword":
        raise EsplanError(
            f"Can't process field [{name}], Analysis requests are only supported on tokenized fields"
        )
    return replace(indexing_analyzer(field), position_increment_gap=0)


def _check_count(count: int, limit: int) -> None:
    if count > limit:
        raise EsplanError(
            "The number of tokens produced by calling _analyze has exceeded the allowed maximum of "
            f"[{limit}]. This limit can be set by changing the [index.analyze.max_token_count] index level "
            "setting.",
            "illegal_state_exception",
        )


def _describe(tokens: list[Token], request: AnalyzeRequest, text: str) -> list[Json]:
    offset, described = utf16_offsets(text), []
    for token in tokens:
        entry = {
            "token": token.term,
            "start_offset": offset(token.start),
            "end_offset": offset(token.end),
            "type": token.type,
            "position": token.position,
        }
        if token.position_length > 1:
            entry["positionLength"] = token.position_length
        described.append(entry | _attributes(token, request.attributes) if request.explain else entry)
    return described


def _attributes(token: Token, wanted: Sequence[str]) -> Json:
    attributes = {
        "bytes": "[" + " ".join(f"{byte:x}" for byte in token.term.encode()) + "]",
        "keyword": token.keyword,
        "positionLength": token.position_length,
        "termFrequency": 1,
    }
    names = [name.lower() for name in wanted]
    return {name: value for name, value in attributes.items() if not names or name.lower() in names}
