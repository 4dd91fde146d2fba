"""What a folder has, lacks and has lost."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import polars as pl

from specsweep import fixes
from specsweep.attachments import Name, names_attachment
from specsweep.errors import InputError
from specsweep.measurements import FOLDERS, MEASUREMENTS, kind_of
from specsweep.measurements.forecast import Forecast
from specsweep.measurements.measuring import Identified, Ids, Measurement
from specsweep.measurements.own_measurement import OwnMeasurement
from specsweep.settings import Settings
from specsweep.settings.attaching import RECIPES
from specsweep.store import layout, parquet, records
from specsweep.store.folder import Folder
from specsweep.store.index import RunIndex
from specsweep.store.scanning import read_sound
from specsweep.store.survey import Survey, has_current_layout, newer_release, other_tables

_SIZES = [f"{table}_bytes" for table in layout.TRAJECTORIES]
_COLUMNS = ["run_id", "subject_id", "lineage_id", "epochs", "settings", *RECIPES, *_SIZES]


class Tally(NamedTuple):
    done: int
    to_do: int
    failed: int


class Inventory:
    """A folder as it was found, with every file checked. `review` adds what only a job can know.

    `finished` gives the subject id of each run whose files are all whole, `damaged` lists paths,
    and `outdated` gives the reason for each stem that a later fix touches. If asked to, it keeps
    the `whole_rows` of `runs`, which spares tables a second pass over the files.
    """

    def __init__(
        self, folder: Folder, earlier: Inventory | None = None, *, whole_rows: bool = False
    ) -> None:
        self.folder = folder
        self.whole_rows: list[pl.DataFrame] | None = None
        self._damaged: set[str] = set()
        self.jobs = self._records("jobs", records.JobRecord)
        self.searches = self._records("searches", records.SearchRecord)
        self._others = dict(other_tables(folder, [*FOLDERS, *MEASUREMENTS]))
        own = {each.table for each in self._ever_asked if isinstance(each, OwnMeasurement)}
        own |= {name for name, is_own in self._others.items() if is_own}
        measurements = [*MEASUREMENTS, *sorted(own)]
        # Runs are listed first: a writer adds their other files before, so those are then there.
        tables = ["runs", *layout.TRAJECTORIES, *measurements]
        self.survey: Survey = Survey(folder, tables, earlier.survey if earlier else None)
        self._damaged.update(self.survey.damaged)
        self.measured = {name: self.survey.seals[name] for name in measurements}
        self.finished: dict[str, str] = {}
        self.outdated: dict[str, str] = {}
        self.lacking_inputs: set[str] = set()
        self._lineages: defaultdict[str, dict[int, str]] = defaultdict(dict)
        self.failure_records = self._records("failures", records.Failure)
        self._inputs, damaged = records.checked_attachments(folder)
        self._damaged.update(damaged)
        self._refuse_unknown_columns()
        self.index = RunIndex(folder, self.survey.seals["runs"])
        for row in self._rows(whole=whole_rows):
            self._enter(row)

    def _records[Kind: records.Record](self, directory: str, kind: type[Kind]) -> dict[str, Kind]:
        whole, damaged = records.read_records(self.folder, directory, kind)
        self._damaged.update(damaged)
        return whole

    def _refuse_unknown_columns(self) -> None:
        """Such runs have settings that this release would overlook."""
        seals = self.survey.seals["runs"].items()
        others = {s.columns: stem for stem, s in seals if not has_current_layout("runs", s)}
        for stem in others.values():
            names = parquet.decode(self.folder.read(layout.table_file("runs", stem))).column_names
            if unknown := [name for name in names if name not in layout.RUN_COLUMNS]:
                lacking = f"with columns that this release lacks ({', '.join(unknown)})"
                raise newer_release(self.folder, lacking)

    def _rows(self, *, whole: bool) -> Iterable[dict[str, Any]]:
        columns = list(layout.RUN_COLUMNS) if whole else _COLUMNS
        parts = list(self.index.rows(columns))
        rest, damaged = read_sound(
            self.folder, self.index.lacking, lambda runs: runs.select(columns)
        )
        parts += rest
        self._damaged.update(damaged)
        if whole:
            self.whole_rows = parts
        return (row for part in parts for row in part.select(_COLUMNS).iter_rows(named=True))

    def _enter(self, row: dict[str, Any]) -> None:
        run_id = row["run_id"]
        needed = {Name.read(row[key]).digest for key in RECIPES if names_attachment(row[key])}
        for digest in needed - self._inputs:
            self._damaged.add(layout.attachment_file(digest))
            self.lacking_inputs.add(run_id)
        if lost := [table for table in layout.TRAJECTORIES if not self._is_whole(table, row)]:
            self._damaged.update(layout.table_file(table, run_id) for table in lost)
            return
        self.finished[run_id] = row["subject_id"]
        self._lineages[row["lineage_id"]][row["epochs"]] = run_id
        run = Ids(run_id, row["subject_id"])
        if self._older_files(run) and run_id not in self.lacking_inputs:
            settings = cache(partial(records.stored_settings, self.folder, run_id, row["settings"]))
            self._note_missed_fixes(run, json.loads(row["settings"]), settings)

    def _is_whole(self, table: str, row: dict[str, Any]) -> bool:
        seal = self.survey.seals[table].get(row["run_id"])
        if seal and seal.format_version == 1:  # it has no hash, but its size is known
            return bool(self.survey.sizes[table][row["run_id"]] == row[f"{table}_bytes"])
        return seal is not None

    @cached_property
    def _older_by_owner(self) -> dict[str, list[tuple[str, str, int]]]:
        older, current = defaultdict(list), fixes.numerics_version()
        for table in ("runs", *self.measured):
            for stem, seal in self.survey.seals[table].items():
                if seal.numerics_version < current:
                    older[layout.run_id_of(stem)].append((table, stem, seal.numerics_version))
        return older

    def _older_files(self, run: Identified) -> list[tuple[str, str, int]]:
        """The table, stem and numerics version of a run's files from before the latest fix."""
        older = self._older_by_owner
        return [*older.get(run.run_id, ()), *older.get(run.subject_id, ())] if older else []

    def review(self, run: Settings, measurements: Iterable[Measurement]) -> None:
        """Judge what the folder cannot by itself: a run that it lacks, and users' functions."""
        if run.run_id not in self.finished:
            self._note_missed_fixes(run, run.record, lambda: run)
        for own in (each for each in measurements if isinstance(each, OwnMeasurement)):
            stem, about = own.stem(run), own.about(run)
            if (seal := self.measured.get(own.table, {}).get(stem)) and seal.about != about:
                self.outdated[stem] = f"{own.function.label} differs from the function that made it"
            if stem in self.failures and self.failures[stem].about != about:
                del self.failures[stem]

    def _note_missed_fixes(
        self, run: Identified, record: Mapping[str, Any], settings: Callable[[], Settings]
    ) -> None:
        """Add to `outdated` those of a run's files that a fix has touched since they were made."""
        for table, stem, version in self._older_files(run):
            stages: tuple[str, ...] = (fixes.TRAINING,) if table == "runs" else (table,)
            if table != "runs" and kind_of(table).scope == "trained run":
                stages += (fixes.TRAINING,)
            if fix := fixes.missed_fix(stages, version, record, settings):
                self.outdated[stem] = fix.reason

    @cached_property
    def damaged(self) -> list[str]:
        return sorted(self._damaged)

    @cached_property
    def unknown_tables(self) -> list[str]:
        """Measurements that another release took or was asked for. They are left alone."""
        asked = {key for job in self.jobs.values() for key in job.measure if ":" not in key}
        return sorted(asked.union(self._others) - set(self.measured))

    @cached_property
    def failures(self) -> dict[str, records.Failure]:
        """By stem, without those that have since succeeded."""
        return {
            failure.stem: failure
            for failure in self.failure_records.values()
            if not self._has_current(failure.stage, failure.stem)
        }

    @cached_property
    def checkpointed(self) -> set[str]:
        return set(self.folder.sizes("checkpoints", ".npz"))

    def _has_current(self, stage: str, stem: str) -> bool:
        return stem in self.measured.get(stage, self.finished) and stem not in self.outdated

    def is_current(self, run_id: str) -> bool:
        return self._has_current(fixes.TRAINING, run_id)

    def missing(self, run: Identified, measurements: Iterable[Measurement]) -> list[Measurement]:
        return [each for each in measurements if not self._has_current(each.table, each.stem(run))]

    def spoilt(self, run: Identified) -> list[Measurement]:
        """A run's built-in measurements that are there, but damaged or out of date."""
        found = []
        for each in self._ever_asked if self._damaged or self.outdated else ():
            stem = each.stem(run)
            is_spoilt = (
                stem in self.outdated or layout.table_file(each.table, stem) in self._damaged
            )
            if is_spoilt and not isinstance(each, OwnMeasurement):
                found.append(each)
        return found

    @cached_property
    def _ever_asked(self) -> list[Measurement]:
        asked = [each for job in self.jobs.values() for each in job.measurements()]
        return [*asked, Forecast()]  # the command `forecast` records no job

    @cached_property
    def measured_about(self) -> dict[str, str]:
        """A current measurement's path, by the id of all that its numbers depend on."""
        return {
            seal.about: layout.table_file(name, stem)
            for name, seals in self.measured.items()
            for stem, seal in seals.items()
            if seal.about and stem not in self.outdated
        }

    def note_finished(self, run: Settings) -> None:
        """For a run that has been written since the folder was read."""
        self.finished[run.run_id] = run.subject_id
        self.outdated.pop(run.run_id, None)
        self._lineages[run.lineage_id][run.epochs] = run.run_id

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
        wanted: dict[str, list[Measurement]] = {}
        subjects = dict(self.finished)
        if jobs is None:
            jobs = self.jobs.values()
            wanted = {run_id: [] for run_id in (*self.finished, *self._failed_training())}
        for job in jobs:
            subjects.update(zip(job.run_ids, job.subject_ids, strict=True))
            asked = job.measurements()
            for run_id in job.run_ids:
                wanted[run_id] = wanted.get(run_id, []) + asked
        done = failed = 0
        for run_id, asked in wanted.items():
            run = Ids(run_id, subjects.get(run_id, ""))
            stems = [each.stem(run) for each in self.missing(run, asked)]
            if not self.is_current(run_id):
                stems.append(run_id)
            if not stems:
                done += 1
            elif any(stem in self.failures for stem in stems):
                failed += 1
        return Tally(done, len(wanted) - done - failed, failed)

    def _failed_training(self) -> list[str]:
        return [f.run_id for f in self.failures.values() if f.stage == fixes.TRAINING]


def existing_inventory(folder: Folder, *, whole_rows: bool = False) -> Inventory:
    inventory = Inventory(folder, whole_rows=whole_rows)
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
