"""Markdown tables, and their places in a page."""

import statistics
from collections.abc import Sequence
from pathlib import Path


class Table:
    def __init__(self, caption: str, *columns: str) -> None:
        self._lines = [caption, "", _row(columns), "|---" + "|--:" * (len(columns) - 1) + "|"]
        self._ratios: list[float] = []
        print(caption, _row(columns), sep="\n", flush=True)

    def add(self, *cells: str) -> None:
        self._lines.append(_row(cells))
        print(self._lines[-1], flush=True)

    def ratio(self, value: float) -> str:
        """A cell that counts in the table's geometric mean."""
        self._ratios.append(value)
        return times(value)

    def __str__(self) -> str:
        if not self._ratios:
            return "\n".join(self._lines)
        mean, least, most = statistics.geometric_mean(self._ratios), min(self._ratios), max(self._ratios)
        return "\n".join(
            [*self._lines, "", f"Geometric mean {times(mean)}, from {times(least)} to {times(most)}."]
        )


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{3 if seconds < 0.001 else 2 if seconds < 0.1 else 0}f} ms"


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 2 else 1}f}x"


def rewrite(page: Path, section: str, content: str) -> None:
    """Replaces what stands between the section's marks. A page without them gets them at its end."""
    opening, closing = f"<!-- {section} -->\n", f"<!-- /{section} -->\n"
    before, _, rest = (page.read_text("utf-8") if page.exists() else "").partition(opening)
    page.write_text(f"{before}{opening}{content}\n{closing}{rest.partition(closing)[2]}", "utf-8")


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
