"""What may still be said of a request when parts of its mapping could not be read."""

from esplan.grammar.diagnostics import Diagnostic
from esplan.planner.lint.sites import Site
from esplan.schema.partial_mapping import PartialMapping

_ABOUT_TOKENS = ("term-on-text", "no-terms", "unmet-minimum")


def allow_for_gaps(found: list[Diagnostic], sites: list[Site], partial: PartialMapping) -> list[Diagnostic]:
    """A field that could not be read gets a note wherever it is named, and never an error."""
    notes = {
        site.compiled.pruned.original(at): name
        for site in sites
        for name, at in site.named_fields()
        if name in partial.unread
    }
    kept = []
    for diagnostic in found:
        if name := _field_among(partial.unread, diagnostic):
            if not any(diagnostic.at[: len(at)] == at for at in notes):
                notes[diagnostic.at] = name
        elif diagnostic.code == "unknown-analyzer":
            kept.append(diagnostic._replace(severity="warning", help="make sure that the index defines it"))
        elif not (diagnostic.code in _ABOUT_TOKENS and _field_among(partial.unanalysed, diagnostic)):
            kept.append(diagnostic)
    reason = "not checked: esplan cannot read the mapping of `{}`"
    return kept + [Diagnostic("note", "not-checked", reason.format(name), at) for at, name in notes.items()]


def _field_among(names: set[str], diagnostic: Diagnostic) -> str | None:
    if diagnostic.code == "unknown-key":
        return None
    return next((name for name in names if name in diagnostic.at or f"[{name}]" in diagnostic.message), None)
