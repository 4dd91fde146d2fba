"""The commands that plan or do work."""

import shlex
import sys
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from specsweep.cli.shared import Directory, say, spare_data_sets
from specsweep.errors import InputError

if TYPE_CHECKING:
    from specsweep.store.results import Results
    from specsweep.sweep.planning import Plan

JobFile = Annotated[Path, typer.Argument(metavar="JOB", help="A job file (YAML).")]
Overrides = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[KEY=VALUE]...",
        help="epochs=100 fixes a setting, init_std=0.1,1 makes it an axis, "
        "frequencies=[1,9] is one value, seeds=20 sets the seeds.",
    ),
]
Out = Annotated[
    str | None, typer.Option(metavar="DIR", help="Result folder.  [default: results/<job name>]")
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Runs at a time.  [default: one a core]")
]
Address = Annotated[str | None, typer.Option(help="Join this Ray cluster, not a private one.")]
Serial = Annotated[
    bool, typer.Option("--serial", help="Work in this process, with no Ray, for a debugger.")
]
RetryFailed = Annotated[bool, typer.Option("--retry-failed", help="Try the failed runs again.")]
_MOST_LISTED = 12
_MOST_TABULATED = 2000  # a table of more runs takes seconds and fills many screens


def _planned(
    job: Path, overrides: list[str] | None, out: str | None, retry: bool = False
) -> "Plan":
    from specsweep.jobs.job import Job
    from specsweep.sweep import planning

    return planning.plan(Job.load(job, overrides or ()), out, retry_failed=retry)


def plan(
    job: JobFile, overrides: Overrides = None, out: Out = None, workers: Workers = None
) -> None:
    """Say what `run` would do: axes, runs done and to do, time, disk, warnings. Writes nothing."""
    from rich.filesize import decimal

    from specsweep.sweep.machine import usable_cores
    from specsweep.values import as_text

    planned = _planned(job, overrides, out)
    say(": ".join(filter(None, [planned.job.name, planned.job.description.strip()])))
    for key, value in planned.job.fixed.items():
        say(f"  fixed    {key} = {as_text(value)}")
    for key, values in planned.job.axes.items():
        listed = ", ".join(map(as_text, values[:_MOST_LISTED]))
        say(f"  axis     {key} ({len(values):,}): {listed}{', ...' * (len(values) > _MOST_LISTED)}")
    for request in planned.job.requests:
        say(f"  measure  {request.name} {request.options}")
    done, to_do, failed = planned.tally
    say(f"{len(planned.job):,} runs: {done:,} done, {to_do:,} to do, {failed:,} failed")
    say(f"results: {planned.inventory.folder.name}")
    cores = max(1, workers or usable_cores())
    duration = timedelta(seconds=round(min(planned.seconds(cores), 1e12)))
    say(f"time: about {duration} with {cores} worker{'s' * (cores > 1)}")
    say(f"disk: about {decimal(planned.disk_bytes)} more")
    say(f"memory: about {decimal(planned.memory_bytes)} a run, beside the libraries")
    for warning in planned.warnings:
        say(f"warning: {warning}")


def run(
    job: JobFile,
    overrides: Overrides = None,
    out: Out = None,
    workers: Workers = None,
    address: Address = None,
    serial: Serial = False,
    retry_failed: RetryFailed = False,
) -> None:
    """Train the job's missing runs and print convergence times.

    The same command starts, resumes and extends a sweep.
    """
    planned = _planned(job, overrides, out, retry_failed)
    results = _carry_out(planned, workers, address, serial)
    _print_tables(results, planned)
    _exit_if_incomplete(results, planned)


def measure(
    directory: Directory,
    measurements: Annotated[
        list[str],
        typer.Argument(metavar="NAME[={OPTIONS}]...", help="robustness='{directions: 50}'"),
    ],
    workers: Workers = None,
    address: Address = None,
    serial: Serial = False,
    retry_failed: RetryFailed = False,
) -> None:
    """Measure every finished run of a folder, with no need for its job or its input files."""
    from specsweep.jobs.job import read_items
    from specsweep.store.results import load
    from specsweep.sweep import driver, planning

    pairs = (word.partition("=") for word in measurements)
    wanted = {name: read_items(name, options or "{}")[0] for name, _, options in pairs}
    job = driver.stored_job(load(directory), wanted)
    planned = planning.plan(job, directory, retry_failed=retry_failed)
    _exit_if_incomplete(_carry_out(planned, workers, address, serial), planned)


def forecast(
    job: JobFile,
    overrides: Overrides = None,
    out: Out = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help=".csv .parquet .md .tex")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Use Ray.  [default: only past 30 s of work]")
    ] = None,
    serial: Serial = False,
) -> None:
    """Rank the job's designs and frequencies by predicted speed of learning, without training.

    The forecast is kept in the result folder, for the report to set beside the measured times.
    """
    from specsweep.analysis.output import plain_text, save_table
    from specsweep.analysis.selection import Selection
    from specsweep.analysis.views import Options, view
    from specsweep.forecasting import forecast_into
    from specsweep.jobs.job import Job

    planned = forecast_into(Job.load(job, overrides or ()), out, workers, serial=serial)
    made = view(
        "forecast",
        Selection(planned, where={"run_id": planned.runs["run_id"].to_list()}),
        Options(),
    )
    made = made._replace(notes=made.notes[:-1])  # the last counts trained runs
    say(plain_text(made))
    if output:
        spare_data_sets(output, planned)
        save_table(made, output)
    if made.data["failed"].sum():
        raise typer.Exit(1)


def _carry_out(
    planned: "Plan", workers: int | None, address: str | None, serial: bool
) -> "Results":
    from specsweep.sweep.driver import carry_out

    folder = shlex.quote(planned.inventory.folder.name)
    try:
        results = carry_out(planned, workers=workers, address=address, serial=serial, may_exit=True)
    except (KeyboardInterrupt, SystemExit):
        say(f"Stopped. Finished runs are safe in {folder}; the same command goes on.", sys.stderr)
        raise
    return results


def _exit_if_incomplete(results: "Results", planned: "Plan") -> None:
    folder = shlex.quote(results.location)
    _, to_do, failed = results.inventory.tally([planned.record])
    if to_do or failed:
        advice = f"`specsweep status {folder}` says why, and --retry-failed tries again"
        say(f"{failed:,} of this job's runs failed and {to_do:,} are missing; {advice}", sys.stderr)
        raise typer.Exit(1)


def _print_tables(results: "Results", planned: "Plan") -> None:
    """Convergence times, or the measurements of a job that trains nothing."""
    from specsweep.analysis.output import plain_text
    from specsweep.analysis.selection import Selection
    from specsweep.analysis.views import Options, view

    run_ids, measured = planned.record.run_ids, [each.name for each in planned.job.requests]
    if len(run_ids) > _MOST_TABULATED:
        say(f"`specsweep table {shlex.quote(results.location)}` gives the convergence times.")
    elif not results.inventory.finished.keys().isdisjoint(run_ids):
        try:
            selection = Selection(results, where={"run_id": run_ids})
            names = measured if measured and selection.is_untrained else ["convergence"]
            say("\n\n".join(plain_text(view(name, selection, Options())) for name in names))
        except InputError as error:  # damage elsewhere in the folder is no fault of this job
            say(f"warning: no table, since {error}", sys.stderr)
