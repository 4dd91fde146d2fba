"""Validate a job's sections and expand them into runs, reporting every problem with its place."""

import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from specsweep import limits, values
from specsweep.errors import InputError, Problem, suggestion
from specsweep.jobs.cautions import function_of
from specsweep.jobs.document import Address
from specsweep.jobs.draft import SECTIONS, Draft
from specsweep.measurements import read_measurement
from specsweep.measurements.measuring import Measurement
from specsweep.own_code.loading import names_function
from specsweep.settings import READERS, SEEDS, Files, Settings, keys_of
from specsweep.settings.attaching import located
from specsweep.training.cost import check_memory
from specsweep.training.course import read_seed

_MOST_PROBLEMS = 100


class Choice(NamedTuple):
    """One step along an axis: some settings, and where each was written."""

    settings: dict[str, Any]
    addresses: dict[str, Address]


class ReadJob:
    """A job's sections once read. `axes` maps a name to its choices."""

    def __init__(self, draft: Draft) -> None:
        sections, self._places, self._problems = draft.sections, draft.places, list(draft.problems)
        self._base, self._files = draft.base, Files(draft.base)
        self._homes: dict[str, Address] = {}
        for key in (key for key in sections if key not in SECTIONS):
            remedy = "put it under fixed or grid" if key in READERS else suggestion(key, SECTIONS)
            self._complain((key,), f"unknown section; {remedy}")
        if not isinstance(sections.get("description", ""), str):
            self._complain(("description",), "needs plain text; put it in quotes")
        self.fixed = self._choice(("fixed",), sections.get("fixed"))
        self.axes = dict(self._axes(sections))
        self.measurements = tuple(self._measurements(sections.get("measure")))

    def _place(self, address: Address) -> str | None:
        prefixes = (address[:length] for length in range(len(address), -1, -1))
        return next((self._places[prefix] for prefix in prefixes if prefix in self._places), None)

    def _complain(self, address: Address, message: str) -> None:
        key = next(part for part in reversed(address) if isinstance(part, str))
        self._problems.append(Problem(message, key, self._place(address)))

    def _raise_problems(self) -> None:
        if self._problems:
            raise InputError(*self._problems)

    def _mapping(self, address: Address, content: Any) -> dict[str, Any]:
        if not isinstance(content, Mapping | None):
            self._complain(address, str(values.needs("lines of the form key: value", content)))
            return {}
        keys = [str(key).lower() for key in content or ()]
        for key, count in Counter(keys).items():
            if count > 1:
                self._complain((*address, key), "is given twice; keep one")
        return dict(zip(keys, (content or {}).values(), strict=True))

    def _claim(self, address: Address, key: str) -> bool:
        """Whether `key` is a setting that no other section has."""
        if key not in READERS:
            remedy = "it is a section: unindent it" if key in SECTIONS else suggestion(key, READERS)
            self._complain(address, f"unknown setting; {remedy}")
            return False
        home = self._homes.setdefault(key, address)
        if home[0] != address[0]:
            where = f" at {place}" if (place := self._place(home)) else ""
            self._complain(address, f"is in both {home[0]}{where} and {address[0]}; keep one")
        return home[0] == address[0]

    def _read(self, address: Address, key: str, value: Any) -> dict[str, Any]:
        try:
            return {key: READERS[key](value)}
        except ValueError as error:
            self._complain(address, _explained(error, address[0], key, value))
            return {}

    def _choice(self, address: Address, content: Any) -> Choice:
        settings: dict[str, Any] = {}
        for key, value in self._mapping(address, content).items():
            if self._claim((*address, key), key):
                settings |= self._read((*address, key), key, value)
        return Choice(settings, {key: (*address, key) for key in settings})

    def _range(self, address: Address, key: str, given: Mapping[str, Any]) -> None:
        self._complain(
            address, "a range is for `specsweep search`; to run them all, list the values"
        )

    def _axis(self, address: Address, key: str, items: Any) -> list[Choice]:
        if isinstance(items, Mapping) and not {"from", "to"}.isdisjoint(items):
            self._range(address, key, items)
            return []
        if not values.is_list(items):
            self._complain(address, f"{values.needs('a list', items)}; or move it to fixed")
            return []
        if len(items) == 0:
            self._complain(address, "the axis is empty; list its values, or remove it")
        return [
            Choice(self._read((*address, index), key, item), {key: (*address, index)})
            for index, item in enumerate(items[: limits.RUNS_PER_JOB + 1])
        ]

    def _axes(self, sections: Mapping[str, Any]) -> Iterator[tuple[str, list[Choice]]]:
        if (cases := sections.get("cases")) is not None:
            if values.is_list(cases) and len(cases):
                yield "cases", [self._choice(("cases", i), case) for i, case in enumerate(cases)]
            else:
                example = "a list of one or more cases, such as [{n_qubits: 4, n_layers: 25}]"
                self._complain(("cases",), str(values.needs(example, cases)))
        for key, items in self._mapping(("grid",), sections.get("grid")).items():
            if self._claim(("grid", key), key):
                yield key, self._axis(("grid", key), key, items)
        if "seeds" in sections and self._claim(("seeds",), "seed"):
            seeds = sections["seeds"]
            try:
                listed = seeds if values.is_list(seeds) else range(_seed_count(seeds))
                yield "seed", self._axis(("seeds",), "seed", listed)
            except ValueError as error:
                self._complain(("seeds",), str(error))

    def _measurements(self, content: Any) -> Iterator[Measurement]:
        if not isinstance(content, Mapping | None):
            self._complain(("measure",), str(values.needs("lines of the form key: value", content)))
            return
        tables = set()
        for name, options in (content or {}).items():
            address = ("measure", str(getattr(name, "__name__", name)))
            try:
                source = located(name, self._base) if names_function(name) else name
                measurement = read_measurement(source, options)
            except InputError as error:
                for problem in error.problems:
                    message = str(replace(problem, key=None))
                    self._complain((*address, problem.key) if problem.key else address, message)
                continue
            if measurement.table in tables:
                self._complain(address, f"{measurement.table} is given twice; keep one")
            tables.add(measurement.table)
            yield measurement


