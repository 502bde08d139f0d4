"""The settings of one tokenizer, filter or analyzer, and the registries of their types."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from esplan.grammar.base import as_text, parse_flag
from esplan.runtime.errors import EsplanError, Unsupported

if TYPE_CHECKING:
    from esplan.schema.analysis.analyzer import Analyzer
    from esplan.schema.analysis.catalog import Analysis
    from esplan.schema.analysis.tokens import CharFilter, Filter, Tokenizer

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Options:
    """Values may be strings, as index settings keep them. `before` is the chain that leads to a filter.

    A `bare` component was named without being defined, which changes a few defaults.
    """

    name: str
    values: Mapping[str, Any]
    analysis: Analysis
    before: Analyzer | None = None
    bare: bool = False

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def text(self, key: str, default: str = "") -> str:
        return as_text(self.values[key]) if key in self else default

    def flag(self, key: str, default: bool = False) -> bool:
        return parse_flag(self.values[key]) if key in self else default

    def number(self, key: str, default: int, least: int = 0) -> int:
        value = self.text(key, str(default))
        try:
            number = int(value)
        except ValueError:
            number = 2**31
        if number >= 2**31:
            raise EsplanError(f"Failed to parse int setting [{key}] with value [{value}]")
        if number < least:
            raise EsplanError(f"[{key}] of [{self.name}] must be at least [{least}], but is [{number}]")
        return number

    def choice(self, key: str, default: str, choices: Mapping[str, T]) -> T:
        value = self.text(key, default)
        if value not in choices:
            raise EsplanError(
                f"[{key}] of [{self.name}] must be one of [{', '.join(choices)}], not [{value}]"
            )
        return choices[value]

    def texts(self, key: str, default: Sequence[str] = ()) -> list[str]:
        """A list, or one string with commas."""
        value: Any = self.values[key] if key in self else default
        if isinstance(value, list | tuple):
            return [as_text(item) for item in value]
        return [item.strip() for item in as_text(value).split(",") if item]

    def lines(self, key: str, path_key: str | None = None) -> list[str] | None:
        """A word list, given in place or in a file."""
        path_key = path_key or f"{key}_path"
        if path_key in self:
            return _read_lines(path_key, self.text(path_key))
        return self.texts(key) if key in self else None

    def required_lines(self, key: str) -> list[str]:
        lines = self.lines(key)
        if lines is None:
            raise EsplanError(f"[{self.name}] requires either `{key}` or `{key}_path` to be configured")
        return lines

    def refuse(self, *keys: str) -> None:
        for key in keys:
            if key in self:
                raise Unsupported(f"[{key}] of [{self.name}]")


def _read_lines(key: str, name: str) -> list[str]:
    folder = os.environ.get("ESPLAN_CONFIG")
    if not folder:
        raise EsplanError(
            f"[{key}] names the file [{name}], but no config folder is set",
            code="word-list-file",
            help="set ESPLAN_CONFIG to the folder that holds the word lists",
        )
    try:
        path = Path(folder, name).resolve()
        if not path.is_relative_to(Path(folder).resolve()):
            raise EsplanError(f"[{key}] names the file [{name}], which is outside the config folder")
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise EsplanError(
            f"IOException while reading {key}: [{name}]: {cause}", code="word-list-file"
        ) from None
    return [line.strip() for line in lines if line.strip() and not line.startswith("#")]


class Registry(dict[str, Callable[[Options], T]]):
    """Builders by type name. `unsupported` names the rest of what Elasticsearch has."""

    def __init__(self, unsupported: str = "") -> None:
        self.unsupported = unsupported.split()

    def __call__(self, *types: str) -> Callable[[Callable[[Options], T]], Callable[[Options], T]]:
        def register(build: Callable[[Options], T]) -> Callable[[Options], T]:
            self.update(dict.fromkeys(types, build))
            return build

        return register


char_filter: Registry[CharFilter] = Registry()
tokenizer: Registry[Tokenizer] = Registry("classic thai")
token_filter: Registry[Filter] = Registry(
    """arabic_normalization arabic_stem bengali_normalization brazilian_stem condition czech_stem german_stem
    delimited_payload hindi_normalization hyphenation_decompounder indic_normalization kstem min_hash
    persian_normalization persian_stem predicate_token_filter scandinavian_folding
    scandinavian_normalization serbian_normalization sorani_normalization"""
)
analyzer: Registry[Analyzer] = Registry(
    """arabic armenian basque bengali brazilian bulgarian catalan chinese classic czech estonian galician
    greek hindi indonesian irish latvian lithuanian persian romanian serbian sorani thai"""
)
