"""Which runs a search wants next.

Results are taken in the order in which their runs were asked for, however they arrive. A search
is therefore the same on any number of workers, and goes on after a stop by replaying its stored
runs.
"""

import math
import statistics
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from specsweep.errors import InputError
from specsweep.jobs.space import Space
from specsweep.searching.objectives import check_objective
from specsweep.settings import Settings
from specsweep.sweep.ray.halving import RUNGS, Halving

FIRST_SEED = 2**40  # far from any job's
FINALISTS = 4
_CONFIRMING_SHARE, _MOST_CONFIRMING_SEEDS = 0.2, 3
_MOST_IDLE_SUGGESTIONS = 200


@dataclass(eq=False)
class Candidate:
    trial_id: str
    choices: dict[str, Any]
    full: Settings  # at the whole length, on the search's first seed
    epochs: int = 0  # how far it has been judged
    scores: list[float] = field(default_factory=list)  # there, and then on further seeds
    is_concluded: bool = False

    @property
    def is_whole(self) -> bool:
        return self.epochs == self.full.parts.duration.epochs

    @property
    def score(self) -> float:
        return math.exp(statistics.fmean(map(math.log, self.scores)))


class Attempt(NamedTuple):
    candidate: Candidate
    run: Settings
    rung: int | None  # None on a further seed


class Tournament:
    def __init__(self, space: Space) -> None:
        self._space, self._halving = space, Halving(space.dimensions)
        self.waiting = deque[Attempt]()
        self.candidates: dict[str, Candidate] = {}
        self.invalid = Counter[str]()
        self.spent = 0.0
        self.finalists: list[Candidate] = []
        self._suggested = self._idle_suggestions = 0
        self._stages = deque([self._finish_the_best, self._confirm])
        self._is_exploring = True
        self._refused: set[str] = set()
        affordable = int(_CONFIRMING_SHARE * space.options.budget / FINALISTS)
        self._further_seeds = min(affordable, _MOST_CONFIRMING_SEEDS)
        self._to_explore = space.options.budget - FINALISTS * self._further_seeds
        self._suggest()
        if not self.candidates:
            raise InputError(*(f"no design is valid: {cause}" for cause in list(self.invalid)[:5]))

    @property
    def is_over(self) -> bool:
        return not (self._stages or self.waiting)

    @property
    def ranked(self) -> list[Candidate]:
        """Those that got further come first."""
        judged = (
            each for each in self.candidates.values() if each.scores and each.score < math.inf
        )
        return sorted(judged, key=lambda each: (-each.epochs, each.score))

    def advance(self, score_of: Callable[[Settings], float | None]) -> None:
        """`score_of` gives None for a run that has not ended, and infinity for one that failed."""
        while self.waiting and (score := score_of(self.waiting[0].run)) is not None:
            self._judge(self.waiting.popleft(), score)
            self._suggest()
            while self._stages and not self.waiting:
                self._is_exploring = False
                self._stages.popleft()()
        if self.is_over:
            self.finalists = [each for each in self.ranked if each in self.finalists]

    def _ask_for(self, candidate: Candidate, rung: int) -> bool:
        """Unless the budget is spent."""
        full = candidate.full
        epochs = math.ceil(full.epochs * rung / RUNGS[-1])
        cost = (epochs - candidate.epochs) / full.epochs
        if self.spent + cost > self._to_explore + 1e-9:
            return False
        self.spent += cost
        run = full.replace(epochs=epochs, **full.following_epochs) if rung < RUNGS[-1] else full
        self.waiting.append(Attempt(candidate, run, rung))
        return True

    def _suggest(self) -> None:
        while len(self.waiting) < self._space.options.at_once and self._may_suggest():
            self._suggested, self._idle_suggestions = (
                self._suggested + 1,
                self._idle_suggestions + 1,
            )
            trial_id = str(self._suggested)
            choices = self._space.choices_at(self._halving.suggest(trial_id))
            try:
                full = self._space.settings(choices, seed=FIRST_SEED, validating=True)
            except InputError as error:
                if repr(choices) not in self._refused:
                    self._refused.add(repr(choices))
                    self.invalid[str(error.problems[0])] += 1
                self._halving.conclude(trial_id, math.inf)
                continue
            check_objective(self._space.options.objective, full)
            if known := self.candidates.get(full.design_id):
                self._halving.conclude(trial_id, known.score if known.is_concluded else None)
                continue
            self.candidates[full.design_id] = Candidate(trial_id, choices, full)
            self._ask_for(self.candidates[full.design_id], RUNGS[0])
            self._idle_suggestions = 0

    def _may_suggest(self) -> bool:
        """Enough is held back to take one more design to the end."""
        has_room = self.spent + 1 <= self._to_explore
        return has_room and self._idle_suggestions < _MOST_IDLE_SUGGESTIONS and self._is_exploring

    def _judge(self, attempt: Attempt, score: float) -> None:
        candidate, run, rung = attempt
        if run.epochs > candidate.epochs:
            candidate.epochs, candidate.scores = run.epochs, []
        candidate.scores.append(score)
        if rung is None or not self._is_exploring:
            return
        is_promoted = self._halving.promotes(candidate.trial_id, rung, score)
        if not (is_promoted and self._ask_for(candidate, RUNGS[RUNGS.index(rung) + 1])):
            candidate.is_concluded = True
            self._halving.conclude(candidate.trial_id, score)

    def _finish_the_best(self) -> None:
        """A small space leaves budget over."""
        for candidate in self.ranked[:FINALISTS]:
            if not candidate.is_whole:
                self._ask_for(candidate, RUNGS[-1])

    def _confirm(self) -> None:
        """One seed flatters whichever design it suits, so the best few get further ones."""
        self.finalists = [each for each in self.ranked[:FINALISTS] if each.is_whole] or self.ranked[
            :1
        ]
        for seed in range(FIRST_SEED + 1, FIRST_SEED + 1 + self._further_seeds):
            for candidate in self.finalists:
                self.waiting.append(Attempt(candidate, candidate.full.replace(seed=seed), None))
                self.spent += 1
