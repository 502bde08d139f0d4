"""Every fault of a request in one run.

Parsing and compiling stop at a fault, as Elasticsearch does. So each faulty part is reported and cut out
of a copy of the request, and the rest is tried again. What remains is linted.
"""

import time
from collections.abc import Sequence
from functools import cache
from typing import Any

from esplan.grammar.diagnostics import Diagnostic, diagnose
from esplan.grammar.faults import each_fault, present_steps
from esplan.grammar.queries import QueryModel
from esplan.grammar.queries.patterns import RegexpQuery
from esplan.grammar.request import parse_request
from esplan.planner.compiler import compile_query
from esplan.planner.context import Context
from esplan.planner.lint import Rule, all_rules, lint
from esplan.planner.lint.gaps import allow_for_gaps
from esplan.planner.lint.pruning import Pruned
from esplan.planner.lint.sites import Compiled, Site, sites_of
from esplan.planner.request import compile_request
from esplan.planner.tree import Query
from esplan.runtime.errors import EsplanError
from esplan.schema.mapping import Mapping
from esplan.schema.partial_mapping import PartialMapping

MAX_CUTS = 300
_ABOUT_THE_MAPPING = ("unknown-field", "unknown-analyzer", "not-nested")
_ABOUT_THE_VALUE = ("bad-number", "bad-date", "bad-ip", "invalid-value")
_STAND_IN = "\0"  # A keyword field that no request names.


def validate(
    body: Any, mapping: Mapping | PartialMapping | None = None, rules: Sequence[Rule] | None = None
) -> list[Diagnostic]:
    """Errors and unchecked parts first, then the warnings of `rules`, which default to all."""
    if not isinstance(mapping, PartialMapping):
        return _validate(body, mapping, rules)[0]
    found, sites = _validate(body, mapping.mapping, rules)
    return allow_for_gaps(found, sites, mapping)


def _validate(
    body: Any, mapping: Mapping | None, rules: Sequence[Rule] | None
) -> tuple[list[Diagnostic], list[Site]]:
    found: dict[Diagnostic, None] = {}
    pruned, to_lint = Pruned(body), None
    while len(pruned.cuts) < MAX_CUTS:
        attempt = _Attempt(pruned, mapping)
        found |= dict.fromkeys(attempt.diagnostics())
        # With no mapping, sound parts are cut too, for want of their fields; so lint before that.
        if attempt.sites and (mapping or not to_lint):
            to_lint = attempt
        pruned = pruned.without(fault.at for fault in attempt.fatal)
        if pruned is attempt.pruned:
            break
    else:
        found[Diagnostic("note", "not-checked", "not checked: the rest, after so many faults")] = None
    if to_lint:
        warnings = lint(to_lint.sites, all_rules() if rules is None else rules)
        found |= {warning._replace(at=to_lint.pruned.original(warning.at)): None for warning in warnings}
    return list(found), to_lint.sites if to_lint else []


class _Attempt:
    """One try at what is left. `fatal` stopped it; a faulty query only joins `faults`."""

    def __init__(self, pruned: Pruned, mapping: Mapping | None) -> None:
        self.pruned, self.mapped = pruned, mapping is not None
        self.compiled: Compiled | None = None
        self.faults: list[EsplanError] = []
        self.fatal: list[EsplanError] = []
        try:
            self._compile(mapping or _no_mapping())
        except EsplanError as error:
            self.fatal = each_fault(error)
        self.sites: list[Site] = (
            sites_of(self.compiled) if self.compiled and not (self.mapped and self.fatal) else []
        )
        self._compile_what_was_skipped()

    def diagnostics(self) -> list[Diagnostic]:
        """But for those that come from a cut, or from having no mapping."""
        return [
            diagnose(fault)._replace(at=self.pruned.original(present_steps(self.pruned.body, fault.at)))
            for fault in self.faults + self.fatal
            if (self.mapped or fault.code not in _ABOUT_THE_MAPPING)
            and not self.pruned.explains(fault.at, fault.reason)
        ]

    def _compile(self, mapping: Mapping) -> None:
        request, now = parse_request(self.pruned.body), time.time_ns() // 1_000_000
        ctx = Context(mapping, now, body=self.pruned.body, observer=self._observe)
        with ctx.inside("runtime_mappings"):
            ctx.mapping = mapping.with_runtime(request.runtime_mappings)
        self.compiled = Compiled(request, ctx, {}, set(), self.mapped, self.pruned)
        compile_request(request, ctx)

    def _observe(self, model: QueryModel, outcome: Query | EsplanError) -> None:
        assert self.compiled
        if isinstance(outcome, Query):
            self.compiled.trees[id(model)] = outcome
        else:
            self.compiled.faulty.add(id(model))
            self.faults += each_fault(outcome)
            field = self.compiled.ctx.mapping.field(getattr(model, "field", ""))
            if field and outcome.code in _ABOUT_THE_VALUE and not outcome.help:
                outcome.help = f"`{field.name}` is of type {field.type}"

    def _compile_what_was_skipped(self) -> None:
        """The clauses of a faulty query, and a pattern whose field is not known."""
        for site in self.sites:
            model = site.model
            if (
                isinstance(model, QueryModel)
                and site.tree is None
                and not site.faulty
                and model.kind != "span_gap"
            ):
                compile_query(model, site.compiled.ctx)
            if isinstance(model, RegexpQuery) and not self.mapped:
                stand_in = model.model_copy(update={"field": _STAND_IN})
                object.__setattr__(stand_in, "written", model.written)
                compile_query(stand_in, site.compiled.ctx)


@cache
def _no_mapping() -> Mapping:
    return Mapping.parse({"properties": {_STAND_IN: {"type": "keyword"}}})
