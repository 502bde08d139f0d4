"""esplan against itself, with ten times the documents."""

import shutil
from collections.abc import Iterator

from benchmarks.table.page import Table, milliseconds, times
from benchmarks.table.run import DATA_SETS, Run
from benchmarks.table.timing import Timing
from benchmarks.table.workloads import SEARCHES

FACTOR = 10


def measure(run: Run) -> Iterator[Table]:
    copies = run.options.copies
    small, large, grown = run.fresh_load(copies), run.fresh_load(copies * FACTOR), run.copied(copies * FACTOR)
    sizes = [f"{corpora['text'].size:,} texts" for corpora in (run.corpora, grown)]
    table = Table("Loading by `_bulk`.", "Measure", *sizes, "Larger / smaller")
    figures = {f"{name}, documents a second": (small.rates[name], large.rates[name]) for name in DATA_SETS}
    figures["MB of memory at the peak"] = small.peak_megabytes, large.peak_megabytes
    for label, (before, after) in figures.items():
        table.add(label, f"{before:,.0f}", f"{after:,.0f}", times(after / before))
    yield table

    table = Table("Mean time of a search over HTTP.", "Search", *sizes, "Larger / smaller", "Answers")
    with run.serving(run.corpora) as one, run.serving(grown) as other:
        for name, workload in SEARCHES.items():
            few, many = run.time(workload, run.data, (one.http, run.corpora), (other.http, grown))
            verdict = run.verdict([(_totals(many, 1), _totals(few, FACTOR))]) if name == "count" else ""
            table.add(
                name, milliseconds(few.mean), milliseconds(many.mean), times(many.mean / few.mean), verdict
            )
    shutil.rmtree(run.folder(grown))
    yield table


def _totals(timing: Timing, factor: int) -> Timing:
    """Scores change with the size of an index, but a count must grow by the factor."""
    return timing._replace(answers=[total["value"] * factor for total, *_ in timing.answers])
