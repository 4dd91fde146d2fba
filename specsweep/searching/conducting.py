"""The verb `search`: feed a tournament's runs to the workers, and then its finalists."""

import math
import os
from contextlib import closing
from functools import partial
from typing import Any

from specsweep.analysis.finalists import SCORES
from specsweep.errors import InputError, SweepError
from specsweep.jobs.job import Job
from specsweep.jobs.space import Space
from specsweep.searching.best_job import best_yaml
from specsweep.searching.objectives import score_of
from specsweep.searching.tournament import FINALISTS, Candidate, Tournament
from specsweep.settings import SETTINGS, Settings
from specsweep.settings.catalogue import setting_text
from specsweep.store import records
from specsweep.store.contents import circuit_counts
from specsweep.store.results import Results, load
from specsweep.store.run import Run, read_files
from specsweep.store.upgrading import upgrade_files
from specsweep.sweep import driver
from specsweep.sweep.ledger import Ledger
from specsweep.sweep.planning import Plan, Work, plan
from specsweep.sweep.progress import Progress
from specsweep.sweep.writer import Writer


def _label(candidate: Candidate) -> str:
    record = candidate.full.record
    named = dict.fromkeys([*candidate.choices, "width"])  # which may follow from the others
    effective = (k for k in named if record[k] is not None or SETTINGS[k].null_is_a_value)
    return ", ".join(f"{key}={setting_text(key, record[key])}" for key in effective)


class SearchLedger(Ledger):
    """`opening` is the plan of any one design, which names the sweep and is not carried out."""

    def __init__(
        self,
        space: Space,
        tournament: Tournament,
        opening: Plan,
        progress: Progress,
        writer: Writer,
    ) -> None:
        super().__init__(opening, progress, writer)
        self.open, self.most_at_once = {}, space.options.at_once
        self._space, self._tournament = space, tournament
        self._asked: set[str] = set()
        self._attached: set[str] = set()
        self._has_finalists = False

    def _has_failed(self, run_id: str) -> bool:
        before = run_id in self._inventory.failures and not self.plan.retry_failed
        return before or run_id in self._failed

    def _score(self, run: Settings) -> float | None:
        if run.run_id in self.open:
            return None
        if self._has_failed(run.run_id):
            return math.inf
        if run.run_id in self._asked:
            self.writer.flush()
            self._inventory.note_finished(run)
        elif not self._inventory.is_current(run.run_id):
            return None
        files = self.writer.patiently(partial(read_files, self._folder, run.run_id))
        full_epochs = self.plan.job.runs[0].epochs
        return score_of(self._space.options.objective, Run.of(run, files), full_epochs)

    def _wanted(self) -> list[Work]:
        tournament = self._tournament
        tournament.advance(self._score)
        if not tournament.is_over:
            lacking = (
                each.run for each in tournament.waiting if each.run.run_id not in self._asked
            )
            return [
                Work(run, True, ())
                for run in dict.fromkeys(lacking)
                if not (self._inventory.is_current(run.run_id) or self._has_failed(run.run_id))
            ]
        self._has_finalists = True
        if not tournament.finalists:
            return []
        job = self._space.job_of([each.choices for each in tournament.finalists])
        return Plan(job, self._inventory, self.plan.retry_failed).work

    def more(self) -> list[Work]:
        if self._has_finalists:
            return []
        wanted = self._wanted()
        for work in wanted:
            self.open[work.settings.run_id] = work
            self._asked.add(work.settings.run_id)
            for each in (a for a in work.settings.attachments if a.digest not in self._attached):
                self.writer.patiently(partial(records.write_attachment, self._folder, each))
                self._attached.add(each.digest)
        if wanted:
            self._tell_progress()
        return wanted

    def _tell_progress(self) -> None:
        tournament, to_come = self._tournament, 0
        if not self._has_finalists:
            unspent = self._space.options.budget - tournament.spent
            to_come = round(3 * unspent) + FINALISTS * len(self.plan.job.runs)  # most are short
        best = tournament.finalists or tournament.ranked
        score = SCORES[self._space.options.objective]
        remark = f"least {score} so far {best[0].score:.3g}: {_label(best[0])}" if best else ""
        self.progress.expect(len(self._asked) + to_come, remark)


