"""What a rule is, and running some over a request."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar

from esplan.grammar.diagnostics import Diagnostic, Rename, Replace
from esplan.grammar.faults import did_you_mean
from esplan.grammar.queries.compound import WrapperQuery
from esplan.planner.lint.sites import Site
from esplan.runtime.errors import EsplanError, JsonPath
from esplan.runtime.plugins import import_submodules

Category = Literal["wrong", "slow", "data"]


class Finding(NamedTuple):
    message: str
    help: str
    at: JsonPath
    offset: int | None = None
    fix: Rename | Replace | None = None


Check = Callable[[Any, Site], Iterable[Finding]]
C = TypeVar("C", bound=Check)

_rules: dict[str, "Rule"] = {}


class Rule:
    """Named after its module. With `needs_mapping`, it is silent where there is none."""

    def __init__(self, module: str, category: Category, *, needs_mapping: bool = False) -> None:
        self.module, self.category, self.needs_mapping = module, category, needs_mapping
        self.code = module.rpartition(".")[2].replace("_", "-")
        self.checks: list[tuple[tuple[type, ...], Check]] = []
        _rules[self.code] = self

    def on(self, *models: type) -> Callable[[C], C]:
        """Run a function on each such model of a request."""

        def register(check: C) -> C:
            self.checks.append((models, check))
            return check

        return register


@cache
def all_rules() -> tuple[Rule, ...]:
    import_submodules("esplan.planner.lint.rules")
    return tuple(_rules[code] for code in sorted(_rules))


def select_rules(select: Sequence[str] | None = None, ignore: Sequence[str] = ()) -> list[Rule]:
    """By their codes or categories."""
    rules = all_rules()
    known = {name for rule in rules for name in (rule.code, rule.category)}
    for name in (*(select or ()), *ignore):
        if name not in known:
            help = did_you_mean(name, known) or f"the rules are {', '.join(rule.code for rule in rules)}"
            raise EsplanError(f"unknown rule [{name}]", help=help)
    selected = known if select is None else set(select)
    return [r for r in rules if {r.code, r.category} & selected and not {r.code, r.category} & set(ignore)]


def lint(sites: Iterable[Site], rules: Sequence[Rule]) -> Iterator[Diagnostic]:
    for site in sites:
        for rule, check in _checks_for(site.model.__class__, tuple(rules)):
            if not site.faulty and (site.compiled.mapped or not rule.needs_mapping):
                yield from (_warning(rule, finding, site) for finding in check(site.model, site))


def _warning(rule: Rule, finding: Finding, site: Site) -> Diagnostic:
    message, help, at, offset, fix = finding
    encoded = any(isinstance(above.model, WrapperQuery) for above in site.ancestors())
    return Diagnostic("warning", rule.code, message, at, offset, help, None if encoded else fix)


@cache
def _checks_for(model: type, rules: tuple[Rule, ...]) -> list[tuple[Rule, Check]]:
    return [(rule, check) for rule in rules for models, check in rule.checks if issubclass(model, models)]
