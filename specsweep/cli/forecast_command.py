"""specsweep forecast"""

from typing import Annotated

import typer

from specsweep.cli.options import JobFile, Out, Overrides, Serial, TableFile
from specsweep.cli.printing import save, say


def forecast(
    job: JobFile,
    overrides: Overrides = None,
    out: Out = None,
    output: TableFile = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Use Ray.  [default: only past 30 s of work]")
    ] = None,
    serial: Serial = False,
) -> None:
    """Rank the job's designs and frequencies by predicted speed of learning, without training.

    The forecast is kept in the result folder, for the report to set beside the measured times.
    """
    from specsweep.forecasting import forecast_into
    from specsweep.jobs.job import Job
    from specsweep.tables.fitting import plain_text
    from specsweep.tables.rows import Options
    from specsweep.tables.views import view

    selection = forecast_into(Job.load(job, overrides or ()), out, workers, serial=serial)
    made = view("forecast", selection, Options())
    made = made._replace(notes=made.notes[:-1])  # the last counts trained runs
    say(plain_text(made))
    if output:
        save(made, output, selection)
    if made.data["failed"].sum():
        raise typer.Exit(1)
