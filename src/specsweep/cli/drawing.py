"""The commands that draw a result folder."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from specsweep.cli.reading import By, Directory, Where, _choice, _grouping
from specsweep.cli.running import say


def plot(
    directory: Directory,
    kind: Annotated[str, typer.Argument(metavar="KIND", help="dynamics.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help=".png .svg .pdf .html")
    ],
    where: Where = None,
    by: By = None,
) -> None:
    """Save a chart."""
    from specsweep.analysis.output import checked_suffix
    from specsweep.plot import KINDS, save
    from specsweep.plot.files import CHART_FORMATS

    draw = KINDS[_choice(kind, "chart", KINDS)]
    checked_suffix(output, CHART_FORMATS)
    save(draw(directory, **_grouping(by, where)), output)
    say(f"Wrote {output}", sys.stderr)
