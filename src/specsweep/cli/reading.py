"""The commands that read a result folder."""

import json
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
    pairs,
    say,
    spare_data_sets,
)
from specsweep.errors import InputError

_MOST_FAILURES = 20


def status(
    directory: Directory,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Check every file, count the runs done, to do and failed, and say why those failed."""
    from specsweep.store.results import load
    from specsweep.values import as_text

    found = load(directory).status()
    if as_json:
        print(json.dumps(found, indent=2))
        return
    counts = "{done:,} done, {to_do:,} to do, {failed:,} failed"
    say(f"{directory}: {counts.format(**found)}")
    for job in found["jobs"]:
        say(f"  job {job['name']} ({job['file']}): {counts.format(**job)}")
        fixed = (f"{key}={as_text(value)}" for key, value in job["fixed"].items())
        say(f"    {', '.join([*fixed, *(f'{axis} varied' for axis in job['axes'])]) or 'defaults'}")
    for failure in found["failures"][:_MOST_FAILURES]:
        say("failed: {run_id} in {stage}: {reason}".format(**failure))
    if (more := len(found["failures"]) - _MOST_FAILURES) > 0:
        say(f"... and {more:,} more failures; --json lists all")
    for path in found["damaged"]:
        say(f"damaged: {path}; running its job again mends it")
    if found["outdated"]:
        say(f"{found['outdated']:,} runs or measurements predate a fix, and `run` redoes them:")
    for reason in found["fixes_missed"]:
        say(f"  {reason}")
    for name in found["unknown_tables"]:
        say(f"{name}: a measurement that this release lacks; it is left alone")
    if found["older_files"]:
        say(f"{found['older_files']:,} files are from an earlier release; see `specsweep upgrade`")


def upgrade(directory: Directory) -> None:
    """Give the files of earlier releases a checksum and the newer columns. No number changes.

    `run` does this by itself before it adds runs to a folder.
    """
    from specsweep.store.results import load
    from specsweep.store.upgrading import upgrade_files

    inventory = load(directory).inventory
    try:
        say(f"Upgraded {upgrade_files(inventory):,} files in {directory}.")
    except OSError as error:
        raise inventory.folder.unwritable(error) from None
    for path in inventory.damaged:
        say(f"damaged: {path}; running its job again mends it")


def show(
    directory: Directory,
    prefix: Annotated[str, typer.Argument(metavar="RUN_ID_PREFIX", help="The start of a run id.")],
) -> None:
    """Print one run: its settings, provenance, circuit and any error."""
    from specsweep.cli.showing import describe
    from specsweep.store.results import load

    say(describe(load(directory), prefix))


def table(
    directory: Directory,
    name: Annotated[
        str,
        typer.Argument(
            metavar="[TABLE]",
            help="convergence, bias, comparison, redundancy, robustness, coefficients, forecast, "
            "trainability, expressibility, entangling_capability, correlation or runs.",
        ),
    ] = "convergence",
    where: Where = None,
    by: By = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help=".csv .parquet .md .tex")
    ] = None,
    tolerance: Tolerance = None,
    hold: Hold = None,
    criterion: Criterion = None,
    best: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Take each design at its best value of this axis."),
    ] = None,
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
    from specsweep.analysis.output import TABLE_FORMATS, checked_suffix, plain_text, save_table
    from specsweep.analysis.rule import Rule
    from specsweep.analysis.selection import Selection
    from specsweep.analysis.views import VIEWS, Options, view

    name = choice(name, "table", VIEWS)
    if output:
        checked_suffix(output, TABLE_FORMATS)
    for flag, value, owner in (("against", against, "comparison"), ("delta", delta, "robustness")):
        if value and name != owner:
            raise InputError(f"--{flag} belongs to the {owner} table, not to {name}")
    rule = Rule.read(**given(tolerance=tolerance, hold=hold, criterion=criterion))
    options = Options(rule, best, pairs("--against", against), delta)
    selection = Selection(directory, **grouping(by, where))
    made = view(name, selection, options)
    if output:
        spare_data_sets(output, selection.results)
        save_table(made, output)
        say("\n".join([f"Wrote {output}.", *made.notes]), sys.stderr)
    else:
        say(plain_text(made))
