"""The `[tool.esplan]` table of the nearest pyproject.toml."""

import tomllib
from pathlib import Path

import typer

from esplan.grammar.base import Flag, Model
from esplan.grammar.faults import parse
from esplan.planner.lint import Rule, select_rules
from esplan.runtime.errors import EsplanError


class ProjectOptions(Model):
    """`select` and `ignore` name rules, or the categories `wrong`, `slow` and `data`."""

    mapping: Path | None = None
    strict: Flag = False
    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    """Patterns of the files to pass over in a folder."""

    def rules(self) -> list[Rule]:
        try:
            return select_rules(self.select, self.ignore)
        except EsplanError as error:
            raise typer.BadParameter(f"{error.reason}; {error.help}", param_hint="[tool.esplan]") from None


def read_project_options(folder: Path) -> ProjectOptions:
    files = (parent / "pyproject.toml" for parent in (folder, *folder.parents))
    if (file := next(filter(Path.is_file, files), None)) is None:
        return ProjectOptions()
    try:
        table = tomllib.loads(file.read_text("utf-8-sig")).get("tool", {}).get("esplan", {})
        options = parse(ProjectOptions, table, name="tool.esplan")
    except ValueError as error:
        help = f"; {error.help}" if isinstance(error, EsplanError) and error.help else ""
        raise typer.BadParameter(f"{error}{help}", param_hint=str(file)) from None
    return options.model_copy(update={"mapping": options.mapping and file.parent / options.mapping})
