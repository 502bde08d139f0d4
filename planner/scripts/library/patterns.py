"""Regular expressions."""

from collections.abc import Callable
from typing import Any

from esplan.grammar.painless.faults import Thrown
from esplan.planner.scripts.budget import budget
from esplan.planner.scripts.members import Callback, Native, method, methods
from esplan.planner.scripts.values import JavaArray, JavaObject, join
from esplan.runtime.errors import EsplanError
from esplan.schema.analysis.java_regex import JavaRegex, Match

_FLAGS = {
    "c": "CANON_EQ", "i": "CASE_INSENSITIVE", "l": "LITERAL", "m": "MULTILINE", "s": "DOTALL",
    "U": "UNICODE_CHARACTER_CLASS", "u": "UNICODE_CASE", "x": "COMMENTS",
}  # fmt: skip


class Pattern(JavaObject):
    java_types = ("Pattern",)

    def __init__(self, pattern: str, flags: str) -> None:
        try:
            self.regex = JavaRegex(pattern, "|".join(_FLAGS[flag] for flag in flags))
        except EsplanError as error:
            raise Thrown(f"invalid regular expression: {error.reason}") from None

    def __str__(self) -> str:
        return self.regex.pattern

    def find_all(self, text: str) -> list[Match]:
        budget.work()
        budget.allocate_slots(len(text))
        return self.regex.matches(text)


class Matcher(JavaObject):
    java_types = ("Matcher",)

    def __init__(self, pattern: Pattern, text: str) -> None:
        self.pattern, self.text = pattern, text
        self.ahead: Any = None
        self.match: Match | None = None

    def find(self) -> bool:
        self.ahead = self.ahead or iter(self.pattern.find_all(self.text))
        self.match = next(self.ahead, None)
        return self.match is not None

    def matches(self) -> bool:
        budget.work()
        self.match = self.pattern.regex.whole_match(self.text)
        return self.match is not None

    def found(self) -> Match:
        if self.match is None:
            raise Thrown("No match found", "IllegalStateException")
        return self.match

    def group(self, number: int = 0) -> Any:
        return self.found()[number]

    def named_group(self, name: str) -> Any:
        return self.found()[name]

    def start(self, number: int = 0) -> Any:
        return self.found().start(number)

    def end(self, number: int = 0) -> Any:
        return self.found().end(number)

    def replace(self, replacement: Callable[[Match], Any], count: int | None) -> str:
        parts, end = [], 0
        for match in self.pattern.find_all(self.text)[:count]:
            self.match = match
            parts += [self.text[end : match.start()], replacement(match)]
            end = match.end()
        return join("", [*parts, self.text[end:]])


@method(Pattern, "matcher")
def _matcher(pattern: Pattern, text: str) -> Matcher:
    return Matcher(pattern, text)


@method(Pattern, "split")
def _split(pattern: Pattern, text: str, limit: int = 0) -> JavaArray:
    cuts = [match for match in pattern.find_all(text) if match.end()][: limit - 1 if limit > 0 else None]
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(text)]
    parts = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    while cuts and limit == 0 and parts and not parts[-1]:
        parts.pop()
    return JavaArray("String", parts)


def _define_replacing(name: str, count: int | None) -> None:
    @method(Matcher, name)
    def by_template(matcher: Matcher, template: str) -> str:
        fill = matcher.pattern.regex.replacement(template)

        def replacement(match: Match) -> str:
            budget.allocate(len(template) + template.count("$") * len(match[0]))
            return fill(match)

        return matcher.replace(replacement, count)

    @method(str, name)
    def by_function(text: str, pattern: Pattern, replacement: Callback) -> str:
        matcher = Matcher(pattern, text)
        return matcher.replace(lambda _: replacement(matcher), count)


_define_replacing("replaceAll", None)
_define_replacing("replaceFirst", 1)
method(Pattern, "pattern")(lambda pattern: str(pattern))
methods(
    Matcher,
    find=Matcher.find,
    matches=Matcher.matches,
    group=Matcher.group,
    namedGroup=Matcher.named_group,
    start=Matcher.start,
    end=Matcher.end,
    groupCount=lambda matcher: matcher.pattern.regex.groups,
)

_new_matcher = Native(_matcher)
MATCH_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "=~": lambda text, pattern: _new_matcher(pattern, text).find(),
    "==~": lambda text, pattern: _new_matcher(pattern, text).matches(),
}
