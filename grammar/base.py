"""What every model of the grammar is built from."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, ClassVar, Self, TypeAlias, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, GetPydanticSchema, model_validator
from pydantic_core import core_schema

from esplan.runtime.errors import EsplanError

T = TypeVar("T")

INT_MAX = 2**31 - 1
UNKNOWN_FIELD = ("x_content_parse_exception", "[{owner}] unknown field [{key}]")


class Model(BaseModel):
    """An immutable JSON object with known keys. Its validator is built when it is first used.

    A validator reports a fault by raising `EsplanError`, with `at` relative to the value it was
    given, or a plain `ValueError`. `grammar.faults.parse` turns either into Elasticsearch's error.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    unsupported_keys: ClassVar[frozenset[str]] = frozenset()
    """Keys that Elasticsearch accepts here and that esplan refuses by name."""
    unknown_key: ClassVar[tuple[str, str]] = UNKNOWN_FIELD
    """The type and the wording of the error for any other key."""


class Choice(Model):
    """An object with exactly one of its `choices` set. If it names none, every key is a choice."""

    choices: ClassVar[tuple[str, ...]] = ()

    @property
    def chosen(self) -> Any:
        return getattr(self, self._given()[0])

    def _given(self) -> list[str]:
        return [key for key in self.choices or type(self).model_fields if getattr(self, key) is not None]

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if len(given := self._given()) != 1:
            wanted = ", ".join(self.choices or type(self).model_fields)
            raise ValueError(f"expected exactly one of [{wanted}], found [{', '.join(given)}]")
        return self


@cache
def keys_of(model: type[BaseModel]) -> frozenset[str]:
    """The keys as they are written in JSON."""
    return frozenset(field.alias or name for name, field in model.model_fields.items())


def _one_of(expected: str, *choices: core_schema.CoreSchema) -> GetPydanticSchema:
    """A union that fails with one message, not one for each member."""
    schema = core_schema.union_schema(
        list(choices), mode="left_to_right", custom_error_type="expected", custom_error_message=expected
    )
    return GetPydanticSchema(lambda *_: schema)


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,)


def _truncate(value: Any) -> Any:
    return int(value) if isinstance(value, float) and abs(value) <= INT_MAX else value


def _flag_as_text(value: Any) -> Any:
    return as_text(value) if isinstance(value, bool) else value


def _on_text(change: Callable[[str], str]) -> BeforeValidator:
    return BeforeValidator(lambda value: change(value) if isinstance(value, str) else value)


def as_text(value: "Scalar") -> str:
    """A scalar as Elasticsearch reads it where it wants text."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value)


def parse_flag(value: Any) -> bool:
    """A boolean, or the text of one."""
    if (text := as_text(value)) not in ("true", "false"):
        raise EsplanError(f"Failed to parse value [{text}] as only [true] or [false] are allowed.")
    return text == "true"


Scalar: TypeAlias = Annotated[
    str | bool | int | float,
    _one_of(
        "a string, a number or a boolean",
        core_schema.str_schema(strict=True, coerce_numbers_to_str=False),
        core_schema.bool_schema(strict=True),
        core_schema.int_schema(strict=True),
        core_schema.float_schema(strict=True),
    ),
]
Flag: TypeAlias = Annotated[
    bool,
    _one_of(
        "[true] or [false]",
        core_schema.bool_schema(strict=True),
        core_schema.chain_schema([core_schema.literal_schema(["true", "false"]), core_schema.bool_schema()]),
    ),
]
Integer: TypeAlias = Annotated[int, Field(ge=-INT_MAX - 1, le=INT_MAX), BeforeValidator(_truncate)]
"""Java's int, from a number or its text; a fraction is cut off."""
Count: TypeAlias = Annotated[int, Field(ge=0, le=INT_MAX), BeforeValidator(_truncate)]
Positive: TypeAlias = Annotated[int, Field(gt=0, le=INT_MAX), BeforeValidator(_truncate)]
Text: TypeAlias = Annotated[str, BeforeValidator(_flag_as_text)]
"""A string, or a number or a boolean as text."""
Number: TypeAlias = Annotated[float, Field(allow_inf_nan=False)]
OneOrMany: TypeAlias = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
AnyCase = _on_text(str.lower)
"""For `Annotated[Literal["and", "or"], AnyCase]`."""
