"""Character filters: they edit the text before it is split, and remember where everything stood."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from html import unescape
from html.entities import name2codepoint

from esplan.runtime.errors import EsplanError
from esplan.schema.analysis.characters import split_rule
from esplan.schema.analysis.java_regex import JavaRegex
from esplan.schema.analysis.options import Options, char_filter
from esplan.schema.analysis.tokens import CharFilter, Edited, check_growth

Replacement = tuple[int, int, str]


def replaced(text: str, replacements: Iterable[Replacement]) -> Edited:
    """An offset at the end of a replacement leads to the end of what it replaced."""
    pieces: list[str] = []
    new_starts, spans = [0], [(0, 0, 0)]
    read = written = 0
    for start, end, new in replacements:
        pieces += text[read:start], new
        new_starts.append(written + start - read)
        read, written = end, new_starts[-1] + len(new)
        spans.append((start, end, written))
        check_growth(written - read)

    def original(offset: int) -> int:
        nearest = bisect_right(new_starts, offset) - 1
        start, end, new_end = spans[nearest]
        if offset >= new_end:
            return end + offset - new_end
        return max(min(start + offset - new_starts[nearest], end - 1), 0)

    return Edited("".join(pieces) + text[read:], original)


@char_filter("mapping")
def mapping(options: Options) -> CharFilter:
    rules = dict(map(split_rule, options.required_lines("mappings")))
    keys = re.compile("|".join(map(re.escape, sorted(rules, key=len, reverse=True))) or "(?!)")
    return CharFilter(lambda text: replaced(text, ((*m.span(), rules[m[0]]) for m in keys.finditer(text))))


@char_filter("pattern_replace")
def pattern_replace(options: Options) -> CharFilter:
    if not options.text("pattern"):
        raise EsplanError(f"pattern is missing for [{options.name}] char filter of type 'pattern_replace'")
    pattern = JavaRegex(options.text("pattern"), options.text("flags"))
    expand = pattern.replacement(options.text("replacement"))
    return CharFilter(
        lambda text: replaced(text, ((m.start(), m.end(), expand(m)) for m in pattern.matches(text)))
    )


_INLINE_TAGS = frozenset(
    """a abbr acronym b basefont bdo big cite code dfn em font i img input kbd label q s samp select small
    span strike strong sub sup textarea tt u var""".split()  # noqa: SIM905
)
_ENTITIES = {
    **{name: chr(point) for name, point in name2codepoint.items()},
    **{name: unescape(f"&{name};") for name in ("apos", "AMP", "COPY", "GT", "LT", "QUOT", "REG")},
    "nbsp": " ",
}
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)
    | <!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)
    | <[!?][^<>]*+> | </?[^\W\d][\w:.-]*+\Z
    | <\s*+(?P<hidden>script|style)(?:\s[^<>]*+)?>.*?(?:</\s*+(?P=hidden)\s*+>|\Z)
    | <\s*+/?\s*+(?P<tag>[^\W\d][\w:.-]*+)(?:\s(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^<>=]++|=){0,400}+)?/?>
    | &(?:\#(?P<number>[0-9]{1,7})|\#x(?P<hex>[0-9a-f]{1,6})|(?P<entity>[a-z][a-z0-9]{1,8}))
      (?:;|(?=[\s<&]|\Z))
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


@char_filter("html_strip")
def html_strip(options: Options) -> CharFilter:
    kept = {tag.lower() for tag in options.texts("escaped_tags")}
    return CharFilter(lambda text: replaced(text, _markup(text, kept)), normalizes=False)


def _markup(text: str, kept: set[str]) -> Iterator[Replacement]:
    for match in _MARKUP.finditer(text):
        if tag := (match["tag"] or match["hidden"] or "").lower():
            if tag not in kept:
                yield *match.span(), "" if tag in _INLINE_TAGS else "\n"
        elif match["data"]:
            yield match.start(), match.start("data"), ""
            yield match.end("data"), match.end(), ""
        elif match["number"] or match["hex"]:
            point = int(match["number"]) if match["number"] else int(match["hex"], 16)
            if point <= 0x10FFFF:
                yield *match.span(), "\ufffd" if 0xD800 <= point < 0xE000 else chr(point)
        elif not match["entity"] or match["entity"] in _ENTITIES:
            yield *match.span(), _ENTITIES.get(match["entity"], "")
