"""The `suggest` section of a request."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from esplan.grammar.base import AnyCase, Count, Flag, Integer, Model, Number, Positive
from esplan.grammar.faults import malformed


class Suggester(Model):
    field: str
    analyzer: str | None = None
    size: Positive = 5
    shard_size: Positive | None = None


class TermSuggester(Suggester):
    suggest_mode: Annotated[Literal["missing", "popular", "always"], AnyCase] = "missing"
    sort: Annotated[Literal["score", "frequency"], AnyCase] = "score"
    string_distance: Annotated[
        Literal["internal", "damerau_levenshtein", "levenshtein", "jaro_winkler", "ngram"], AnyCase
    ] = "internal"
    accuracy: Annotated[Number, Field(ge=0, le=1)] = 0.5
    max_edits: Annotated[Integer, Field(ge=1, le=2)] = 2
    max_inspections: Count = 5
    max_term_freq: Annotated[Number, Field(ge=0)] = 0.01
    min_doc_freq: Annotated[Number, Field(ge=0)] = 0.0
    prefix_length: Count = 1
    min_word_length: Positive = 4


class FuzzyCompletion(Model):
    fuzziness: Annotated[str, AnyCase, Field(pattern=r"^([012](\.0)?|auto(:\d+,\d+)?)$")] = "1"
    transpositions: Flag = True
    min_length: Count = 3
    prefix_length: Count = 1
    unicode_aware: Flag = False
    max_determinized_states: Count = 10_000

    @property
    def edits(self) -> int:
        """Elasticsearch measures AUTO against no text here, which gives one edit."""
        return 1 if self.fuzziness.startswith("auto") else int(self.fuzziness[0])


class CategoryContext(Model):
    context: str
    boost: Integer = 1
    prefix: Flag = False


class RegexCompletion(Model):
    flags: str | None = None
    max_determinized_states: Count = 10_000


def _switch(value: Any) -> Any:
    return ({} if value else None) if isinstance(value, bool) else value


class CompletionSuggester(Suggester):
    skip_duplicates: Flag = False
    fuzzy: Annotated[FuzzyCompletion | None, BeforeValidator(_switch)] = None
    regex: RegexCompletion | None = None
    contexts: dict[str, Any] | None = None


class Suggestion(Model):
    unsupported_keys = frozenset({"phrase"})

    text: str | None = None
    prefix: str | None = None
    regex: str | None = None
    term: TermSuggester | None = None
    completion: CompletionSuggester | None = None

    @model_validator(mode="after")
    def _check(self) -> "Suggestion":
        if (self.term is None) == (self.completion is None):
            raise malformed("missing suggestion object", help="give one of `term` and `completion`")
        return self


class Suggest(Model):
    """Written as named suggestions beside an optional `text` that they share."""

    text: str | None = None
    suggestions: dict[str, Suggestion]

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        shared = {key: value for key, value in body.items() if key == "text" and not isinstance(value, dict)}
        return {**shared, "suggestions": {key: value for key, value in body.items() if key not in shared}}
