"""Writing a fragment with its tags."""

from collections.abc import Iterable

from esplan.planner.highlight import Style

_HTML = str.maketrans({'"': "&quot;", "&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&#x27;", "/": "&#x2F;"})

Mark = tuple[int, int, int]  # start, end, and which of the tags to use


def marked(text: str, start: int, end: int, marks: Iterable[Mark], style: Style) -> str:
    """`text[start:end]` with tags around the marks, which ascend. Those that overlap become one."""
    merged: list[list[int]] = []
    for first, last, tag in marks:
        if merged and first < merged[-1][1]:
            merged[-1][1] = max(last, merged[-1][1])
        else:
            merged.append([max(first, start), last, tag])
    pieces: list[str] = []
    pre_tags, post_tags = style.pre_tags, style.post_tags
    for first, last, tag in merged:
        pieces += text[start:first], pre_tags[tag % len(pre_tags)]
        start = min(last, end)
        pieces += text[first:start], post_tags[tag % len(post_tags)]
    pieces.append(text[start:end])
    if style.encoder == "html":
        pieces[::2] = [piece.translate(_HTML) for piece in pieces[::2]]
    return "".join(pieces)
