"""`esplan check`"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    data: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="A data folder that is not in use.")
    ],
) -> None:
    """Verify every file of a data folder, and name those that are damaged."""
    from esplan.engine.check import check_data

    sound = True
    for report in check_data(data):
        print(f"{report.name}: {'damaged' if report.faults else 'ok'}")
        for fault in report.faults:
            print(f"  {fault.reason}")
            sound = False
    raise typer.Exit(0 if sound else 1)
