"""What the commands that do work share."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from specsweep.cli.printing import say

if TYPE_CHECKING:
    from specsweep.store.results import Results
    from specsweep.sweep.planning import Plan


def planned_job(
    job: Path, overrides: list[str] | None, out: str | None, retry: bool = False
) -> Plan:
    from specsweep.jobs.job import Job
    from specsweep.sweep import planning

    return planning.plan(Job.load(job, overrides or ()), out, retry_failed=retry)


def carry_out(planned: Plan, workers: int | None, address: str | None, serial: bool) -> Results:
    from specsweep.sweep import driver

    folder = shlex.quote(planned.inventory.folder.name)
    try:
        results = driver.carry_out(
            planned, workers=workers, address=address, serial=serial, may_exit=True
        )
    except KeyboardInterrupt, SystemExit:
        say(f"Stopped. Finished runs are safe in {folder}; the same command goes on.", sys.stderr)
        raise
    return results


def exit_if_incomplete(results: Results, planned: Plan) -> None:
    folder = shlex.quote(results.location)
    _, to_do, failed = results.inventory.tally([planned.record])
    if to_do or failed:
        advice = f"`specsweep status {folder}` says why, and --retry-failed tries again"
        say(f"{failed:,} of this job's runs failed and {to_do:,} are missing; {advice}", sys.stderr)
        raise typer.Exit(1)
