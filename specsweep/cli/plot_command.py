"""specsweep plot"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from specsweep.cli.options import (
    Best,
    By,
    Criterion,
    Directory,
    Hold,
    Tolerance,
    Where,
    given,
    grouping,
)
from specsweep.cli.printing import say
from specsweep.errors import InputError, chosen_from


def plot(
    directory: Directory,
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND",
            help="bias, scores, time, dynamics, fit and more; an unknown name lists them all.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help=".png .svg .pdf .html")
    ],
    where: Where = None,
    by: By = None,
    style: Annotated[
        str,
        typer.Option(metavar="screen|paper|paper-wide", help="For a journal's column, or for two."),
    ] = "screen",
    together: Annotated[
        bool, typer.Option("--together", help="For convergence and loss: all designs in one panel.")
    ] = False,
    epoch_axis: Annotated[
        str | None,
        typer.Option(metavar="auto|log|linear", help="For dynamics and loss.  [default: auto]"),
    ] = None,
    frequency: Annotated[
        str | None, typer.Option(metavar="K", help="For time.  [default: the highest]")
    ] = None,
    best: Best = None,
    tolerance: Tolerance = None,
    hold: Hold = None,
    criterion: Criterion = None,
    measure: Annotated[
        str | None,
        typer.Option(metavar="retained|aligned", help="For robustness.  [default: retained]"),
    ] = None,
) -> None:
    """Save a chart. For bias, scores and time, one --by gives lines and two give a map."""
    from specsweep.plot import KINDS, caption, options_of, save
    from specsweep.plot.chart_files import CHART_FORMATS, caption_path
    from specsweep.plot.styles import STYLES
    from specsweep.tables.saving import checked_suffix
    from specsweep.values import as_series

    kind, style = chosen_from(KINDS, kind, "chart"), chosen_from(STYLES, style, "style")
    checked_suffix(output, CHART_FORMATS)
    options = given(tolerance=tolerance, hold=hold, criterion=criterion, measure=measure, best=best)
    options |= given(together=together or None, epoch_axis=epoch_axis, frequency=frequency)
    for key in options:
        if key not in options_of(kind):
            owners = as_series([other for other in KINDS if key in options_of(other)])
            flag = key.replace("_", "-")
            raise InputError(f"--{flag} has no effect on the {kind} chart; it is for {owners}")
    chart = KINDS[kind](directory, **grouping(by, where), **options)
    save(chart, output, style)
    if style == "screen":
        say(f"Wrote {output}", sys.stderr)
    else:
        say(f"Wrote {output}, and this caption to {caption_path(output)}:", sys.stderr)
        say(caption(chart))
