"""From an expression to a deterministic automaton, by Thompson's and the subset construction."""

from collections import defaultdict
from collections.abc import Iterable

from esplan.grammar.automata.automaton import DEAD, Automaton
from esplan.grammar.automata.expressions import (
    CODE_POINTS,
    Chain,
    Choice,
    Complement,
    Expression,
    OneOf,
    Repeat,
)
from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import PYTHON_STEP, spend

DEFAULT_MAX_STATES = 10_000
EFFORT_PER_STATE = 10  # Lucene's rate. A subset costs one unit of effort for each of its members.
MAX_STEPS = 3_000_000  # Bounds time and memory, however many states a request allows.


class _Allowance:
    def __init__(self, max_states: int) -> None:
        self.max_states, self.effort, self.steps = max_states, 0, 0

    def use(self, steps: int, effort: int = 0) -> None:
        spend(steps * PYTHON_STEP // 4)
        self.steps += steps
        self.effort += effort
        if self.effort > self.max_states * EFFORT_PER_STATE or self.steps > MAX_STEPS:
            raise EsplanError(
                f"Determinizing automaton would require more than {self.max_states} effort.",
                "too_complex_to_determinize_exception",
                code="pattern-too-complex",
                help="shorten counted repeats, above all those that follow `.*`",
            )


class _Nondeterministic:
    """An automaton under construction. State 0 is the start, and `final` the one that accepts."""

    def __init__(self, expression: Expression, allowance: _Allowance) -> None:
        self.allowance = allowance
        self.edges: list[list[tuple[int, int, int]]] = []  # a range of code points, and the target
        self.jumps: list[list[int]] = []  # moves that read nothing
        self.final = self._append(expression, self._state())

    def _state(self, *reached_from: int) -> int:
        self.allowance.use(10)
        self.edges.append([])
        self.jumps.append([])
        state = len(self.edges) - 1
        for source in reached_from:
            self.jumps[source].append(state)
        return state

    def _append(self, expression: Expression, start: int) -> int:
        """Add the ways to read `expression` from `start`, and return the state where they end."""
        match expression:
            case OneOf(ranges):
                end = self._state()
                self.allowance.use(len(ranges))
                self.edges[start] += [(low, high, end) for low, high in ranges]
                return end
            case Chain(parts):
                for part in parts:
                    start = self._append(part, start)
                return start
            case Choice(options):
                return self._state(*[self._append(option, start) for option in options])
            case Repeat():
                return self._append_repeat(expression, start)
            case Complement(inner):
                return self._append_complement(_Nondeterministic(inner, self.allowance).subsets(), start)

    def _append_repeat(self, repeat: Repeat, start: int) -> int:
        ends = []
        for count in range(repeat.least if repeat.most is None else repeat.most):
            self.allowance.use(1, effort=1)
            if count >= repeat.least:
                ends.append(start)
            start = self._append(repeat.inner, start)
        if repeat.most is None:
            start = self._state(start)
            self.jumps[self._append(repeat.inner, start)].append(start)
        return self._state(*ends, start)

    def _append_complement(self, automaton: Automaton, start: int) -> int:
        rows = [*automaton.moves, [DEAD] * len(automaton.class_starts)]  # The last row is DEAD's own.
        states = [self._state() for _ in rows]
        spans = list(zip(automaton.class_starts, [*automaton.class_starts[1:], CODE_POINTS], strict=True))
        for state, row in zip(states, rows, strict=True):
            self.edges[state] = [(*span, states[target]) for span, target in zip(spans, row, strict=True)]
        self.jumps[start].append(states[0])
        rejecting = (state for state, accepts in enumerate([*automaton.accepting, False]) if not accepts)
        return self._state(*(states[state] for state in rejecting))

    def _closure(self, states: Iterable[int]) -> frozenset[int]:
        """The states that jumps lead to, less those that neither read nor accept."""
        reached = list(states)
        seen = set(reached)
        for state in reached:
            for target in self.jumps[state]:
                if target not in seen:
                    seen.add(target)
                    reached.append(target)
        self.allowance.use(len(reached))
        return frozenset(state for state in reached if self.edges[state] or state == self.final)

    def subsets(self) -> Automaton:
        bounds = sorted(
            {0, CODE_POINTS, *(end for edges in self.edges for edge in edges for end in edge[:2])}
        )
        class_of = {bound: index for index, bound in enumerate(bounds)}
        subsets = [self._closure([0])]
        numbers = {subsets[0]: 0}
        moves = []
        for subset in subsets:
            self.allowance.use(len(bounds), effort=len(subset))
            row = [DEAD] * (len(bounds) - 1)
            for targets, classes in self._classes_by_targets(subset, class_of).items():
                reached = self._closure(targets)
                number = numbers.setdefault(reached, len(subsets))
                if number == len(subsets):
                    subsets.append(reached)
                for index in classes:
                    row[index] = number
            moves.append(row)
        return _without_dead_ends(Automaton(bounds[:-1], moves, [self.final in subset for subset in subsets]))

    def _classes_by_targets(
        self, subset: frozenset[int], class_of: dict[int, int]
    ) -> dict[frozenset[int], list[int]]:
        targets, steps = defaultdict(list), 0
        for state in subset:
            for low, high, target in self.edges[state]:
                steps += class_of[high] - class_of[low]
                for index in range(class_of[low], class_of[high]):
                    targets[index].append(target)
        self.allowance.use(steps)
        classes = defaultdict(list)
        for index, reached in targets.items():
            classes[frozenset(reached)].append(index)
        return classes


def _without_dead_ends(automaton: Automaton) -> Automaton:
    """Cut the moves that lead to no match, so that a walk gives up as early as it can."""
    sources = defaultdict(list)
    for state, row in enumerate(automaton.moves):
        for target in set(row):
            sources[target].append(state)
    pending = [state for state, accepts in enumerate(automaton.accepting) if accepts]
    live = set(pending)
    while pending:
        found = set(sources[pending.pop()]) - live
        live |= found
        pending += found
    if len(live) == len(automaton.moves):
        return automaton
    moves = [[target if target in live else DEAD for target in row] for row in automaton.moves]
    return Automaton(automaton.class_starts, moves, automaton.accepting)


def determinize(expression: Expression, max_states: int = DEFAULT_MAX_STATES) -> Automaton:
    try:
        return _Nondeterministic(expression, _Allowance(max_states)).subsets()
    except RecursionError:
        raise EsplanError("the pattern is nested too deeply", code="pattern-too-complex") from None
