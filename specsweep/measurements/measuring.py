"""What a measurement is: a part whose settings are its options, and which gives columns."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from specsweep import values
from specsweep.arrays import Floats
from specsweep.errors import InputError
from specsweep.parts import Part
from specsweep.settings import Settings, keys_of
from specsweep.settings.catalogue import SLOTS
from specsweep.training.cost import memory_bytes, too_much_memory
from specsweep.training.model import Model
from specsweep.training.run_parts import Parts

type Columns = dict[str, Any]
"""Arrays of one length, in which masked entries are null."""


class Cost(NamedTuple):
    memory_bytes: int
    seconds: float


class Identified(Protocol):
    @property
    def run_id(self) -> str: ...
    @property
    def subject_id(self) -> str: ...


class Ids(NamedTuple):
    run_id: str
    subject_id: str


@dataclass(frozen=True)
class Subject:
    """What is measured. Only a measurement of a trained run may use the last two fields."""

    parts: Parts
    final_parameters: Floats | None = None
    public_run: Callable[[], Any] | None = None

    @cached_property
    def model(self) -> Model:
        """On the numba engine in float64, whichever engine trains."""
        return Model(self.parts.exact())

    @property
    def trained(self) -> Floats:
        assert self.final_parameters is not None
        return self.final_parameters


class Measurement(Part):
    """Its columns become a Parquet table of its name."""

    scope: ClassVar[Literal["design", "run", "trained run"]] = "trained run"
    depends_on: ClassVar[tuple[str, ...]] = tuple(SLOTS)
    """Runs that agree in these parts are measured once."""
    first_options: ClassVar[tuple[str, ...]] = ()
    """Those that ids name even at their defaults. A later option then changes no id."""
    needs_public_run: ClassVar[bool] = False
    needs_targets: ClassVar[bool] = False

    def measure(self, subject: Subject) -> Columns:
        raise NotImplementedError

    def cost(self, parts: Parts) -> Cost:
        """Asked when a job is read. Raises `InputError` for a run that cannot be measured."""
        return Cost(0, 0.01)

    def check(self, parts: Parts) -> None:
        if self.needs_targets and not parts.tracking.targets:
            raise InputError("needs a target frequency, and the data have no clear peak")
        if excess := too_much_memory(self.peak_bytes(parts)):
            raise InputError(f"{excess}; measure a smaller circuit, or fewer samples")

    def peak_bytes(self, parts: Parts) -> int:
        return memory_bytes(parts.exact()) + self.cost(parts.exact()).memory_bytes

    def seconds(self, parts: Parts) -> float:
        return self.cost(parts.exact()).seconds

    @property
    def table(self) -> str:
        return self.name

    @property
    def key(self) -> str:
        """Its name in a job's record."""
        return self.name

    @property
    def needs_training(self) -> bool:
        return self.scope == "trained run"

    @cached_property
    def options(self) -> str:
        """As canonical JSON."""
        named = {
            key: getattr(self, key)
            for key, setting in self.settings.items()
            if key in self.first_options or getattr(self, key) != setting.default
        }
        return json.dumps(named)

    @cached_property
    def options_id(self) -> str:
        return values.digest([self.table, self.options])[:8]

    @classmethod
    def owner(cls, run: Identified) -> str:
        """The id under which its table keeps the rows about this run."""
        return run.subject_id if cls.scope == "design" else run.run_id

    def stem(self, run: Identified) -> str:
        """The file name of its result. Other options give another file."""
        return f"{self.owner(run)}.{self.options_id}"

    def labels(self, run: Settings) -> dict[str, str]:
        """The columns that come before its own."""
        if self.scope == "design":
            return {
                "design_id": run.design_id,
                "subject_id": run.subject_id,
                "options": self.options,
            }
        return {"run_id": run.run_id, "options": self.options}

    def about(self, run: Settings) -> str:
        """An id of all that its numbers depend on."""
        ignored = keys_of(*(slot for slot in SLOTS if slot not in self.depends_on))
        layout = run.parts.seeds.seed if run.parts.model.has_random_layout else None
        circuit = run.parts.model.n_features, layout
        return values.digest([self.table, self.options, run.identity(*ignored), *circuit])


class DesignFigure(Measurement):
    """It gives one figure a design, in a column of its own name, with a `standard_error`."""

    scope = "design"
    meaning: ClassVar[str]
    beside: ClassVar[tuple[str, ...]]
    """The columns that the figure is to be read against."""


def frequency_columns(vectors: NDArray[Any], repeats: int) -> Columns:
    """The columns that name frequencies, for rows that go through `vectors` several times."""
    rows = np.tile(vectors, (repeats, 1))
    second, texts = pa.nulls(len(rows), pa.float64()), pa.nulls(len(rows), pa.string())
    if vectors.shape[1] > 1:
        second, texts = rows[:, 1], np.tile([values.as_text(k) for k in vectors.tolist()], repeats)
    return {"frequency": rows[:, 0], "frequency_2": second, "frequency_vector": texts}
