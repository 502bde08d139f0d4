"""`esplan explain`."""

from typing import Annotated

import typer

from esplan.cli import options
from esplan.cli.output import show
from esplan.cli.running import inquiry_into
from esplan.cli.setups import Setup


def command(
    request: options.OptionalRequestPath = None,
    docs: options.Docs = None,
    mapping: options.MappingPath = None,
    data: options.Data = None,
    index: options.IndexName = None,
    shards: options.Shards = None,
    now: options.Now = None,
    dfs: options.Dfs = False,
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Explain this document, hit or not.")
    ] = None,
    versus: Annotated[str | None, typer.Option(metavar="ID", help="Compare it with this one.")] = None,
    plan: Annotated[bool, typer.Option("--plan", help="Show the plan first.")] = False,
    response: options.Response = None,
    html: options.Html = None,
) -> None:
    """Show what makes each hit's score, why a document is not a hit, or why one outranks another."""
    from esplan.cli.saved_responses import saved_sections
    from esplan.engine.insight.explanations import compare, explain_document, explain_hits
    from esplan.planner.outline.display import plan_sections

    setup = Setup(docs, mapping, data, index, shards, now, dfs)
    if response:
        return show(
            saved_sections(response, request, setup != Setup(), id, versus, plan),
            html,
            f"Explaining {response.name}",
        )
    if request is None:
        raise typer.BadParameter("give a REQUEST, or --response FILE")
    if versus is not None and id in (None, versus):
        raise typer.BadParameter("name another document with --id", param_hint="--versus")
    with inquiry_into(request, setup) as inquiry:
        sections = list(plan_sections(inquiry.plan())) if plan else []
        if id is None:
            sections += explain_hits(inquiry.response(explain=True), inquiry.fleet.compiled.start)
        else:
            sections += [explain_document(inquiry, id)] if versus is None else compare(inquiry, id, versus)
        return show(sections, html, f"Explaining {request.name}")
