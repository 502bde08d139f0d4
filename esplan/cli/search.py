"""`esplan search`."""

from esplan.cli import options
from esplan.cli.options import OutputFormat
from esplan.cli.output import show, show_json
from esplan.cli.running import inquiry_into
from esplan.cli.setups import Setup


def command(
    request: options.RequestPath,
    docs: options.Docs = None,
    mapping: options.MappingPath = None,
    data: options.Data = None,
    index: options.IndexName = None,
    shards: options.Shards = None,
    now: options.Now = None,
    dfs: options.Dfs = False,
    format: options.Format = OutputFormat.text,
) -> None:
    """Run a request on some documents."""
    from esplan.engine.insight.hits import response_sections

    with inquiry_into(request, Setup(docs, mapping, data, index, shards, now, dfs)) as inquiry:
        response = inquiry.response()
        if format == OutputFormat.json:
            show_json(response)
        else:
            show(response_sections(response, inquiry.fleet.compiled.start))
