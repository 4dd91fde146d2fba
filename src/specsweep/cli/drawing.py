"""The commands that draw a result folder."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from specsweep.cli.shared import (
    By,
    Criterion,
    Directory,
    Hold,
    Tolerance,
    Where,
    choice,
    given,
    grouping,
    say,
)
from specsweep.errors import InputError


def plot(
    directory: Directory,
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND",
            help="dynamics, convergence, loss, fit, spectrum, power, robustness, forecast, "
            "trainability, expressibility, entangling_capability, entanglement or correlation.",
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
    from specsweep.analysis.output import checked_suffix
    from specsweep.plot import KINDS, options_of, save
    from specsweep.plot.files import CHART_FORMATS

    kind = choice(kind, "chart", KINDS)
    checked_suffix(output, CHART_FORMATS)
    options = given(tolerance=tolerance, hold=hold, criterion=criterion, measure=measure)
    for key in options:
        if key not in options_of(kind):
            owners = " and ".join(other for other in KINDS if key in options_of(other))
            raise InputError(f"--{key} has no effect on the {kind} chart; it is for {owners}")
    save(KINDS[kind](directory, **grouping(by, where), **options), output)
    say(f"Wrote {output}", sys.stderr)


def report(
    directory: Directory,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help=".html")] = Path(
        "report.html"
    ),
    where: Where = None,
    by: By = None,
    tolerance: Tolerance = None,
    hold: Hold = None,
    criterion: Criterion = None,
) -> None:
    """Write one offline HTML file with what was run, the failures, tables and charts."""
    from specsweep.reporting import page
    from specsweep.store.results import load

    results, rule = load(directory), given(tolerance=tolerance, hold=hold, criterion=criterion)
    page.report(results, output, **grouping(by, where), **rule)
    say(f"Wrote {output}", sys.stderr)
    results.check_whole()
