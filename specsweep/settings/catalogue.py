"""Every setting, gathered from the parts that own them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from specsweep import values
from specsweep.circuits.family.reuploading import Reuploading
from specsweep.circuits.pennylane.traced import Traced
from specsweep.classical.base import Quantum
from specsweep.classical.fourier_series import FourierSeries
from specsweep.classical.networks import Mlp, Siren
from specsweep.data.datasets import Dataset
from specsweep.data.made_up import MadeUp
from specsweep.data.sources import Tracking
from specsweep.engines import ENGINES
from specsweep.own_code.loading import names_function
from specsweep.parts import Part, Setting, by_name
from specsweep.training.course import Batches, Duration, Seeds
from specsweep.training.estimator import Estimator
from specsweep.training.losses import LOSSES
from specsweep.training.optimisers import OPTIMISERS
from specsweep.training.optimisers.own_optimiser import OwnOptimiser
from specsweep.training.schedules import SCHEDULES
from specsweep.training.starts import STARTS


class Slot(NamedTuple):
    """A place in `Parts`. If a setting `key` picks its part by name, the first is the default."""

    kinds: Mapping[str, type[Part]]
    key: str = ""
    help: str = ""
    takes_function: bool = False

    @property
    def choice(self) -> Setting:
        read_name, names = values.name(self.kinds), ", ".join(f"`{name}`" for name in self.kinds)

        def read(value: Any) -> Any:
            if not self.takes_function:
                return read_name(value)
            try:
                return value if names_function(value) else read_name(value)
            except ValueError as error:
                raise ValueError(f"{error} (your own is a function, or file.py:name)") from None

        default = next(iter(self.kinds))
        return Setting(
            read, self.help.format(names), names_file=self.takes_function, default=default
        )

    @property
    def settings(self) -> dict[str, Setting]:
        found = {self.key: self.choice} if self.key else {}
        for kind in self.kinds.values():
            for key, setting in kind.settings.items():
                if found.setdefault(key, setting).default != setting.default:
                    raise TypeError(f"{kind.__name__} gives {key} another default; rename it")
        return found

    def help_of(self, key: str) -> str:
        owners = [f"`{name}`" for name, kind in self.kinds.items() if key in kind.settings]
        if not (self.key and 0 < len(owners) < len(self.kinds)):
            return self.settings[key].help
        if self.takes_function and key in OwnOptimiser.settings:
            owners.append("your own")
        return f"{self.settings[key].help} Only for {values.as_series(owners)}."


SLOTS = {
    "model": Slot({"built-in": Reuploading, "circuit": Traced}),
    "family": Slot(by_name(Quantum, FourierSeries, Mlp, Siren), "model", "What is trained: {}."),
    "start": Slot(STARTS, "init", "How angles start: {}, which are N(0, σ²) and U(0, 2π)."),
    "data": Slot({"made-up": MadeUp, "dataset": Dataset}),
    "loss": Slot(LOSSES, "loss", "What training minimises: {}."),
    "estimator": Slot({"": Estimator}),
    "optimiser": Slot(OPTIMISERS, "optimizer", "One of {}, or your own as `file.py:name`.", True),
    "schedule": Slot(SCHEDULES, "schedule", "How the learning rate changes: {}."),
    "batches": Slot({"": Batches}),
    "duration": Slot({"": Duration}),
    "tracking": Slot({"": Tracking}),
    "engine": Slot(ENGINES, "engine", "What simulates the circuit: {}."),
    "seeds": Slot({"": Seeds}),
}

_BY_SLOT = {name: slot.settings for name, slot in SLOTS.items()}
SETTINGS = {key: setting for settings in _BY_SLOT.values() for key, setting in settings.items()}
if len(SETTINGS) < sum(map(len, _BY_SLOT.values())):
    raise TypeError("two slots have a setting of the same name")

READERS = {key: setting.read for key, setting in SETTINGS.items()}


def keys_of(*slots: str) -> tuple[str, ...]:
    return tuple(key for slot in slots for key in _BY_SLOT[slot])


def setting_text(key: str, value: Any, show: Callable[[Any], str] = values.as_label) -> str:
    return SETTINGS[key].when_null if value is None else show(value)


SEEDS = keys_of("seeds")
