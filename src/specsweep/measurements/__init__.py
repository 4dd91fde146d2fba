"""What can be computed about a run or a design. Each entry is a module of this package.

A module defines `OPTIONS`, a default and a reader for each option; `IGNORES`, the settings that
have no bearing on it; and

    measure(model, **options) -> Columns        with `final_parameters` second if it needs them
    cost(settings, **options) -> Cost

The columns become a Parquet table of the same name; masked entries are null. `cost` is asked
when a job is read, and raises `InputError` for a run that cannot be measured.
"""

import json
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from specsweep import values
from specsweep.errors import InputError, Problem, suggestion
from specsweep.settings import SEEDS, Settings
from specsweep.training.cost import memory_bytes, too_much_memory

MEASUREMENTS = {
    "coefficients": "trained run",
    "robustness": "trained run",
    "forecast": "run",
    "trainability": "design",
    "expressibility": "design",
    "entangling_capability": "design",
    "correlation": "design",
}
"""What each depends on. One of a design is taken once, however many seeds there are."""


class Identified(Protocol):
    @property
    def run_id(self) -> str: ...
    @property
    def subject_id(self) -> str: ...


class Ids(NamedTuple):
    run_id: str
    subject_id: str


def owner(name: str, run: Identified) -> str:
    """The id under which a table keeps its rows about this run."""
    return run.subject_id if MEASUREMENTS.get(name) == "design" else run.run_id


Columns: TypeAlias = dict[str, NDArray[Any]]


class Cost(NamedTuple):
    memory_bytes: int
    seconds: float


def frequency_columns(vectors: NDArray[Any], repeats: int) -> Columns:
    """The columns that name frequencies, for rows that go through `vectors` several times."""
    single, count = vectors.shape[1] == 1, len(vectors) * repeats
    texts = [""] if single else [values.as_text(vector) for vector in vectors.tolist()]
    return {
        "frequency": np.tile(vectors[:, 0], repeats),
        "frequency_2": np.ma.array(np.tile(vectors[:, 1 - single], repeats), mask=single),
        "frequency_vector": np.ma.array(np.resize(texts, count), mask=single),
    }


def stacked(parts: list[Columns]) -> Columns:
    concatenate: Callable[..., NDArray[Any]] = np.ma.concatenate
    return {key: concatenate([part[key] for part in parts]) for key in parts[0]}


class Request(NamedTuple):
    """A measurement with all its options, as canonical JSON."""

    name: str
    options: str

    @classmethod
    def read(cls, name: str, options: Any) -> "Request":
        if name not in MEASUREMENTS:
            raise InputError(
                Problem(f"unknown measurement; {suggestion(name, MEASUREMENTS)}", name)
            )
        if not isinstance(options, dict | None):
            raise InputError(Problem(str(values.needs("options in braces, or {}", options)), name))
        known = cls(name, "").module.OPTIONS
        readers = {key: read for key, (_, read) in known.items()}
        chosen = {key: default for key, (default, _) in known.items()} | (options or {})
        return cls(name, json.dumps(values.read_keys(chosen, readers, f"option of {name}")))

    @property
    def module(self) -> ModuleType:
        return import_module(f"{__name__}.{self.name}")

    @property
    def needs_training(self) -> bool:
        return MEASUREMENTS[self.name] == "trained run"

    def cost(self, settings: Settings) -> Cost:
        estimate: Cost = self.module.cost(settings, **json.loads(self.options))
        return estimate

    def check(self, settings: Settings) -> None:
        """Refuse beforehand what cannot be measured, or would not fit in memory."""
        if excess := too_much_memory(memory_bytes(settings) + self.cost(settings).memory_bytes):
            raise InputError(f"{excess}; measure a smaller circuit, or fewer samples")

    def about(self, run: Settings) -> str:
        """An id of all that its numbers depend on. Runs that share it are measured once."""
        ignored = self.module.IGNORES
        if MEASUREMENTS[self.name] != "design":
            return values.digest([self, run.identity(*ignored)])
        layout = run.blueprint.layout_seed
        return values.digest([self, run.identity(*ignored, *SEEDS), run.n_features, layout])

    def stem(self, run: Identified) -> str:
        """The file name of its result. Other options give another file."""
        return f"{owner(self.name, run)}.{_options_id(self)}"


@cache
def _options_id(request: Request) -> str:
    return values.digest(request)[:8]
