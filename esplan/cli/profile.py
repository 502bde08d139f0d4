"""`esplan profile`."""

import typer

from esplan.cli import options
from esplan.cli.output import show
from esplan.cli.running import inquiry_into
from esplan.cli.setups import Setup
from esplan.runtime.kernel import MODE
from esplan.runtime.pages import Section

_UNCOMPILED = Section(
    "Note", ["Small jobs run uncompiled. For a warm server's times, set ESPLAN_JIT=always."]
)


def command(
    request: options.OptionalRequestPath = None,
    docs: options.Docs = None,
    mapping: options.MappingPath = None,
    data: options.Data = None,
    index: options.IndexName = None,
    shards: options.Shards = None,
    now: options.Now = None,
    dfs: options.Dfs = False,
    response: options.Response = None,
    html: options.Html = None,
) -> None:
    """Show where a request spends its time, by phase, shard and operator."""
    from esplan.cli.saved_responses import saved_sections
    from esplan.engine.insight.timings import profile_sections

    setup = Setup(docs, mapping, data, index, shards, now, dfs)
    if response:
        return show(saved_sections(response, request, setup != Setup()), html, f"Profile of {response.name}")
    if request is None:
        raise typer.BadParameter("give a REQUEST, or --response FILE")
    with inquiry_into(request, setup) as inquiry:
        sections = [*profile_sections(inquiry.profile()), *([] if MODE == "always" else [_UNCOMPILED])]
        return show(sections, html, f"Profile of {request.name}")