class Expansion(ReadJob):
    """The runs are the product of the axes."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._check_count()
        self._raise_problems()
        self.runs = self._runs()
        self._raise_problems()
        self.designs = tuple({run.design_id: run for run in self.runs}.values())
        self._check_effects()
        self._check_measurements()
        self._raise_problems()

    def _check_count(self) -> None:
        if math.prod(map(len, self.axes.values())) > limits.RUNS_PER_JOB:
            longest = max(self.axes, key=lambda key: len(self.axes[key]))
            self._complain(
                self._homes.get(longest, ("cases",)),
                f"the job has more than the limit of {limits.RUNS_PER_JOB:,} runs; "
                "split it into several jobs, which may share one folder",
            )

    def _runs(self) -> tuple[Settings, ...]:
        runs: dict[Settings, None] = {}
        for choices in itertools.product([self.fixed], *self.axes.values()):
            stated = {key: value for choice in choices for key, value in choice.settings.items()}
            try:
                settings = Settings(**self._files.attached(stated))
                check_memory(settings.parts)
                runs[settings] = None
            except InputError as error:
                addresses = {key: at for choice in choices for key, at in choice.addresses.items()}
                for problem in error.problems:
                    blamed = (
                        addresses[k] for k in (problem.key, *problem.related) if k in addresses
                    )
                    self._problems.append(replace(problem, place=self._place(next(blamed, ()))))
                self._problems = list(dict.fromkeys(self._problems))
                if len(self._problems) > _MOST_PROBLEMS:
                    break
        return tuple(runs)

    def _check_measurements(self) -> None:
        for measurement, design in itertools.product(self.measurements, self.designs):
            try:
                measurement.check(design.parts)
            except InputError as error:
                varied = {
                    key for axis in self.axes.values() for each in axis for key in each.settings
                }
                about = (
                    f"{k}={values.as_label(design.record[k])}"
                    for k in design.identity(*SEEDS)
                    if k in varied
                )
                which = f" (for {named})" if (named := ", ".join(about)) else ""
                self._complain(("measure", measurement.table), f"{error}{which}")

    def _check_effects(self) -> None:
        for key, choices in self.axes.items():
            if key == "cases" or len(choices) == 1:
                continue
            # Values of a recipe, such as circuit_args, that give the same content are one run.
            recorded = {run.record[key] for run in self.runs}
            is_one_trace = key == "circuit_args" and len(recorded) == 1
            if recorded == {None} or is_one_trace or self._leaves_the_gates_alone(key):
                self._complain(
                    self._homes[key],
                    "this axis has no effect on any run of the job, so its runs would be "
                    "copies of each other; remove it, or give it one value",
                )

    def _leaves_the_gates_alone(self, key: str) -> bool:
        """Whether its values have different ids but build the same circuit."""
        if key not in keys_of("model"):
            return False
        firsts: dict[str, Settings] = {}
        for design in self.designs:
            first = firsts.setdefault(values.digest(design.identity(key)), design)
            if first is not design and function_of(first.parts.model) != function_of(
                design.parts.model
            ):
                return False
        return len(firsts) < len(self.designs)


def _seed_count(value: Any) -> int:
    try:
        if count := read_seed(value):
            return count
    except ValueError:
        pass
    raise values.needs("a count of 1 or more, or a list of seeds in brackets", value)


def _takes_a_list(key: str, item: Any) -> bool:
    """As well as one such item. Raises `ValueError` if it does not take that either."""
    READERS[key](item)
    with contextlib.suppress(ValueError):
        READERS[key]([item, item])
        return True
    return False


def _explained(error: ValueError, section: str | int, key: str, value: Any) -> str:
    """Point out a list that was meant as an axis, or an axis that was meant as one list."""
    with contextlib.suppress(ValueError):
        if section == "grid":
            READERS[key]([value])
            return (
                f"takes a list, so each value of its axis needs its own brackets; for one list, "
                f"put it under fixed or write {key}=[a,b]"
            )
        if values.is_list(value) and len(value) and not _takes_a_list(key, value[0]):
            return f"takes one value; to try several, put the list under grid or write {key}=a,b"
    return str(error)
