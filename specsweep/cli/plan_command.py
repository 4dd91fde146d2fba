"""specsweep plan"""

from specsweep.cli.options import JobFile, Out, Overrides, Workers
from specsweep.cli.printing import say
from specsweep.cli.sweeping import planned_job


def plan(
    job: JobFile, overrides: Overrides = None, out: Out = None, workers: Workers = None
) -> None:
    """Say what `run` would do: axes, runs done and to do, time, disk, warnings. Writes nothing."""
    for line in planned_job(job, overrides, out).described(workers):
        say(line)
