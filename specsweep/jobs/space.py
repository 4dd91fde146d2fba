"""A job read as a space of designs, which is never expanded."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from specsweep import values
from specsweep.errors import InputError
from specsweep.jobs.document import Address
from specsweep.jobs.draft import Draft
from specsweep.jobs.expansion import Choice, ReadJob
from specsweep.jobs.job import Job, draft_of
from specsweep.parts import Part, Setting
from specsweep.settings import READERS, Settings, keys_of
from specsweep.training.cost import check_memory

_USUAL_SEEDS = 6  # the fewest that give an interval
_FIXED_IN_A_SEARCH = {
    **dict.fromkeys(keys_of("data"), "it changes the test, so the easiest test would win"),
    **dict.fromkeys(("epochs", "eval_every", "phase_seed"), "all designs are judged alike"),
}
_FREE = ("scaling", "noise_std")


class SearchOptions(Part):
    objective: Annotated[
        str,
        Setting(
            values.name(["loss", "accuracy", "convergence"]),
            "`loss` is the held-out RMSE, `accuracy` is for two classes, and `convergence` is "
            "the time until every target frequency is learnt.",
        ),
    ] = "loss"
    budget: Annotated[
        int,
        Setting(values.whole(3, 100_000), "The training to spend, in runs of the full `epochs`."),
    ] = 50
    at_once: Annotated[
        int,
        Setting(
            values.whole(1, 10_000), "The runs that are under way together. Raise it on a cluster."
        ),
    ] = 8


class Range(NamedTuple):
    low: float
    high: float
    is_log: bool = False

    @property
    def is_whole(self) -> bool:
        return isinstance(self.low, int)


Point = Mapping[str, Any]
"""For each dimension, a value of its range or the number of one of its choices."""


class Space(ReadJob):
    """The designs that `search` may try. It is like a `Job`, but its grid may hold ranges.

    Example:
        space = specsweep.Space(
            fixed={"n_qubits": 2, "frequencies": [1], "epochs": 90},
            grid={"n_layers": {"from": 4, "to": 12}, "encoding": ["constant", "linear"]},
            search={"objective": "loss", "budget": 4},
        )
    """

    def __init__(self, name: str = "search", draft: Draft | None = None, **sections: Any) -> None:
        self.name, self.ranges = name, dict[str, Range]()
        self.draft = draft or Draft(sections)
        super().__init__(self.draft)
        self.options = self._options(self.draft.sections.get("search"))
        seeds = self.axes.pop("seed", [])
        self._seeds = [each.settings.get("seed") for each in seeds] or list(range(_USUAL_SEEDS))
        self.axes = {key: choices for key, choices in self.axes.items() if key not in self.ranges}
        varied = {key for axis in self.axes.values() for each in axis for key in each.settings}
        for key in varied.union(self.ranges).intersection(_FIXED_IN_A_SEARCH).difference(_FREE):
            self._complain(self._homes[key], f"must be fixed, since {_FIXED_IN_A_SEARCH[key]}")
        if not (self.ranges or self.axes):
            self._complain(("grid",), "a search needs axes or ranges to choose from")
        self._raise_problems()

    @classmethod
    def load(cls, path: str | os.PathLike[str], overrides: Iterable[str] = ()) -> Space:
        return cls(Path(path).stem, draft_of(path, overrides))

    def _options(self, content: Any) -> SearchOptions:
        readers = {key: each.read for key, each in SearchOptions.settings.items()}
        try:
            given = self._mapping(("search",), content)
            return SearchOptions(**values.read_keys(given, readers, "option of search"))
        except InputError as error:
            for problem in error.problems:
                self._complain(("search", problem.key or "search"), problem.message)
            return SearchOptions()

    def _range(self, address: Address, key: str, given: Mapping[str, Any]) -> None:
        try:
            if not {"from", "to"} <= set(given) <= {"from", "to", "log"}:
                raise values.needs("a list, or a range such as {from: 2, to: 30, log: true}", given)
            made = Range(READERS[key](given["from"]), READERS[key](given["to"]))
            made = made._replace(is_log=values.switch(given.get("log", False)))
            if not all(type(end) in (int, float) for end in made[:2]):
                raise ValueError("takes no range of numbers; list its values")
            if not made.low < made.high or (made.is_log and made.low <= 0):
                raise ValueError("needs `from` below `to`, and above 0 with log: true")
            self.ranges[key] = made
        except ValueError as error:
            self._complain(address, str(error))

    @property
    def dimensions(self) -> dict[str, Range | int]:
        """A range, or a count of choices in no order. Listed numbers go by their rank."""
        found: dict[str, Range | int] = dict(self.ranges)
        for key, choices in self.axes.items():
            is_ordered = len(choices) > 2 and self._by_size(key) is not choices
            found[key] = Range(0, len(choices) - 1) if is_ordered else len(choices)
        return found

    def _by_size(self, key: str) -> list[Choice]:
        choices = self.axes[key]
        if all(type(each.settings.get(key)) in (int, float) for each in choices):
            return sorted(choices, key=lambda each: each.settings[key])
        return choices

    def choices_at(self, point: Point) -> dict[str, Any]:
        """The settings that vary. Three digits of a range are enough, and fit in a table."""
        chosen: dict[str, Any] = {}
        for key, (low, high, _) in self.ranges.items():
            rounded = min(max(float(f"{point[key]:.3g}"), low), high)
            chosen[key] = point[key] if self.ranges[key].is_whole else rounded
        for key in self.axes:
            chosen |= self._by_size(key)[point[key]].settings
        return chosen

    @property
    def shared(self) -> dict[str, Any]:
        """A data set keeps one split, or rows that the search saw would test other seeds."""
        fixed = {key: value for key, value in self.fixed.settings.items() if key != "seed"}
        return {"phase_seed": 0} | fixed if fixed.get("dataset") is not None else fixed

    def settings(self, choices: Mapping[str, Any], **more: Any) -> Settings:
        """Raises `InputError` where the space has no valid design."""
        settings = Settings(**self._files.attached(self.shared | dict(choices) | more))
        check_memory(settings.parts)
        for measurement in self.measurements:
            measurement.check(settings.parts)
        return settings

    def sections_of(self, cases: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Of an ordinary job for some designs, on the job's own seeds."""
        kept = {k: v for k, v in self.draft.sections.items() if k in ("description", "measure")}
        # A word such as `exact` has been read as None, which is the default.
        fixed, *chosen = (
            {k: v for k, v in s.items() if v is not None} for s in (self.shared, *cases)
        )
        return kept | {"fixed": fixed, "cases": chosen, "seeds": self._seeds}

    def job_of(self, cases: Sequence[Mapping[str, Any]]) -> Job:
        return Job(self.name, replace(self.draft, sections=self.sections_of(cases), places={}))
