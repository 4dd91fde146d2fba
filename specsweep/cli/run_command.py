"""specsweep run"""

import shlex
import sys
from typing import TYPE_CHECKING

from specsweep.cli.options import Address, JobFile, Out, Overrides, RetryFailed, Serial, Workers
from specsweep.cli.printing import say
from specsweep.cli.sweeping import carry_out, exit_if_incomplete, planned_job
from specsweep.errors import InputError

if TYPE_CHECKING:
    from specsweep.analysis.selection import Selection
    from specsweep.store.results import Results
    from specsweep.sweep.planning import Plan


_MOST_TABULATED = 2000  # a table of more runs takes seconds and fills many screens


def run(
    job: JobFile,
    overrides: Overrides = None,
    out: Out = None,
    workers: Workers = None,
    address: Address = None,
    serial: Serial = False,
    retry_failed: RetryFailed = False,
) -> None:
    """Train the job's missing runs and print convergence times, and the bias or the scores.

    The same command starts, resumes and extends a sweep.
    """
    planned = planned_job(job, overrides, out, retry_failed)
    results = carry_out(planned, workers, address, serial)
    _print_tables(results, planned)
    exit_if_incomplete(results, planned)


def _about_training(selection: Selection) -> list[str]:
    """The one figure of each design comes last, where it stays in view."""
    if not selection.runs.drop_nulls("dataset")["test_loss"].count():
        sizes = selection.frequencies.targets.group_by("run_id").n_unique()["length"]
        return ["convergence", "bias"] if (sizes > 1).any() else ["convergence"]
    return ["convergence", "scores"] if len(selection.frequencies.targets) else ["scores"]


def _print_tables(results: Results, planned: Plan) -> None:
    """Convergence times and scores, or the measurements of a job that trains nothing."""
    from specsweep.analysis.selection import select
    from specsweep.tables.fitting import plain_text
    from specsweep.tables.rows import Options
    from specsweep.tables.views import view

    run_ids, measured = planned.record.run_ids, [each.table for each in planned.job.measurements]
    if len(run_ids) > _MOST_TABULATED:
        say(f"`specsweep table {shlex.quote(results.location)}` gives the convergence times.")
    elif not results.inventory.finished.keys().isdisjoint(run_ids):
        try:
            selection = select(results, where={"run_id": run_ids})
            names = measured if measured and selection.is_untrained else _about_training(selection)
            *first, last = (view(name, selection, Options()) for name in names)
            for made in first:  # a note that both have is printed once
                own_notes = [note for note in made.notes if note not in last.notes]
                say(plain_text(made._replace(notes=own_notes)) + "\n")
            say(plain_text(last))
        except InputError as error:  # damage elsewhere in the folder is no fault of this job
            say(f"warning: no table, since {error}", sys.stderr)
