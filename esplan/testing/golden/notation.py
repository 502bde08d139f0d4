"""A golden file is text, or JSON in which text stands between triple quotes, as in Kibana's Console."""

import json
import re
import textwrap
from typing import Any

_WIDTH = 110
_BLOCK = re.compile(r'^( *)(.*)"""\n((?:\1  .*\n|\n)*)\1"""', re.MULTILINE)
_TEXT_KEY = "\0text"


class Text(str):
    """Lines that are written as they are, such as those of a plan."""

    @classmethod
    def of(cls, text: str) -> "Text":
        """Without the trailing blanks that an editor would take out of the file."""
        return cls("\n".join(line.rstrip() for line in text.rstrip().splitlines()))


def write(value: Any) -> str:
    return f"{value if isinstance(value, Text) else _written(value, '', '')}\n"


def read(content: str) -> Any:
    def quoted(block: re.Match[str]) -> str:
        text = re.sub(f"(?m)^{block[1]}  ", "", block[3])
        return block[1] + block[2] + json.dumps({_TEXT_KEY: text})

    content = content.removeprefix("\ufeff")
    try:
        return json.loads(
            _BLOCK.sub(quoted, content),
            object_hook=lambda found: Text.of(found[_TEXT_KEY]) if _TEXT_KEY in found else found,
        )
    except json.JSONDecodeError:
        return Text.of(content)


def inline(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _written(value: Any, indent: str, label: str) -> str:
    """What fits on a line takes one line, so that a hit or a bucket is a line of a diff."""
    if isinstance(value, Text):
        return f'{indent}{label}"""\n{textwrap.indent(value, indent + "  ")}\n{indent}"""'
    line = indent + label + inline(value)
    if not isinstance(value, dict | list) or (len(line) < _WIDTH and not _needs_lines(value)):
        return line
    if isinstance(value, dict):
        brackets = "{}"
        items = [_written(item, indent + "  ", f"{inline(key)}: ") for key, item in value.items()]
    else:
        brackets, items = "[]", [_written(item, indent + "  ", "") for item in value]
    return f"{indent}{label}{brackets[0]}\n" + ",\n".join(items) + f"\n{indent}{brackets[1]}"


def _needs_lines(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_needs_lines, value.values()))
    if isinstance(value, list):
        return any(map(_needs_lines, value)) or (len(value) > 1 and isinstance(value[0], dict))
    return isinstance(value, Text)
