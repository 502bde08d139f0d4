"""An index's analyzers and normalizers, built from its settings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from esplan.grammar.faults import did_you_mean
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.plugins import import_submodules
from esplan.schema.analysis import options as types
from esplan.schema.analysis.analyzer import Analyzer
from esplan.schema.analysis.options import Options, Registry
from esplan.schema.analysis.tokens import LOWERCASE
from esplan.schema.analysis.word_breaks import standard_tokenizer

T = TypeVar("T")
Component = str | Mapping[str, Any]  # A name, or a definition in place.

MAX_CHAIN = 100  # Steps in one analyzer.

# Shared, so that most programs never load the other components.
STANDARD = Analyzer("standard", standard_tokenizer(), (LOWERCASE,), stage_names=("standard", "lowercase"))


@cache
def _load_types() -> None:
    import_submodules("esplan.schema.analysis.components")


class UnknownComponent(EsplanError):
    def __init__(self, kind: str, name: str, known: Iterable[str]) -> None:
        reason = f"failed to find {kind} under name [{name}]"
        super().__init__(reason, code="unknown-analyzer", help=did_you_mean(name, known))


class Analysis:
    """`settings` is the nested value of `index.analysis`. All that it defines is checked at once."""

    def __init__(
        self,
        settings: Mapping[str, Any] | None = None,
        *,
        max_ngram_diff: int = 1,
        max_shingle_diff: int = 3,
        max_token_count: int = 10_000,
    ) -> None:
        self.max_ngram_diff, self.max_shingle_diff = max_ngram_diff, max_shingle_diff
        self.max_token_count = max_token_count
        self._defined = {
            kind: _definitions(settings or {}, kind)
            for kind in ("char_filter", "tokenizer", "filter", "analyzer", "normalizer")
        }
        self._analyzers: dict[str, Analyzer] = {}
        self._normalizers: dict[str, Analyzer] = {}
        self._check()

    def _check(self) -> None:
        for name in self._defined["char_filter"]:
            self.build("char_filter", types.char_filter, name)
        for name in self._defined["tokenizer"]:
            self.build("tokenizer", types.tokenizer, name)
        for name in self._defined["filter"]:
            self.build("filter", types.token_filter, name)
        for name in self._defined["analyzer"]:
            if name.startswith("_"):
                raise EsplanError(f"analyzer name must not start with '_'. got \"{name}\"")
            self.analyzer(name)
        for name in self._defined["normalizer"]:
            self.normalizer(name)

    def defines(self, name: str) -> bool:
        """Whether the settings define this analyzer, such as `default_search`."""
        return name in self._defined["analyzer"]

    def has_analyzer(self, name: str) -> bool:
        if name in ("standard", "default") or self.defines(name):
            return True
        _load_types()
        return name in types.analyzer or name in types.analyzer.unsupported

    def type_of(self, kind: str, name: str) -> str:
        return str(self._defined[kind].get(name, {}).get("type", name))

    def has_normalizer(self, name: str) -> bool:
        return name == "lowercase" or name in self._defined["normalizer"]

    def analyzer(self, name: str = "default") -> Analyzer:
        """A defined or built-in analyzer. `default` is the standard one unless it is defined."""
        found = self._analyzers.get(name)
        if found is None:
            found = self._analyzers[name] = self._build_analyzer(name)
        return found

    def _build_analyzer(self, name: str) -> Analyzer:
        if not self.has_analyzer(name):
            remedy = did_you_mean(name, [*self._defined["analyzer"], *types.analyzer])
            raise EsplanError(f"failed to find analyzer [{name}]", code="unknown-analyzer", help=remedy)
        if name in ("standard", "default") and not self.defines(name):
            return STANDARD
        values = self._defined["analyzer"].get(name, {"type": name})
        if values.get("type", "custom") != "custom":
            return self.build("analyzer", types.analyzer, name)
        return self._custom_analyzer(Options(name, values, self))

    def _custom_analyzer(self, options: Options) -> Analyzer:
        name = options.name
        if "tokenizer" not in options:
            if "type" in options:
                raise EsplanError(f"Custom Analyzer [{name}] must be configured with a tokenizer")
            raise EsplanError(f"analyzer [{name}] must specify either an analyzer type, or a tokenizer")
        try:
            chain = self.chain(
                name, options.text("tokenizer"), options.texts("filter"), options.texts("char_filter")
            )
        except UnknownComponent as error:
            raise EsplanError(
                f"Custom Analyzer [{name}] {error.reason}", code=error.code, help=error.help
            ) from None
        gaps = options.number("position_increment_gap", 100), options.number("offset_gap", 1)
        return replace(chain, position_increment_gap=gaps[0], offset_gap=gaps[1])

    def normalizer(self, name: str) -> Analyzer:
        """A keyword's normalizer; call `normalize` on it."""
        if name not in self._normalizers:
            if not self.has_normalizer(name):
                raise EsplanError(f"failed to find normalizer under [{name}]", code="unknown-analyzer")
            options = Options(name, self._defined["normalizer"].get(name, {"filter": [name]}), self)
            if "tokenizer" in options:
                raise EsplanError(f"Custom normalizer [{name}] cannot configure a tokenizer")
            self._normalizers[name] = self.chain(
                name, None, options.texts("filter"), options.texts("char_filter")
            )
        return self._normalizers[name]

    def chain(
        self,
        name: str,
        tokenizer: Component | None,
        filters: Sequence[Component] = (),
        char_filters: Sequence[Component] = (),
    ) -> Analyzer:
        """A custom analyzer or, without a tokenizer, a custom normalizer."""
        if len(filters) + len(char_filters) > MAX_CHAIN:
            raise EsplanError(f"[{name}] has more than [{MAX_CHAIN}] filters")
        analyzer = Analyzer(
            name,
            self.build("tokenizer", types.tokenizer, tokenizer or "keyword"),
            char_filters=tuple(self.build("char_filter", types.char_filter, step) for step in char_filters),
            stage_names=tuple(map(_name, [*char_filters, tokenizer or "keyword", *filters])),
            custom=True,
        )
        for step in filters:
            built = self.build("filter", types.token_filter, step, analyzer)
            analyzer = replace(analyzer, filters=(*analyzer.filters, built))
        if tokenizer is None:
            _check_normalizer(analyzer, filters, char_filters)
        return analyzer

    def build(
        self, kind: str, registry: Registry[T], component: Component, before: Analyzer | None = None
    ) -> T:
        _load_types()
        name = _name(component)
        values = self._defined[kind].get(name) if isinstance(component, str) else component
        type_name = name if values is None else str(values.get("type", ""))
        if type_name in registry:
            return registry[type_name](Options(name, values or {}, self, before, bare=values is None))
        if type_name in registry.unsupported:
            raise Unsupported(f"the {kind} [{type_name}]")
        if values is None:
            raise UnknownComponent(kind, name, [*self._defined[kind], *registry])
        if not type_name:
            raise EsplanError(f"{kind} [{name}] must specify a type")
        raise EsplanError(f"Unknown {kind} type [{type_name}] for [{name}]")


def _name(component: Component) -> str:
    return component if isinstance(component, str) else f"__anonymous__{component.get('type')}"


def _definitions(settings: Mapping[str, Any], kind: str) -> Mapping[str, Mapping[str, Any]]:
    group = settings.get(kind) or {} if isinstance(settings, Mapping) else None
    if not isinstance(group, Mapping) or not all(isinstance(values, Mapping) for values in group.values()):
        raise EsplanError(f"[index.analysis.{kind}] must hold an object for each name", "settings_exception")
    return group


def _check_normalizer(
    chain: Analyzer, filters: Sequence[Component], char_filters: Sequence[Component]
) -> None:
    steps = [
        *(
            ("char filter", c, step.normalizes)
            for c, step in zip(char_filters, chain.char_filters, strict=True)
        ),
        *(("filter", c, step.normalizes) for c, step in zip(filters, chain.filters, strict=True)),
    ]
    for kind, component, normalizes in steps:
        if not normalizes:
            raise EsplanError(f"Custom normalizer [{chain.name}] may not use {kind} [{_name(component)}]")
