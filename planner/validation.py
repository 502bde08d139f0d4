"""Every fault of a request in one run.

Parsing and compiling stop at a fault, as Elasticsearch does. So each faulty part is reported and cut out
of a copy of the request, and the rest is tried again. What remains is linted.
"""

import time
from collections.abc import Sequence
from functools import cache
from typing import Any

from esplan.grammar.diagnostics import Diagnostic, diagnose
from esplan.grammar.faults import each_fault
from esplan.grammar.queries import QueryModel
from esplan.grammar.request import parse_request
from esplan.planner.context import Context
from esplan.planner.lint import Rule, all_rules, lint
from esplan.planner.lint.sites import Compiled, sites_of
from esplan.planner.pruning import Pruned
from esplan.planner.request import compile_request
from esplan.planner.tree import Query
from esplan.runtime.errors import EsplanError, JsonPath
from esplan.schema.mapping import Mapping

MAX_ROUNDS = 200
_ABOUT_THE_MAPPING = ("unknown-field", "unknown-analyzer")


def validate(
    body: Any, mapping: Mapping | None = None, rules: Sequence[Rule] | None = None
) -> list[Diagnostic]:
    """Errors and unchecked parts first, then the warnings of `rules`, which default to all."""
    run = _Run(body, mapping)
    for _ in range(MAX_ROUNDS):
        if compiled := run.attempt():
            return run.found + run.warnings(compiled, all_rules() if rules is None else rules)
        if run.pruned.nothing_left:
            return run.found
    return [*run.found, Diagnostic("note", "not-checked", "not checked: the rest, after so many faults")]


class _Run:
    def __init__(self, body: Any, mapping: Mapping | None) -> None:
        self.pruned, self.mapping = Pruned(body), mapping
        self.found: list[Diagnostic] = []

    def attempt(self) -> Compiled | None:
        """What is left of the request, or None if more of it had to be cut out."""
        faults: list[EsplanError] = []
        trees: dict[int, Query] = {}
        faulty: set[int] = set()

        def observe(model: QueryModel, outcome: Query | EsplanError) -> None:
            if isinstance(outcome, Query):
                trees[id(model)] = outcome
            else:
                faults.append(outcome)
                faulty.add(id(model))

        now = time.time_ns() // 1_000_000
        ctx = Context(self.mapping or _no_mapping(), now, body=self.pruned.body, observer=observe)
        try:
            request = parse_request(self.pruned.body)
            ctx.mapping = ctx.mapping.with_runtime(request.runtime_mappings or {})
            compile_request(request, ctx)
        except EsplanError as error:
            self._report([*faults, *each_fault(error)])
            self.pruned.cut([fault.at for fault in each_fault(error)])
            return None
        self._report(faults)
        return Compiled(request, ctx, trees, faulty, self.mapping is not None, self._is_whole)

    def warnings(self, compiled: Compiled, rules: Sequence[Rule]) -> list[Diagnostic]:
        found = lint(sites_of(compiled), rules)
        return list(dict.fromkeys(warning._replace(at=self.pruned.original(warning.at)) for warning in found))

    def _is_whole(self, at: JsonPath) -> bool:
        return self.pruned.is_whole(self.pruned.original(at))

    def _report(self, faults: list[EsplanError]) -> None:
        for fault in faults:
            diagnostic = diagnose(fault)._replace(at=self.pruned.original(fault.at))
            if diagnostic not in self.found and not self._is_consequence(diagnostic):
                self.found.append(diagnostic)

    def _is_consequence(self, diagnostic: Diagnostic) -> bool:
        """Of having no mapping, or of a part that was cut out."""
        if self.mapping is None and diagnostic.code in _ABOUT_THE_MAPPING:
            return True
        return self.pruned.explains(diagnostic.at, diagnostic.message)


@cache
def _no_mapping() -> Mapping:
    return Mapping.parse()
