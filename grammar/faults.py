"""Pydantic's errors as Elasticsearch's, each with its place in the request."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from esplan.grammar.base import UNKNOWN_FIELD, as_text, keys_of
from esplan.runtime.errors import EsplanError, JsonPath, Unsupported
from esplan.runtime.patience import PYTHON_STEP, spend

M = TypeVar("M", bound=BaseModel)

MAX_FAULTS = 100  # From one parse.
PARSING = "parsing_exception"
_EXPECTED = {
    "dict": "an object",
    "model": "an object",
    "tuple": "an array",
    "list": "an array",
    "string": "a string",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "[true] or [false]",
}
_TOKENS = {
    dict: "START_OBJECT",
    list: "START_ARRAY",
    str: "VALUE_STRING",
    bool: "VALUE_BOOLEAN",
    type(None): "VALUE_NULL",
}
_REMOVED = {  # Keys that old tutorials still show.
    "range.from": "it was removed: use `gte` or `gt`",
    "range.to": "it was removed: use `lte` or `lt`",
    "range.include_lower": "it was removed: use `gte` or `gt`",
    "range.include_upper": "it was removed: use `lte` or `lt`",
    "match.type": "it was removed: use `match_phrase` or `match_phrase_prefix`",
    "match.cutoff_frequency": "it was removed: leave it out",
    "search.filter": "put it in the `filter` of a `bool` query, or use `post_filter`",
}
_BOUNDS = {
    "greater_than": ("gt", "greater than"),
    "greater_than_equal": ("ge", "at least"),
    "less_than": ("lt", "less than"),
    "less_than_equal": ("le", "at most"),
}


class Faults(EsplanError):
    """Every fault of one JSON value. On the wire it is the first of them, as in Elasticsearch."""

    def __init__(self, faults: list[EsplanError]) -> None:
        first = faults[0]
        super().__init__(first.reason)
        vars(self).update(vars(first))
        self.faults = faults


def each_fault(error: EsplanError) -> list[EsplanError]:
    return error.faults if isinstance(error, Faults) else [error]


def malformed(reason: str, *at: str | int, code: str = "malformed", help: str | None = None) -> EsplanError:
    """JSON of the wrong shape."""
    return EsplanError(reason, PARSING, code=code, at=at, help=help)


def invalid_request(*faults: str, **details: Any) -> EsplanError:
    """A request whose parts are well formed, but missing or at odds. `details` are EsplanError's."""
    listed = "".join(f"{number}: {fault};" for number, fault in enumerate(faults, 1))
    return EsplanError(f"Validation Failed: {listed}", "action_request_validation_exception", **details)


def closest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    from difflib import get_close_matches

    spend(200 * PYTHON_STEP)
    return next(iter(get_close_matches(word[:100], list(known), n=1, cutoff=cutoff)), None)


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    return f"did you mean `{close}`?" if (close := closest(word, known)) else None


def parse(model: type[M], json: Any, *at: str | int, name: str | None = None) -> M:
    """`json` as a `model`, or `Faults` whose places start with `at`. `name` stands for it in messages."""
    try:
        parsed: M = model.__pydantic_validator__.validate_python(json)
    except ValidationError as error:
        raise explain(error, model, json, at, name) from None
    return parsed


def explain(
    error: ValidationError,
    model: type[BaseModel],
    json: Any,
    at: JsonPath,
    name: str | None = None,
    written_as: Mapping[Any, str] | None = None,
) -> Faults:
    """`written_as` gives the keys of `json` for those attributes that do not go by their own names."""
    name = name or next((step for step in reversed(at) if isinstance(step, str)), "request")
    found: dict[tuple[JsonPath, str], EsplanError] = {}
    for details in _without_misspelt(error.errors(include_url=False)[:MAX_FAULTS]):
        for fault in _translate(details, model, json, name, written_as or {}):
            fault.at = (*at, *fault.at)
            found.setdefault((fault.at, fault.code), fault)  # Each member of a union complains.
    return Faults(list(found.values())[:MAX_FAULTS])


