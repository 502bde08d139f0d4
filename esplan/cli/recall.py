"""`esplan recall`."""

from pathlib import Path
from typing import Annotated

import typer

from esplan.cli import options
from esplan.cli.options import OutputFormat
from esplan.cli.output import show, show_json
from esplan.cli.request_files import RequestFile
from esplan.cli.running import diagnosed, inquiry_of
from esplan.cli.setups import Setup
from esplan.grammar.queries.vectors import MAX_CANDIDATES

_Samples = Annotated[Path, typer.Argument(metavar="REQUESTS", help="A file of requests with knn searches.")]
_Candidates = Annotated[
    list[int] | None,
    typer.Option(
        "--candidates", "-c", metavar="N", min=1, max=MAX_CANDIDATES, help="A num_candidates to try."
    ),
]


def command(
    requests: _Samples,
    docs: options.Docs = None,
    mapping: options.MappingPath = None,
    data: options.Data = None,
    index: options.IndexName = None,
    shards: options.Shards = None,
    candidates: _Candidates = None,
    format: options.Format = OutputFormat.text,
) -> None:
    """Measure knn searches against exact ones, over a sweep of num_candidates."""
    from esplan.engine.relevance.recall import SWEEP, measure_recall, recall_sections, samples_of

    file, setup, samples = RequestFile.read(requests), Setup(docs, mapping, data, index, shards), []
    first = file.requests[0] if file.requests else file.only_request()
    with setup.engine(file.mappings, first.index) as engine:
        for request in file.requests:
            with diagnosed(request, setup.targets(engine, request.index)[0].index.mapping, ()):
                samples += samples_of(inquiry_of(request, setup, engine))
        report = measure_recall(samples, candidates or SWEEP)
    if format == OutputFormat.text:
        return show(recall_sections(report))
    measurements = {"as_written": report.as_written._asdict(), "exact": report.exact._asdict()}
    return show_json(report._asdict() | measurements | {"sweep": [each._asdict() for each in report.sweep]})
