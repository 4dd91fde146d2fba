"""specsweep search"""

import sys

from specsweep.cli.options import Address, JobFile, Out, Overrides, RetryFailed, Serial, Workers
from specsweep.cli.printing import say


def search(
    job: JobFile,
    overrides: Overrides = None,
    out: Out = None,
    workers: Workers = None,
    address: Address = None,
    serial: Serial = False,
    retry_failed: RetryFailed = False,
) -> None:
    """Find the best design in the job's space, and rank the finalists beside classical baselines.

    The same command goes on after a stop, or with a larger budget.
    """
    from specsweep.analysis.selection import select
    from specsweep.jobs.space import Space
    from specsweep.searching import conducting
    from specsweep.tables.fitting import plain_text
    from specsweep.tables.rows import Options
    from specsweep.tables.views import view

    space = Space.load(job, overrides or ())
    try:
        results = conducting.search(
            space,
            out,
            workers=workers,
            address=address,
            serial=serial,
            retry_failed=retry_failed,
            may_exit=True,
        )
    except KeyboardInterrupt, SystemExit:
        say("Stopped. Finished runs are safe; the same command goes on.", sys.stderr)
        raise
    say(plain_text(view("search", select(results), Options())))
    say(f"The winner's job is {results.location}/best.yaml, and its runs are in that folder.")
