"""specsweep plan"""

from datetime import timedelta

from specsweep.cli.options import JobFile, Out, Overrides, Workers
from specsweep.cli.printing import say
from specsweep.cli.sweeping import planned_job

_MOST_LISTED = 12


def plan(
    job: JobFile, overrides: Overrides = None, out: Out = None, workers: Workers = None
) -> None:
    """Say what `run` would do: axes, runs done and to do, time, disk, warnings. Writes nothing."""
    from rich.filesize import decimal

    from specsweep.settings.catalogue import setting_text
    from specsweep.sweep.machine import usable_cores
    from specsweep.values import as_text

    planned = planned_job(job, overrides, out)
    say(": ".join(filter(None, [planned.job.name, planned.job.description.strip()])))
    for key, value in planned.job.fixed.items():
        say(f"  fixed    {key} = {setting_text(key, value, as_text)}")
    for key, values in planned.job.axes.items():
        listed = ", ".join(setting_text(key, each, as_text) for each in values[:_MOST_LISTED])
        more = ", ..." if len(values) > _MOST_LISTED else ""
        say(f"  axis     {key} ({len(values):,}): {listed}{more}")
    for measurement in planned.job.measurements:
        say(f"  measure  {measurement.key} {measurement.options}")
    for line in planned.data:
        say(line)
    done, to_do, failed = planned.tally
    say(f"{len(planned.job):,} runs: {done:,} done, {to_do:,} to do, {failed:,} failed")
    say(f"results: {planned.inventory.folder.name}")
    cores = max(1, workers or usable_cores())
    duration = timedelta(seconds=round(min(planned.seconds(cores), 1e12)))
    say(f"time: about {duration} with {cores} {'workers' if cores > 1 else 'worker'}")
    say(f"disk: about {decimal(planned.disk_bytes)} more")
    say(f"memory: about {decimal(planned.memory_bytes)} a run, beside the libraries")
    for warning in planned.warnings:
        say(f"warning: {warning}")
