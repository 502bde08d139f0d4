"""Search templates: mustache with Elasticsearch's `toJson`, `join` and `url`.

chevron finds the tags. Names are looked up here, so that a template sees its parameters and no Python object.
"""

import re
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple
from urllib.parse import quote_plus

import orjson
from chevron.tokenizer import ChevronError, tokenize

from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.schema.numbers import as_text

MAX_TEMPLATE = 65_535
MAX_OUTPUT = 1 << 20  # Elasticsearch's `script.mustache.max_output_size_bytes`
MAX_TAGS = 1_000_000
MAX_NESTING = 64

_JOIN = re.compile(r"join(?: delimiter='(.*)')?", re.IGNORECASE)


class Tag(NamedTuple):
    kind: str
    key: str
    inside: list["Tag"]


def parse(template: str) -> list[Tag]:
    if len(template) > MAX_TEMPLATE:
        raise EsplanError(f"exceeded max allowed inline script size in bytes [{MAX_TEMPLATE}]")
    try:
        tokens = list(tokenize(template))
    except ChevronError as error:
        raise _fault(" ".join(str(error).split()), template) from None
    except (IndexError, ValueError):
        raise _fault("A tag is empty", template) from None
    open_sections: list[list[Tag]] = [[]]
    for kind, key in tokens:
        if kind == "partial":
            raise _fault(f"Cannot expand '{key}' because partial templates are not supported", template)
        if kind == "end":
            open_sections.pop()
        else:
            open_sections[-1].append(tag := Tag(kind, key, []))
            open_sections += [tag.inside] * kind.endswith("section")
        if len(open_sections) > MAX_NESTING:
            raise _fault(f"Sections are nested more than [{MAX_NESTING}] deep", template)
    return open_sections[0]


def _fault(reason: str, template: str) -> EsplanError:
    cause = EsplanError(reason, "mustache_exception")
    return EsplanError(
        reason, "script_exception", caused_by=cause, script_stack=[], script=template, lang="mustache"
    )


class Renderer:
    """Serves one request, and counts what it writes."""

    def __init__(self, template: str) -> None:
        self.template = template
        self.room, self.tags_left = MAX_OUTPUT, MAX_TAGS

    def render(self, params: dict[str, Any]) -> str:
        return self._all(parse(self.template), [params])

    def _all(self, tags: list[Tag], scopes: list[Any]) -> str:
        self.tags_left -= 1 + len(tags)
        spend(PYTHON_STEP * (1 + len(tags)))
        if self.tags_left < 0:
            raise _fault(f"The template expands to more than [{MAX_TAGS}] tags", self.template)
        return "".join([text for tag in tags for text in self._texts(tag, scopes)])

    def _texts(self, tag: Tag, scopes: list[Any]) -> Iterator[str]:
        if tag.kind == "literal":
            yield self._counted(tag.key)
        elif tag.kind in ("variable", "no escape"):
            text = _text(_look_up(tag.key, scopes))
            yield self._counted(_escaped(text) if tag.kind == "variable" else text)
        elif tag.kind == "inverted section" and not _items(_look_up(tag.key, scopes)):
            yield self._all(tag.inside, scopes)
        elif tag.kind == "section":
            yield from self._section(tag, scopes)

    def _section(self, tag: Tag, scopes: list[Any]) -> Iterator[str]:
        if tag.key.lower() == "url":
            yield self._counted(quote_plus(self._all(tag.inside, scopes), safe="*").replace("~", "%7E"))
        elif tag.key.lower() == "tojson":
            value = self._argument(tag, scopes)
            yield self._counted(
                orjson.dumps(value).decode() if isinstance(value, list | dict) else _text(value)
            )
        elif join := _JOIN.fullmatch(tag.key):
            value, delimiter = self._argument(tag, scopes), "," if join[1] is None else join[1]
            for place, item in enumerate(value if isinstance(value, list) else [value]):
                yield self._counted(delimiter * bool(place) + _escaped(_text(item)))
        else:
            for item in _items(_look_up(tag.key, scopes)):
                yield self._all(tag.inside, [*scopes, item])

    def _argument(self, tag: Tag, scopes: list[Any]) -> Any:
        if len(tag.inside) != 1 or tag.inside[0].kind != "literal":
            raise _fault(
                f"Mustache function [{tag.key}] must contain one and only one identifier", self.template
            )
        return _look_up(tag.inside[0].key.strip(), scopes)

    def _counted(self, text: str) -> str:
        self.room -= len(text)
        if self.room < 0:
            raise _fault(f"Mustache script result size limit of [{MAX_OUTPUT}] exceeded", self.template)
        return text


def _text(value: Any) -> str:
    return "" if value is None else as_text(dict(enumerate(value)) if isinstance(value, list) else value)


def _escaped(text: str) -> str:
    return orjson.dumps(text).decode()[1:-1]


def _items(value: Any) -> list[Any]:
    """What a section is repeated for. Zero and an empty object count as something."""
    if isinstance(value, list):
        return value
    return [] if value is None or value is False or value == "" else [value]


def _look_up(name: str, scopes: list[Any]) -> Any:
    if name == ".":
        return scopes[-1]
    steps = name.split(".")
    for scope in reversed(scopes):
        if isinstance(scope, dict) and (name in scope or steps[0] in scope):
            return scope[name] if name in scope else reduce(_step, steps, scope)
    return None


def _step(value: Any, step: str) -> Any:
    if not isinstance(value, list):
        return value.get(step) if isinstance(value, dict) else None
    if step == "size":
        return len(value)
    return value[int(step)] if re.fullmatch("[0-9]{1,9}", step) and int(step) < len(value) else None
