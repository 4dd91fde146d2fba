"""The verbs that `run` a job into a folder, or `measure` the runs that one holds."""

import os
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from specsweep.engines.numba.halves import with_cores
from specsweep.errors import InputError
from specsweep.jobs.job import Job
from specsweep.store import records
from specsweep.store.folder import Folder
from specsweep.store.inventory import Inventory
from specsweep.store.results import Results, load
from specsweep.store.upgrading import upgrade_files
from specsweep.sweep.batching import batches
from specsweep.sweep.ledger import Ledger
from specsweep.sweep.machine import usable_cores
from specsweep.sweep.planning import Plan, plan
from specsweep.sweep.progress import Progress
from specsweep.sweep.sharing import share_measurements
from specsweep.sweep.signals import StopRequest
from specsweep.sweep.tasks import perform
from specsweep.sweep.writer import Writer


def run(
    job: Job | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    workers: int | None = None,
    address: str | None = None,
    serial: bool = False,
    retry_failed: bool = False,
    quiet: bool = False,
) -> Results:
    """Do whatever the folder lacks of the job, and return the folder's results.

    A run that fails raises nothing: see `Results.failures`.

    Args:
        job: A `Job`, or the path of a job file.
        out: The result folder, which is `results/<job name>` by default. It may be on S3.
        workers: How many runs to train at a time. The default is one for each core.
        address: A Ray cluster to join. If your program has already started Ray, that one is used.
        serial: Whether to work in this process without Ray, which is quicker for a small job.
        retry_failed: Whether to try failed runs again.
        quiet: Whether to hide the progress and the warnings.

    Example:
        results = specsweep.run(job, serial=True)
    """
    planned = plan(job, out, retry_failed=retry_failed)
    return carry_out(planned, workers=workers, address=address, serial=serial, quiet=quiet)


def measure(
    results: Results | str | os.PathLike[str], measurements: Mapping[str, Any], **options: Any
) -> Results:
    """Measure every finished run of a folder, with no need for the job or the files that it named.

    Args:
        results: Results, or the path of their folder.
        measurements: Each measurement's name with its options, like a job's `measure` section.
        options: The keywords of `run`.

    Example:
        results = specsweep.measure(results, {"robustness": {"deltas": [0, 1]}}, serial=True)
    """
    results = results if isinstance(results, Results) else load(results)
    return run(stored_job(results, measurements), results.location, **options)


def stored_job(results: Results, measurements: Mapping[str, Any]) -> Job:
    if results.runs.is_empty():
        raise InputError(f"{results.location} has no finished run to measure")
    stored = results.runs.sort("settings").select("run_id", "settings").rows()
    cases = [results.settings(*each).departures for each in stored]
    return Job("measure", cases=cases, measure=measurements)


def check_workers(workers: int | None, address: str | None, *, serial: bool) -> None:
    if workers is not None and workers < 1:
        raise InputError(f"workers: needs 1 or more, got {workers}")
    if serial and (address or workers):
        raise InputError("serial runs in this process, so it takes neither workers nor an address")


def work_through(
    ledger_of: Callable[[Writer], Ledger],
    folder: Folder,
    progress: Progress,
    workers: int | None,
    address: str | None,
    *,
    serial: bool,
    may_exit: bool,
) -> Writer:
    with (
        StopRequest(may_exit=may_exit) as stop,
        closing(Writer(folder, progress.say, lambda: bool(stop.received))) as writer,
    ):
        ledger = ledger_of(writer)
        ledger.more()
        if ledger.open and serial:
            with with_cores(usable_cores()):
                _run_serially(ledger, stop)
        elif ledger.open:
            _run_on_ray(ledger, stop, workers, address or os.getenv("RAY_ADDRESS"))
    return writer


def carry_out(
    planned: Plan,
    *,
    workers: int | None,
    address: str | None,
    serial: bool,
    quiet: bool = False,
    may_exit: bool = False,
) -> Results:
    """`may_exit` lets a stop that drags on end the whole process."""
    check_workers(workers, address, serial=serial)
    folder, tally = planned.inventory.folder, planned.tally
    with closing(Progress(len(planned.work), quiet=quiet)) as progress:
        for line in planned.data:
            progress.say(line)
        for warning in planned.warnings:
            progress.say(f"warning: {warning}")
        inventory = _open_for_writing(planned, progress.say)
        progress.say(
            f"{len(planned.job):,} runs in {folder.name}: {len(planned.work):,} to "
            + (f"do now, {tally.done:,} done before" if planned.trains else "forecast")
        )
        ledger_of = partial(Ledger, planned, progress)
        writer = work_through(
            ledger_of, folder, progress, workers, address, serial=serial, may_exit=may_exit
        )
    if planned.work:
        inventory = Inventory(folder, inventory)
    after = replace(planned, inventory=inventory)
    if writer.patiently(partial(share_measurements, after)):
        inventory = Inventory(folder, inventory)
    inventory.index.update()
    return Results(inventory)


def _open_for_writing(planned: Plan, say: Callable[[str], None]) -> Inventory:
    """Record the job, mend what needs no work, and find out whether results can be written.

    Returns the folder as it then is.
    """
    inventory, folder = planned.inventory, planned.inventory.folder
    try:
        for attachment in {each for run in planned.job.designs for each in run.attachments}:
            records.write_attachment(folder, attachment)
        for path in inventory.damaged:
            if path.startswith(("jobs/", "searches/", "failures/")):
                say(f"warning: removing {path}, which is damaged and holds no results")
                folder.remove(path)
        if planned.work:
            folder.probe()
            folder.sweep_up()
        if planned.trains and planned.record.path not in inventory.jobs:
            records.write_record(folder, planned.record)
            inventory.jobs[planned.record.path] = planned.record
        if inventory.damaged:
            inventory = Inventory(folder, inventory)
        # New files in `runs` must have the columns of the old, or other programs cannot read it.
        adds_runs = any(work.train for work in planned.work)
        if inventory.survey.in_older_layout and (adds_runs or inventory.survey.is_mixed):
            say(f"Upgrading the files that an earlier release wrote in {folder.name}")
            upgrade_files(inventory)
            inventory = Inventory(folder, inventory)
    except OSError as error:
        raise folder.unwritable(error) from None
    return inventory


def _run_on_ray(
    ledger: Ledger, stop: StopRequest, workers: int | None, address: str | None
) -> None:
    from specsweep.sweep.ray.session import connected  # slow to import

    local_workers = min(workers or usable_cores(), max(ledger.most_at_once, len(ledger.open)))
    with connected(address, local_workers, ledger.progress.say, stop) as session:
        from specsweep.sweep.ray.tuning import tune_runs  # while the workers are importing too

        tune_runs(ledger, stop, workers, session)


def _run_serially(ledger: Ledger, stop: StopRequest) -> None:
    ledger.progress.start()
    while ledger.open or ledger.more():
        for batch in batches(list(ledger.open.values()), workers=1):
            for event in perform(map(ledger.task, batch.run_ids)):
                ledger.enter(event)
                if stop.received:
                    return
