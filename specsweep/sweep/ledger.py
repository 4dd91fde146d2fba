"""The driver's books: hands out tasks, and writes down what comes of them."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from specsweep.measurements.own_measurement import OWN_MARK
from specsweep.settings import Settings
from specsweep.store import layout, records
from specsweep.store.run import RUN_TABLES, Run, read_files
from specsweep.sweep.planning import Plan, Work
from specsweep.sweep.progress import Progress
from specsweep.sweep.tasks import Ended, Event, Heartbeat, Produced, Saved, Task
from specsweep.sweep.writer import Writer

_MOST_BLAME = 3


class Ledger:
    """`open` holds the work that has not ended, by run id, less what has come back."""

    def __init__(self, plan: Plan, progress: Progress, writer: Writer) -> None:
        self.open = {work.settings.run_id: work for work in plan.work}
        self.most_at_once = len(self.open)
        self.plan, self.progress, self.writer = plan, progress, writer
        self._inventory, self._folder = plan.inventory, plan.inventory.folder
        self._checkpointed = set(plan.inventory.checkpointed)
        self._failed_before = set(plan.inventory.failure_records)
        self._spoilt = {*plan.inventory.outdated, *map(layout.stem_of, plan.inventory.damaged)}
        self._handed_out: set[str] = set()
        self._failed: set[str] = set()
        self._blame: defaultdict[str, float] = defaultdict(float)

    def more(self) -> list[Work]:
        """Open any work that the results so far call for, and return it."""
        return []

    def task(self, run_id: str) -> Task:
        if run_id in self._handed_out:  # its last worker's files may still be unwritten
            self.writer.flush()
        self._handed_out.add(run_id)
        return self.writer.patiently(partial(self._read_task, run_id))

    def _read_task(self, run_id: str) -> Task:
        work = self.open[run_id]
        settings, measurements = work.settings, work.measurements
        if not work.train:
            tables: tuple[str, ...] = ()
            if any(each.needs_public_run for each in measurements):
                tables = RUN_TABLES
            elif any(each.needs_training for each in measurements):
                tables = ("runs",)
            return Task(settings, measurements, stored=read_files(self._folder, run_id, tables))
        starts = []
        if run_id in self._checkpointed:
            starts.append(records.read_checkpoint(self._folder, settings))
        if shorter := self._inventory.longest_shorter(settings.lineage_id, settings.epochs):
            starts.append(Run.read(self._folder, shorter).checkpoint())
        start = max(filter(None, starts), key=lambda start: start.state.epoch, default=None)
        return Task(settings, measurements, start)

    def enter(self, event: Event) -> None:
        run_id, folder = event.run_id, self._folder
        match event:
            case Heartbeat():
                self.progress.running(run_id, event.epoch / event.epochs)
            case Saved():
                path = records.checkpoint_path(run_id)
                self.writer.submit(run_id, partial(folder.write, path, event.content))
                self._checkpointed.add(run_id)
                self._blame[run_id] = 0
                if event.handed_over:
                    self.open[run_id] = replace(self.open[run_id], handed_over=True)
            case Produced():
                work = self.open[run_id]
                self.writer.submit(run_id, partial(self._store, event, work.settings))
                left = tuple(each for each in work.measurements if each != event.measurement)
                self.open[run_id] = Work(work.settings, False, left)
            case records.Failure():
                self.writer.submit(run_id, partial(records.write_record, folder, event))
                self._failed.add(run_id)
                if event.about.startswith(OWN_MARK):  # rows from before an edit would look current
                    path = layout.table_file(event.stage, event.stem)
                    self.writer.submit(run_id, partial(folder.remove, path))
            case Ended():
                del self.open[run_id]
                self.progress.ended(run_id, failed=run_id in self._failed)

    def _store(self, produced: Produced, settings: Settings) -> None:
        """Safe to repeat, since the writer does after a fault."""
        run_id, measurement, files = produced
        stem = measurement.stem(settings) if measurement else run_id
        # Another driver may have got there first, and finished files never change.
        if stem in self._spoilt or not self._folder.exists(list(files)[-1]):
            for path, content in files.items():
                self._folder.write(path, content)
        if records.failure_path(stem) in self._failed_before:
            self._folder.remove(records.failure_path(stem))
        if measurement is None and run_id in self._checkpointed:
            self._folder.remove(records.checkpoint_path(run_id))

    def lose(self, run_id: str, reason: str, blame: float) -> None:
        """Its worker died. A run that keeps losing workers without getting further has failed."""
        self._blame[run_id] += blame
        if self._blame[run_id] >= _MOST_BLAME:
            work, self._blame[run_id] = self.open[run_id], 0
            for measurement in (None,) if work.train else work.measurements:
                message = f"its worker died again and again: {reason}"
                self.enter(records.Failure.of(work.settings, measurement, message))
            # Other runs may rely on this one for a measurement that needs no training.
            untrained = tuple(
                measurement for measurement in work.measurements if not measurement.needs_training
            )
            if work.train and untrained:
                self.open[run_id] = Work(work.settings, False, untrained)
            else:
                self.enter(Ended(run_id))
