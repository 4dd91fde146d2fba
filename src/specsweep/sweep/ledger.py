"""The driver's books: hands out tasks, and writes down what comes of them."""

from collections import Counter

from specsweep.store import layout, records
from specsweep.store.run import Run
from specsweep.sweep.planning import Plan, Work
from specsweep.sweep.progress import Progress
from specsweep.sweep.tasks import Ended, Event, Heartbeat, Produced, Saved, Task

_MOST_LOSSES = 3


class Ledger:
    """`open` holds the work that has not ended, by run id, less what has been written."""

    def __init__(self, plan: Plan, progress: Progress) -> None:
        self.open = {work.settings.run_id: work for work in plan.work}
        self.progress = progress
        self._inventory, self._folder = plan.inventory, plan.inventory.folder
        self._checkpointed = set(plan.inventory.checkpointed)
        self._failed: set[str] = set()
        self._losses: Counter[str] = Counter()

    def task(self, run_id: str) -> Task:
        settings, train, requests = self.open[run_id]
        if not train:
            parameters = Run.read(self._folder, run_id).final_parameters
            return Task(settings, requests, parameters=parameters)
        start = None
        if run_id in self._checkpointed:
            start = records.read_checkpoint(self._folder, run_id)
        shorter = self._inventory.longest_shorter(layout.lineage_id(settings), settings.epochs)
        if start is None and shorter is not None:
            start = Run.read(self._folder, shorter).checkpoint()
        return Task(settings, requests, start)

    def enter(self, event: Event) -> None:
        match event:
            case Heartbeat():
                self.progress.running(event.run_id, event.epoch / event.epochs)
            case Saved():
                self._folder.write(records.checkpoint_path(event.run_id), event.content)
                self._checkpointed.add(event.run_id)
                self._losses[event.run_id] = 0
            case Produced():
                self._store(event)
            case records.Failure():
                records.write_record(self._folder, event)
                self._failed.add(event.run_id)
            case Ended():
                del self.open[event.run_id]
                self.progress.ended(event.run_id, failed=event.run_id in self._failed)

    def _store(self, produced: Produced) -> None:
        run_id, request, files = produced
        if request is None and self._inventory.is_outdated(run_id):
            self._remove_measurements(run_id)
        for path, content in files.items():
            self._folder.write(path, content)
        settings, _, requests = self.open[run_id]
        self.open[run_id] = Work(settings, False, tuple(r for r in requests if r != request))
        if (stem := request.stem(run_id) if request else run_id) in self._inventory.failures:
            self._folder.remove(records.failure_path(stem))
        if run_id in self._checkpointed:
            self._folder.remove(records.checkpoint_path(run_id))
            self._checkpointed.remove(run_id)

    def _remove_measurements(self, run_id: str) -> None:
        for table, stems in self._inventory.measured.items():
            for stem in (stem for stem in stems if stem.startswith(run_id)):
                self._folder.remove(layout.table_file(table, stem))

    def lose(self, run_id: str, reason: str) -> None:
        """Its worker died. A run that keeps losing workers without getting further has failed."""
        self._losses[run_id] += 1
        if self._losses[run_id] >= _MOST_LOSSES:
            settings, train, requests = self.open[run_id]
            for request in (None,) if train else requests:
                message = f"its worker died {_MOST_LOSSES} times: {reason}"
                self.enter(records.Failure.of(settings, request, message))
            self.enter(Ended(run_id))
