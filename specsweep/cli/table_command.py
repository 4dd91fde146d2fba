"""specsweep table"""

import sys
from typing import Annotated

import typer

from specsweep.cli.options import (
    Best,
    By,
    Criterion,
    Directory,
    Hold,
    TableFile,
    Tolerance,
    Where,
    given,
    grouping,
    pairs,
)
from specsweep.cli.printing import save, say
from specsweep.errors import InputError


def table(
    directory: Directory,
    name: Annotated[
        str,
        typer.Argument(
            metavar="[TABLE]",
            help="convergence, times, bias, comparison, scaling, redundancy, scores, search, runs "
            "or a measurement",
        ),
    ] = "convergence",
    where: Where = None,
    by: By = None,
    output: TableFile = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="Show only these columns, by their headings.")
    ] = None,
    tolerance: Tolerance = None,
    hold: Hold = None,
    criterion: Criterion = None,
    best: Best = None,
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="For comparison: what to compare each design with."),
    ] = None,
    delta: Annotated[
        list[float] | None,
        typer.Option(
            metavar="D", help="For robustness: a step size to report.  [default: 1 and 3]"
        ),
    ] = None,
) -> None:
    """Print or save a table."""
    from specsweep.analysis.rule import Rule
    from specsweep.analysis.selection import select
    from specsweep.tables.fitting import plain_text
    from specsweep.tables.rows import Options
    from specsweep.tables.saving import TABLE_FORMATS, checked_suffix, with_columns
    from specsweep.tables.views import view

    if output:
        checked_suffix(output, TABLE_FORMATS)
    for flag, value, owner in (("against", against, "comparison"), ("delta", delta, "robustness")):
        if value and name.lower() != owner:
            raise InputError(f"--{flag} belongs to the {owner} table, not to {name}")
    rule = Rule.read(**given(tolerance=tolerance, hold=hold, criterion=criterion))
    options = Options(rule, best, pairs("--against", against), delta)
    selection = select(directory, **grouping(by, where))
    made = view(name, selection, options)
    if columns:
        made = with_columns(made, columns.split(","), output.suffix if output else "")
    if output:
        save(made, output, selection)
        say("\n".join([f"Wrote {output}.", *made.notes]), sys.stderr)
    else:
        say(plain_text(made))
