"""specsweep report"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from specsweep.cli.options import By, Criterion, Directory, Hold, Tolerance, Where, given, grouping
from specsweep.cli.printing import say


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
    from specsweep.analysis.gathering import results_of
    from specsweep.reporting import page

    results, rule = (
        results_of(directory),
        given(tolerance=tolerance, hold=hold, criterion=criterion),
    )
    page.report(results, output, **grouping(by, where), **rule)
    say(f"Wrote {output}", sys.stderr)
    results.check_whole()
