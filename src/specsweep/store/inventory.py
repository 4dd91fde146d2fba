"""What a folder has, lacks and has lost."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from specsweep.errors import InputError
from specsweep.measurements import MEASUREMENTS, Identified, Ids, Request
from specsweep.store import layout, records
from specsweep.store.folder import Folder
from specsweep.store.scanning import read_sound, truncated
from specsweep.version import FORMAT_VERSION, NUMERICS_VERSION

_SIZES = [f"{table}_bytes" for table in layout.TRAJECTORIES]
_COLUMNS = [
    "run_id",
    "subject_id",
    "lineage_id",
    "epochs",
    "format_version",
    "numerics_version",
    *_SIZES,
]


class Tally(NamedTuple):
    done: int
    to_do: int
    failed: int


class Inventory:
    """A snapshot. `finished` holds the runs whose files are all whole, with their numerics."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        # Runs are listed first: a writer adds their other files before, so those are then there.
        paths = [layout.table_file("runs", stem) for stem in self._stems("runs")]
        parts, self.damaged = read_sound(folder, paths, lambda runs: runs.select(_COLUMNS))
        sizes = {table: folder.sizes(table, ".parquet") for table in layout.TRAJECTORIES}
        self.finished: dict[str, int] = {}
        self.subjects: dict[str, str] = {}
        self._lineages: dict[str, dict[int, str]] = {}
        for part in parts:
            for (
                run_id,
                subject_id,
                lineage,
                epochs,
                stored_format,
                numerics,
                *expected,
            ) in part.iter_rows():
                self._check_format(stored_format)
                wrong = [
                    layout.table_file(table, run_id)
                    for table, size in zip(layout.TRAJECTORIES, expected, strict=True)
                    if sizes[table].get(run_id) != size
                ]
                self.damaged += wrong
                if not wrong:
                    self.finished[run_id], self.subjects[run_id] = numerics, subject_id
                    self._lineages.setdefault(lineage, {})[epochs] = run_id
        self.measured = {name: self._whole_files(name) for name in MEASUREMENTS}

    def _stems(self, table: str) -> list[str]:
        """Files that users left here under names of their own are not ours to judge."""
        return list(filter(layout.STEM.fullmatch, self.folder.sizes(table, ".parquet")))

    def _check_format(self, stored: int) -> None:
        if stored > FORMAT_VERSION:
            raise InputError(
                f"{self.folder.name} holds results in format {stored}, and this specsweep reads "
                f"up to format {FORMAT_VERSION}; upgrade specsweep"
            )

    def _whole_files(self, table: str) -> set[str]:
        paths = {layout.table_file(table, s): s for s in self._stems(table)}
        damaged = truncated(self.folder, list(paths))
        self.damaged += damaged
        return set(paths.values()) - {paths[path] for path in damaged}

    @cached_property
    def jobs(self) -> dict[str, records.JobRecord]:
        return records.read_records(self.folder, "jobs", records.JobRecord)

    @cached_property
    def failures(self) -> dict[str, records.Failure]:
        """By stem, without those that have since succeeded."""
        recorded = records.read_records(self.folder, "failures", records.Failure).values()
        return {
            failure.stem: failure
            for failure in recorded
            if failure.stem not in self.measured.get(failure.stage, self.finished)
        }

    @cached_property
    def checkpointed(self) -> set[str]:
        return set(self.folder.sizes("checkpoints", ".npz"))

    def is_current(self, run_id: str) -> bool:
        return self.finished.get(run_id, -1) >= NUMERICS_VERSION

    def is_outdated(self, run_id: str) -> bool:
        return run_id in self.finished and not self.is_current(run_id)

    def missing(self, run: Identified, requests: Iterable[Request]) -> list[Request]:
        if self.is_outdated(run.run_id):
            return list(requests)
        return [each for each in requests if each.stem(run) not in self.measured[each.name]]

    def longest_shorter(self, lineage_id: str, epochs: int) -> str | None:
        """The finished run that one of `epochs` can continue."""
        shorter = (
            (length, run_id)
            for length, run_id in self._lineages.get(lineage_id, {}).items()
            if length < epochs and self.is_current(run_id)
        )
        return max(shorter, default=(0, None))[1]

    def tally(self, jobs: Iterable[records.JobRecord] | None = None) -> Tally:
        """Count the runs of some jobs, or of the folder. Done means measured as asked, too."""
        wanted: dict[str, list[Request]] = {}
        subjects = dict(self.subjects)
        if jobs is None:
            jobs = self.jobs.values()
            wanted = {run_id: [] for run_id in (*self.finished, *self._failed_training())}
        for job in jobs:
            subjects.update(zip(job.run_ids, job.subject_ids, strict=True))
            for run_id in job.run_ids:
                wanted[run_id] = wanted.get(run_id, []) + job.requests
        done = failed = 0
        for run_id, requests in wanted.items():
            run = Ids(run_id, subjects.get(run_id, ""))
            stems = [request.stem(run) for request in self.missing(run, requests)]
            stems += [] if self.is_current(run_id) else [run_id]
            done += not stems
            failed += any(stem in self.failures for stem in stems)
        return Tally(done, len(wanted) - done - failed, failed)

    def _failed_training(self) -> list[str]:
        return [f.run_id for f in self.failures.values() if f.stage == records.TRAINING]


def existing_inventory(folder: Folder) -> Inventory:
    inventory = Inventory(folder)
    if not (inventory.finished or inventory.damaged or inventory.jobs):
        if inventory.measured["forecast"]:
            raise InputError(
                f"{folder.name} holds only a forecast so far; run the job, or print it again "
                "with `specsweep forecast JOB`, which also takes -o FILE"
            )
        raise InputError(
            f"{folder.name} holds no results; name the folder that `specsweep run` wrote "
            "(results/<job name> unless --out was given)"
        )
    return inventory
