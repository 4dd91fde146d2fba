"""specsweep plot"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from specsweep.cli.options import By, Criterion, Directory, Hold, Tolerance, Where, given, grouping
from specsweep.cli.printing import say
from specsweep.errors import InputError, chosen_from


def plot(
    directory: Directory,
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND",
            help="dynamics, convergence, loss, fit and more; an unknown name lists them all.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help=".png .svg .pdf .html")
    ],
    where: Where = None,
    by: By = None,
    tolerance: Tolerance = None,
    hold: Hold = None,
    criterion: Criterion = None,
    measure: Annotated[
        str | None,
        typer.Option(metavar="retained|aligned", help="For robustness.  [default: retained]"),
    ] = None,
) -> None:
    """Save a chart."""
    from specsweep.plot import KINDS, options_of, save
    from specsweep.plot.chart_files import CHART_FORMATS
    from specsweep.tables.saving import checked_suffix

    kind = chosen_from(KINDS, kind, "chart")
    checked_suffix(output, CHART_FORMATS)
    options = given(tolerance=tolerance, hold=hold, criterion=criterion, measure=measure)
    for key in options:
        if key not in options_of(kind):
            owners = " and ".join(other for other in KINDS if key in options_of(other))
            raise InputError(f"--{key} has no effect on the {kind} chart; it is for {owners}")
    save(KINDS[kind](directory, **grouping(by, where), **options), output)
    say(f"Wrote {output}", sys.stderr)
