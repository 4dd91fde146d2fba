"""Whatever a table or chart is asked about, as results: a folder, one run or a list of runs."""

import os
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from specsweep.errors import InputError
from specsweep.measurements import MEASUREMENTS, read_measurement
from specsweep.store import contents, layout, records
from specsweep.store.folder import Folder
from specsweep.store.inventory import Inventory, existing_inventory
from specsweep.store.results import Results
from specsweep.store.run import RUN_TABLES, Run, read_files
from specsweep.sweep.tasks import Produced, Task, perform

type Source = Results | Run | Sequence[Run] | str | os.PathLike[str]


def _files_of(run: Run) -> Iterator[tuple[str, bytes]]:
    """A stored run brings its measurements along."""
    if run.origin is None:
        frames = (run.spectra, run.losses, run.fits)
        tables = dict(zip(RUN_TABLES[1:], (frame.to_arrow() for frame in frames), strict=True))
        yield from contents.files_of(run.row, tables).items()
        return
    yield from read_files(run.origin.folder, run.run_id).items()
    owners = run.run_id, run.row["subject_id"]
    for table, stems in run.origin.measured.items():
        for path in (layout.table_file(table, s) for s in stems if layout.run_id_of(s) in owners):
            yield path, run.origin.folder.read(path)


def _has_own_start(run: Run) -> bool:
    return run.run_id != run.settings.run_id


def _refuse_to_pool_other_starts(runs: Collection[Run]) -> None:
    starts = {
        (run.settings.design_id, run.initial_parameters.tobytes() if _has_own_start(run) else b"")
        for run in runs
    }
    if max(Counter(design_id for design_id, _ in starts).values()) > 1:
        raise InputError(
            "some of these runs differ in their initial_parameters, which is no setting that a "
            "table could tell them apart by; take them one at a time"
        )


class Gathered(Results):
    """Runs in a temporary folder. If `measuring`, one that they lack is taken when asked for."""

    def __init__(self, runs: Sequence[Run], *, measuring: bool) -> None:
        self._given, self._measuring = {run.run_id: run for run in runs}, measuring
        _refuse_to_pool_other_starts(self._given.values())
        self.has_own_starts = any(map(_has_own_start, runs))
        folder = Folder(tempfile.mkdtemp(prefix="specsweep-"))
        weakref.finalize(self, shutil.rmtree, folder.root, ignore_errors=True)
        for attachment in {each for run in runs for each in run.settings.attachments}:
            records.write_attachment(folder, attachment)
        for run in self._given.values():
            for path, content in _files_of(run):
                folder.write(path, content)
        super().__init__(Inventory(folder))
        self.location = "the list of runs"

    def option_sets(
        self, table: str, run_ids: Collection[str] | None = None
    ) -> dict[str, list[str]]:
        if self._measuring and table in MEASUREMENTS and not self.has(table):
            self._take(table)
        return super().option_sets(table, run_ids)

    def _take(self, name: str) -> None:
        measurement, tasks = read_measurement(name, {}), {}
        for run in self._given.values():
            if _has_own_start(run):
                raise InputError(f"{name} cannot be taken of a run with initial_parameters")
            measurement.check(run.settings.parts)
            files = read_files(self._folder, run.run_id)
            tasks[measurement.stem(run.settings)] = Task(run.settings, (measurement,), stored=files)
        for event in perform(tasks.values()):
            if isinstance(event, records.Failure):
                raise InputError(f"{name} failed on run {event.run_id}: {event.reason}")
            if isinstance(event, Produced):
                for path, content in event.files.items():
                    self._folder.write(path, content)
        self.inventory = Inventory(self._folder, self.inventory)


def results_of(source: Source, *, measuring: bool = True) -> Results:
    if isinstance(source, Results):
        return source
    if isinstance(source, str | os.PathLike):
        return Results(existing_inventory(Folder(source), whole_rows=True))
    runs: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if not runs:
        raise InputError("the list of runs is empty")
    for run in runs:
        if isinstance(run, Results):
            raise InputError("needs one folder's results; to compare two, copy one into the other")
        if not isinstance(run, Run):
            wanted = "results, their folder, a Run or a list of runs"
            raise InputError(f"needs {wanted}, got {type(run).__name__}")
    return Gathered(runs, measuring=measuring)
