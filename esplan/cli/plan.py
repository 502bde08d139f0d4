"""`esplan plan`."""

from pathlib import Path

import typer

from esplan.cli import options
from esplan.cli.options import OutputFormat
from esplan.cli.output import show, show_json
from esplan.cli.request_files import RequestFile
from esplan.cli.running import diagnosed, inquiry_into, project_rules, with_parameters
from esplan.cli.setups import DEFAULT_INDEX, Setup, supporting_files
from esplan.planner.context import Context
from esplan.planner.outline.display import plan_sections
from esplan.planner.outline.drafting import draft_plan
from esplan.planner.outline.plan import Plan


def command(
    request: options.RequestPath,
    mapping: options.MappingPath = None,
    docs: options.Docs = None,
    data: options.Data = None,
    index: options.IndexName = None,
    shards: options.Shards = None,
    now: options.Now = None,
    dfs: options.Dfs = False,
    format: options.Format = OutputFormat.text,
) -> None:
    """Show how a request would run. With documents, the plan has estimates."""
    setup = Setup(docs, mapping, data, index, shards, now, dfs)
    if docs or data:
        with inquiry_into(request, setup) as inquiry:
            _show(inquiry.plan(), format)
    else:
        _from_mapping(request, setup, format)


def _from_mapping(path: Path, setup: Setup, format: OutputFormat) -> None:
    file = RequestFile.read(path)
    request = file.only_request()
    name = setup.index or request.index
    with supporting_files():
        if (mappings := setup.mappings(file.mappings)) is None:
            raise typer.BadParameter("give --mapping FILE, --docs FILE, or --data DIR and --index NAME")
        mapping = mappings.mapping(name)
    with diagnosed(request, mapping, project_rules()):
        body = with_parameters(request)[0] if request.parameters else request.body
        dfs = setup.dfs or request.parameters.get("search_type") == "dfs_query_then_fetch"
        ctx = Context(mapping, setup.clock().millis(), name or DEFAULT_INDEX)
        _show(draft_plan(body, ctx, shard_count=setup.shards, dfs=dfs), format)


def _show(plan: Plan, format: OutputFormat) -> None:
    if format == OutputFormat.json:
        show_json(plan.to_json())
    else:
        show(plan_sections(plan))