def _record(space: Space, tournament: Tournament, job: Job) -> records.SearchRecord:
    def described(candidate: Candidate) -> dict[str, Any]:
        share = candidate.epochs / candidate.full.epochs
        figures = {
            "design": _label(candidate),
            "model": candidate.full.model,
            "trained": share,
            "score": candidate.score,
        }
        return figures | circuit_counts(candidate.full.parts)

    designs = [space.settings(each.choices).design_id for each in tournament.finalists]
    others = [each for each in tournament.ranked if each not in tournament.finalists]
    return records.SearchRecord(
        name=space.name,
        objective=space.options.objective,
        budget=space.options.budget,
        spent=round(tournament.spent, 3),
        invalid=dict(tournament.invalid),
        failed=len(tournament.candidates) - len(others) - len(designs),
        tried=list(map(described, [*tournament.finalists, *others])),
        finalists=[[run.run_id for run in job.runs if run.design_id == each] for each in designs],
    )


def _open(opening: Plan) -> Plan:
    folder = opening.inventory.folder
    for earlier in opening.inventory.searches.values():
        if earlier.name != opening.job.name:
            raise InputError(
                f"{folder.name} holds the search {earlier.name}; choose another folder"
            )
    try:
        folder.probe()
        folder.sweep_up()
        if not opening.inventory.survey.in_older_layout:
            return opening
        upgrade_files(opening.inventory)
    except OSError as error:
        raise folder.unwritable(error) from None
    return plan(opening.job, folder.name, retry_failed=opening.retry_failed)


def search(
    job: Space | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    workers: int | None = None,
    address: str | None = None,
    serial: bool = False,
    retry_failed: bool = False,
    quiet: bool = False,
    may_exit: bool = False,
) -> Results:
    """Find the best design in a job's space, and train the finalists on the job's seeds.

    `specsweep.table(results, "search")` ranks them, and `results.winner` is ready for `predict`.
    The same call goes on after a stop, or with a larger budget.

    Args:
        job: A `Space`, or the path of a job file. The other arguments are those of `run`.

    Example:
        found = specsweep.search(space, "results/found", serial=True)
        print(specsweep.table(found, "search"))
    """
    if not isinstance(job, Space | str | os.PathLike):
        raise InputError(f"search needs a Space or a job file, got {type(job).__name__}")
    driver.check_workers(workers, address, serial=serial)
    space = job if isinstance(job, Space) else Space.load(job)
    tournament = Tournament(space)
    first = space.job_of([tournament.waiting[0].candidate.choices])
    opening = _open(plan(first, out, retry_failed=retry_failed))
    folder = opening.inventory.folder
    with closing(Progress(1, quiet=quiet)) as progress:
        for line in (*opening.data, *first.runs[0].parts.data.notes):
            progress.say(line)
        ledger_of = partial(SearchLedger, space, tournament, opening, progress)
        driver.work_through(
            ledger_of, folder, progress, workers, address, serial=serial, may_exit=may_exit
        )
    if not tournament.finalists:
        raise SweepError(
            f"every run of the search failed; `specsweep status {folder.name}` says why"
        )
    finalists = space.job_of([each.choices for each in tournament.finalists])
    winner = tournament.finalists[0].choices
    try:
        driver.run(finalists, folder.name, serial=True, quiet=True)  # which only records the job
        for path in opening.inventory.searches:
            folder.remove(path)
        records.write_record(folder, _record(space, tournament, finalists))
        folder.write("best.yaml", best_yaml(space, winner, space.settings(winner)))
    except OSError as error:
        raise folder.unwritable(error) from None
    return load(folder.name)
