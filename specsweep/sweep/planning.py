"""What running a job into a folder would do."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from rich.filesize import decimal

from specsweep.data.description import described
from specsweep.errors import InputError
from specsweep.jobs.cautions import warnings_for
from specsweep.jobs.job import Job
from specsweep.measurements.measuring import Measurement
from specsweep.settings import Settings
from specsweep.settings.catalogue import setting_text
from specsweep.store import layout
from specsweep.store.folder import Folder
from specsweep.store.inventory import Inventory, Tally
from specsweep.store.records import JobRecord
from specsweep.sweep.machine import usable_cores
from specsweep.training import cost
from specsweep.values import abridged, as_text

_START_UP_SECONDS = 11.0
_MOST_LISTED = 12


def _briefly(value: object) -> str:
    return abridged(as_text(value))


def _name_of(value: object) -> str:
    return str(getattr(value, "__name__", value))


@dataclass(frozen=True)
class Work:
    """What one run still lacks. One that is `handed_over` has been trained, but not written."""

    settings: Settings
    train: bool
    measurements: tuple[Measurement, ...]
    handed_over: bool = False

    @property
    def memory_bytes(self) -> int:
        parts = self.settings.parts
        return max([cost.memory_bytes(parts), *(m.peak_bytes(parts) for m in self.measurements)])

    @cached_property
    def seconds(self) -> float:
        parts = self.settings.parts
        if self.handed_over:
            training = cost.finishing_seconds(parts.on_a_core())
        else:
            training = cost.training_seconds(parts) if self.train else 0
        return training + sum(measurement.seconds(parts) for measurement in self.measurements)


@dataclass(frozen=True, repr=False)
class Plan:
    job: Job
    inventory: Inventory
    retry_failed: bool = False
    trains: bool = True

    def __post_init__(self) -> None:
        for run in self.job.runs:
            self.inventory.review(run, self.job.measurements)

    @cached_property
    def record(self) -> JobRecord:
        job, run_ids = self.job, [run.run_id for run in self.job.runs]
        subjects = [run.subject_id for run in job.runs]
        # Functions and attachments, which Python callers may give, are recorded by name.
        fixed, axes = json.loads(json.dumps([job.fixed, job.axes], default=_name_of))
        measure = {each.key: each.options for each in job.measurements}
        return JobRecord(job.name, job.description, fixed, axes, measure, run_ids, subjects)

    @cached_property
    def tally(self) -> Tally:
        return self.inventory.tally([self.record])

    def lacking(self, run: Settings) -> list[Measurement]:
        """The job's measurements that this run lacks, and any others of it that are spoilt."""
        measurements = self.inventory.missing(run, self.job.measurements) + self.inventory.spoilt(
            run
        )
        if not (self.trains or self.inventory.is_current(run.run_id)):
            measurements = [
                measurement for measurement in measurements if not measurement.needs_training
            ]
        return list(dict.fromkeys(measurements))

    @cached_property
    def work(self) -> list[Work]:
        failed = set() if self.retry_failed else set(self.inventory.failures)
        work, taken = [], set(self.inventory.measured_about)
        for run in self.job.runs:
            has_failed, measurements = run.run_id in failed, []
            for measurement in self.lacking(run):
                if measurement.stem(run) in failed or (has_failed and measurement.needs_training):
                    continue
                if (about := measurement.about(run)) not in taken:  # the others get a copy
                    taken.add(about)
                    measurements.append(measurement)
            train = self.trains and not (has_failed or self.inventory.is_current(run.run_id))
            if train or measurements:
                work.append(Work(run, train, tuple(measurements)))
        return work

    def seconds(self, workers: int) -> float:
        """Roughly how long `run` will take on that many cores, without a GPU."""
        each = [work.seconds for work in self.work]
        return _START_UP_SECONDS + max(sum(each) / workers, *each) if each else 0.0

    @property
    def disk_bytes(self) -> int:
        """Roughly what the runs still to be trained will add."""
        return sum(cost.disk_bytes(each.settings.parts) for each in self.work if each.train)

    @property
    def memory_bytes(self) -> int:
        """Roughly what the largest run needs beside the libraries."""
        return max(Work(run, True, self.job.measurements).memory_bytes for run in self.job.designs)

    @cached_property
    def data(self) -> list[str]:
        """What was read of each data set or target function, and its peaks."""
        sources = {
            (run.parts.data, (run.dataset or run.target).label): None
            for run in self.job.designs
            if run.parts.data.has_own_peaks
        }
        blocks = dict.fromkeys(tuple(described(*source)) for source in sources)
        return [line for block in blocks for line in block]

    @cached_property
    def warnings(self) -> list[str]:
        found, ours = warnings_for(self.job.runs), set(self.record.run_ids)
        found += dict.fromkeys(
            note
            for run in self.job.designs
            for note in (*run.parts.model.notes, *run.parts.data.notes)
        )
        given = (key for key, value in self.job.fixed.items() if value is not None)
        if idle := [key for key in given if all(run.record[key] is None for run in self.job.runs)]:
            found.append(f"these settings have no effect on any run: {', '.join(idle)}")
        owners = ours.union(self.record.subject_ids)
        outdated = self.inventory.outdated.items()
        reasons = Counter(reason for stem, reason in outdated if layout.run_id_of(stem) in owners)
        for reason, count in reasons.items():
            found.append(
                f"{count:,} runs or measurements are out of date and will be redone: {reason}"
            )
        owners.update(each.digest for run in self.job.designs for each in run.attachments)
        damaged = (path for path in self.inventory.damaged if layout.run_id_of(path) in owners)
        return found + [f"{path} is damaged or missing, and will be redone" for path in damaged]

    def described(self, workers: int | None = None) -> Iterator[str]:
        """The lines that `specsweep plan` prints."""
        yield ": ".join(filter(None, [self.job.name, self.job.description.strip()]))
        for key, value in self.job.fixed.items():
            yield f"  fixed    {key} = {setting_text(key, value, _briefly)}"
        for key, values in self.job.axes.items():
            listed = ", ".join(setting_text(key, each, _briefly) for each in values[:_MOST_LISTED])
            more = ", ..." if len(values) > _MOST_LISTED else ""
            yield f"  axis     {key} ({len(values):,}): {listed}{more}"
        for measurement in self.job.measurements:
            yield f"  measure  {measurement.key} {measurement.options}"
        yield from self.data
        done, to_do, failed = self.tally
        yield f"{len(self.job):,} runs: {done:,} done, {to_do:,} to do, {failed:,} failed"
        yield f"results: {self.inventory.folder.name}"
        cores = max(1, workers or usable_cores())
        duration = timedelta(seconds=round(min(self.seconds(cores), 1e12)))
        yield f"time: about {duration} with {cores} {'workers' if cores > 1 else 'worker'}"
        yield f"disk: about {decimal(self.disk_bytes)} more"
        yield f"memory: about {decimal(self.memory_bytes)} a run, beside the libraries"
        yield from (f"warning: {warning}" for warning in self.warnings)

    def __repr__(self) -> str:
        return "\n".join(self.described())


def plan(
    job: Job | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    retry_failed: bool = False,
) -> Plan:
    """Say what running a job would do, with its time, memory and warnings. It writes nothing.

    Args:
        job: A `Job`, or the path of a job file.
        out: The result folder, which is `results/<job name>` by default.
        retry_failed: Whether to count failed runs as still to do.

    Example:
        print(specsweep.plan(job))
    """
    job = job if isinstance(job, Job) else Job.load(job)
    folder = Folder(Path("results", job.name) if out is None else out)
    if "runtime_resources" in Path(folder.root).parts:
        raise InputError(
            f"{folder.name} lies in this Ray job's temporary folder, which Ray deletes. Give --out "
            "an absolute path on the head node or on a shared disk, or s3://BUCKET/PREFIX."
        )
    return Plan(job, Inventory(folder), retry_failed)
