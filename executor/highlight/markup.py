"""Writing a fragment with its tags."""

from collections.abc import Iterable

from esplan.planner.highlight import Style

_HTML = str.maketrans({'"': "&quot;", "&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&#x27;", "/": "&#x2F;"})

Mark = tuple[int, int, int]  # start, end, and which of the tags to use


def marked(text: str, start: int, end: int, marks: Iterable[Mark], style: Style) -> str:
    """`text[start:end]` with tags around the marks, which ascend. Those that overlap become one."""
    pieces: list[str] = []
    pre_tags, post_tags, reached = style.pre_tags, style.post_tags, -1
    for first, last, tag in marks:
        stop = last if last < end else end
        if first >= reached:
            inside = text[first if first > start else start : stop]
            pieces += (
                text[start:first],
                pre_tags[tag % len(pre_tags)],
                inside,
                post_tags[tag % len(post_tags)],
            )
            start, reached = stop, last
        elif last > reached:
            pieces[-2] += text[start:stop]
            start, reached = stop, last
    pieces.append(text[start:end])
    if style.encoder == "html":
        pieces[::2] = [piece.translate(_HTML) for piece in pieces[::2]]
    return "".join(pieces)
