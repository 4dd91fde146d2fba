"""The verb `forecast`, which takes a job's forecasts with the driver and ranks them."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import polars as pl

from specsweep.analysis.gathering import Source
from specsweep.analysis.measured import Measured
from specsweep.analysis.ranking import forecast_table
from specsweep.analysis.selection import Selection, select
from specsweep.jobs.job import Job
from specsweep.settings import Settings
from specsweep.store.layout import planned_row
from specsweep.store.results import load
from specsweep.store.scanning import RUN_SCHEMA
from specsweep.sweep.driver import carry_out
from specsweep.sweep.planning import plan

_WORTH_STARTING_RAY = 30  # seconds of work


def forecast_into(
    job: Job,
    out: str | os.PathLike[str] | None,
    workers: int | None = None,
    *,
    serial: bool = False,
    quiet: bool = False,
) -> Selection:
    """Store the forecast of each of the job's runs, train none, and return those runs."""
    planned = plan(job.override(measure={"forecast": {}}), out, retry_failed=True)
    planned = replace(planned, trains=False)
    if not workers and sum(work.seconds for work in planned.work) < _WORTH_STARTING_RAY:
        serial = True
    results = carry_out(planned, workers=workers, address=None, serial=serial, quiet=quiet)
    runs = pl.DataFrame([planned_row(run) for run in job.runs], RUN_SCHEMA)
    return Selection(results, runs, results.failures.join(runs, "run_id", "semi"))


def forecast(
    source: Job | Settings | Source,
    out: str | os.PathLike[str] | None = None,
    *,
    workers: int | None = None,
    serial: bool = False,
) -> pl.DataFrame:
    """Rank designs and their target frequencies by how fast they should learn, without training.

    Args:
        source: A job or its file, one `Settings`, runs, or results that hold a forecast.
        out: The folder that the job will run into, to keep the forecast for the report.

    Example:
        print(specsweep.forecast(job))
    """
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(source, Settings):
            source = Job(fixed=source.departures)
        if isinstance(source, str | os.PathLike) and (
            "://" in str(source) or Path(source).is_dir()
        ):
            source = load(source)
        if isinstance(source, Job | str | os.PathLike):
            job = source if isinstance(source, Job) else Job.load(source)
            selection = forecast_into(job, out or scratch, workers, serial=serial, quiet=True)
        else:
            selection = select(source)
        return forecast_table(Measured(selection, "forecast"))
