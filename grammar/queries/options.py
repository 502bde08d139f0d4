"""Options that several queries share."""

import re
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, Field

from esplan.grammar.base import AnyCase, Number
from esplan.runtime.errors import EsplanError

_AMOUNT = r"[-+]?\d{1,9}%?"
_CONDITION = rf"\d{{1,9}}<{_AMOUNT}"
_SPECIFICATION = re.compile(rf"{_AMOUNT}|{_CONDITION}( {_CONDITION})*")
_FUZZINESS = re.compile(r"AUTO(:(?P<low>\d{1,9}),(?P<high>\d{1,9}))?|(?P<edits>[012])(\.0*)?")
_REWRITE = re.compile(
    r"constant_score(_blended|_boolean)?|scoring_boolean|top_terms_(boost_|blended_freqs_)?[1-9]\d{0,8}"
)


def _minimum_should_match(text: str) -> str:
    tidy = "<".join(part.strip() for part in text.split("<"))
    if not _SPECIFICATION.fullmatch(tidy):
        help = 'write a count such as 2 or -1, a share such as "75%", or conditions such as "2<-1 5<80%"'
        raise EsplanError(f'For input string: "{text}"', "number_format_exception", help=help)
    return tidy


def required_matches(specification: str, optional: int) -> int:
    """How many of `optional` clauses a `minimum_should_match` asks for. It may be more than there are."""
    if "<" in specification:
        required = optional
        for condition in specification.split():
            above, _, amount = condition.partition("<")
            if optional <= int(above):
                break
            required = required_matches(amount, optional)
        return required
    number = int(specification.rstrip("%"))
    count = optional * abs(number) // 100 if specification.endswith("%") else abs(number)
    return max(optional - count, 0) if number < 0 else count


def check_fuzziness(text: str) -> str:
    found = _FUZZINESS.fullmatch(text.upper())
    if not found:
        raise EsplanError(f"fuzziness cannot be [{text}].", help='use 0, 1, 2, "AUTO" or "AUTO:3,6"')
    if found["low"] and int(found["low"]) > int(found["high"]):
        raise EsplanError(f"fuzziness wrongly configured [{text}]. Must be 0 < lower value <= higher value.")
    return found["edits"] or found[0]


def allowed_edits(fuzziness: str, text: str) -> int:
    if fuzziness.isdigit():
        return int(fuzziness)
    low, high = map(int, (fuzziness.partition(":")[2] or "3,6").split(","))
    return (len(text) >= low) + (len(text) >= high)


def _rewrite(method: str) -> str:
    if not _REWRITE.fullmatch(method):
        raise EsplanError(f"Failed to parse rewrite_method [{method}]")
    return method


def split_boost(field: str) -> tuple[str, float]:
    """The two parts of `title^2`."""
    name, caret, boost = field.partition("^")
    return name, float(boost) if caret else 1.0


def _boosted_field(field: str) -> str:
    try:
        name, boost = split_boost(field)
    except ValueError:
        raise EsplanError(f"the boost in [{field}] is not a number", "number_format_exception") from None
    if not name:
        raise EsplanError("supplied field is null or empty.")
    if not 0 <= boost < float("inf"):
        raise EsplanError(f"negative [boost] are not allowed in [{field}], use a value between 0 and 1")
    return field


MinimumShouldMatch: TypeAlias = Annotated[str, AfterValidator(_minimum_should_match)]
Fuzziness: TypeAlias = Annotated[str, AfterValidator(check_fuzziness)]
Rewrite: TypeAlias = Annotated[str, AfterValidator(_rewrite)]
BoostedField: TypeAlias = Annotated[str, AfterValidator(_boosted_field)]
Operator: TypeAlias = Annotated[Literal["or", "and"], AnyCase]
ZeroTerms: TypeAlias = Annotated[Literal["none", "all"], AnyCase]
TieBreaker: TypeAlias = Annotated[Number, Field(ge=0, le=1)]