def _without_misspelt(errors: list[ErrorDetails]) -> list[ErrorDetails]:
    """A key that is missing because it is misspelt is one fault, not two."""
    extra = [details["loc"] for details in errors if details["type"] == "extra_forbidden"]

    def is_misspelt(location: JsonPath) -> bool:
        return bool(closest(str(location[-1]), [str(at[-1]) for at in extra if at[:-1] == location[:-1]]))

    return [details for details in errors if details["type"] != "missing" or not is_misspelt(details["loc"])]


def _translate(
    details: ErrorDetails, model: type[BaseModel], json: Any, name: str, written_as: Mapping[Any, str]
) -> list[EsplanError]:
    kind, location = details["type"], details["loc"]
    at = present_steps(json, (*(written_as.get(step, step) for step in location[:1]), *location[1:]))
    names = [name, *(step for step in at if isinstance(step, str))]
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, EsplanError):
        faults = each_fault(cause)
        for fault in faults:
            fault.at = (*at, *fault.at)
        return faults
    if kind == "extra_forbidden":
        return [
            _unknown_key(
                _models_at(model, location[:-1]), names[-2:][0], details["input"], at, str(location[-1])
            )
        ]
    if kind == "missing":
        return [malformed(f"[{names[-1]}] requires [{location[-1]}]", *at, code="missing-key")]
    if isinstance(cause, Exception):
        return [malformed(str(cause), *at, code="invalid-value")]
    return [_wrong_value(details, names[-1], at)]


def _unknown_key(
    models: list[type[BaseModel]], owner: str, value: Any, at: JsonPath, key: str
) -> EsplanError:
    if any(key in getattr(model, "unsupported_keys", ()) for model in models):
        return Unsupported(f"[{key}] in [{owner}]", at=at)
    kind, wording = getattr(models[0], "unknown_key", UNKNOWN_FIELD)
    reason = wording.format(owner=owner, key=key, token=token_of(value))
    help = _REMOVED.get(f"{owner}.{key}") or did_you_mean(key, sorted(k for m in models for k in keys_of(m)))
    return EsplanError(reason, kind, code="unknown-key", at=at, help=help)


def token_of(value: Any) -> str:
    """What Elasticsearch's parser calls the start of a JSON value."""
    return _TOKENS.get(type(value), "VALUE_NUMBER")


def _wrong_value(details: ErrorDetails, key: str, at: JsonPath) -> EsplanError:
    kind, value, context = details["type"], details["input"], details.get("ctx", {})
    if kind in _BOUNDS:
        bound, words = _BOUNDS[kind]
        if kind == "greater_than_equal" and context[bound] == 0:
            found = " but was" if key == "from" else ", found"
            return EsplanError(f"[{key}] parameter cannot be negative{found} [{value}]", at=at)
        return EsplanError(f"[{key}] must be {words} [{context[bound]}], found [{value}]", at=at)
    if kind == "literal_error":
        choices = context["expected"].replace(" or ", ", ").replace("'", "")
        reason = f"[{key}] must be one of [{choices}], found {describe(value)}"
        return EsplanError(reason, at=at, help=did_you_mean(str(value), choices.split(", ")))
    expected = details["msg"] if kind == "expected" else _EXPECTED.get(kind.partition("_")[0])
    if expected is None or kind.endswith(("_short", "_long", "_mismatch")):
        return malformed(f"[{key}] is not valid: {details['msg']}", *at, code="invalid-value")
    return malformed(f"[{key}] must be {expected}, found {describe(value)}", *at, code="wrong-type")


def describe(value: Any) -> str:
    """A JSON value, briefly."""
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list | tuple):
        return "an array"
    if value is None:
        return "null"
    return f"[{as_text(value)[:100]}]"


def present_steps(json: Any, location: JsonPath) -> JsonPath:
    """Without the steps that Pydantic adds for unions and that short forms leave out."""
    steps = []
    for step in location:
        in_object = isinstance(json, dict) and step in json
        if in_object or (isinstance(json, list) and isinstance(step, int) and step < len(json)):
            steps.append(step)
            json = json[step]
    return tuple(steps)


def _models_at(model: type[BaseModel], location: JsonPath) -> list[type[BaseModel]]:
    models = [model]
    for step in location:
        fields = [f for m in models for name, f in m.model_fields.items() if (f.alias or name) == step]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return models


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
