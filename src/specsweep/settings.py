"""What one run is. docs/jobs.md describes each setting."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from specsweep import limits, values
from specsweep.circuits.encodings import ENCODINGS
from specsweep.circuits.entanglement import ENTANGLERS, LAYOUTS
from specsweep.circuits.gates import Circuit
from specsweep.circuits.observables import parse_observable, read_observable
from specsweep.circuits.reuploading import Blueprint, build_circuit
from specsweep.engines import ENGINES
from specsweep.errors import InputError, Problem
from specsweep.randomness import stream
from specsweep.values import as_text, list_of, name, name_or_list, whole

SEEDS = ("seed", "phase_seed")
read_seed = whole(0, 2**63 - 1)


def _setting(default: Any, read: values.Reader[Any]) -> Any:
    return field(default=default, metadata={"read": read})


def _pair(value: Any) -> tuple[int, int]:
    if not values.is_list(value) or len(value) != 2 or value[0] == value[1]:
        raise values.needs("[control, target] pairs of two different qubits", value)
    control, target = map(whole(0, limits.QUBITS - 1), value)
    return control, target


def _amplitude(value: Any) -> float:
    if values.number(value) == 0:
        raise values.needs("amplitudes other than 0 (leave such a frequency out)", value)
    return values.number(value)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Settings:
    """One experiment: a circuit, the target h(x) = Σ A_k sin(2πkx + φ_k), and how to train.

    The defaults are the paper's baseline. Run ids leave out values equal to a default, so that
    a new setting changes no id; for the same reason a default can never change.
    """

    n_qubits: int = _setting(5, whole(1, limits.QUBITS))
    n_layers: int = _setting(20, whole(0, limits.LAYERS))
    encoding: str | tuple[float, ...] = _setting(
        "constant", name_or_list(ENCODINGS, values.angle, "[1, 3, 9]")
    )
    input_scale: float = _setting(1.0, values.angle)
    entanglement: str | tuple[tuple[int, int], ...] = _setting(
        "ladder", name_or_list(LAYOUTS, _pair, "[[0, 1], [1, 2]]")
    )
    entangler: str = _setting("cnot", name(ENTANGLERS))
    observable: str = _setting("Z0", read_observable)
    init: str = _setting("normal", name(["normal", "uniform"]))
    init_std: float = _setting(1.0, lambda value: values.non_negative(values.angle(value)))
    frequencies: tuple[int, ...] = _setting(
        (1, 3, 5, 7), list_of(whole(1, limits.POINTS), "[1, 9]")
    )
    amplitudes: tuple[float, ...] = _setting(None, list_of(_amplitude, "[0.5, 0.25]"))
    phases: str | tuple[float, ...] = _setting(
        "random", name_or_list(["random"], values.angle, "[0, pi/2]")
    )
    n_points: int = _setting(200, whole(3, limits.POINTS))
    optimizer: str = _setting("adam", name(["adam", "sgd"]))
    learning_rate: float = _setting(5e-4, values.positive)
    epochs: int = _setting(5000, whole(0, limits.EPOCHS))
    eval_every: int = _setting(5, whole(1, limits.EPOCHS))
    track_frequencies: tuple[int, ...] = _setting(None, list_of(whole(0, limits.POINTS), "[0, 2]"))
    engine: str = _setting("auto", name(["auto", *ENGINES]))
    precision: str = _setting("float64", name(["float64", "float32"]))
    seed: int = _setting(0, read_seed)
    phase_seed: int = _setting(None, read_seed)

    def __init__(self, **given: Any) -> None:
        """Any setting by name. None asks for the default."""
        stated = {key: value for key, value in given.items() if value is not None}
        self._fill(values.read_keys(stated, READERS, "setting"))

    @classmethod
    def from_read_values(cls, stated: Mapping[str, Any]) -> "Settings":
        """Skip the reading of values that have already been through `READERS`."""
        settings = cls.__new__(cls)
        settings._fill(stated)
        return settings

    def _fill(self, stated: Mapping[str, Any]) -> None:
        self.__dict__.update(stated, _stated=stated)
        for key, derive in DERIVED.items():
            if key not in stated:
                self.__dict__[key] = derive(self)
        if problems := list(_conflicts(self)):
            raise InputError(*problems)
        tracked = {*self.track_frequencies, *self.frequencies}
        self.__dict__["track_frequencies"] = tuple(sorted(tracked))

    def replace(self, **changes: Any) -> "Settings":
        """A validated copy. Defaults that follow other settings are worked out anew."""
        return Settings(**{**self.__dict__["_stated"], **changes})

    @cached_property
    def record(self) -> dict[str, Any]:
        """Every setting, with None for those that have no effect on this run."""
        idle = set(_without_effect(self))
        return {key: None if key in idle else getattr(self, key) for key in READERS}

    @cached_property
    def departures(self) -> dict[str, Any]:
        """The settings that have an effect and differ from their defaults."""
        defaults = _DEFAULTS | {key: derive(self) for key, derive in DERIVED.items()}
        defaults["phase_seed"] = self.record["seed"]
        return {
            key: value
            for key, value in self.record.items()
            if value is not None and value != defaults[key]
        }

    @cached_property
    def run_id(self) -> str:
        return values.digest(self.departures)

    @cached_property
    def design_id(self) -> str:
        """The id that all seeds of this experiment share."""
        design = {key: value for key, value in self.departures.items() if key not in SEEDS}
        return values.digest(["design", design])

    @property
    def blueprint(self) -> Blueprint:
        return Blueprint(*(getattr(self, key) for key in Blueprint._fields))

    def build_circuit(self) -> Circuit:
        return build_circuit(self.blueprint)

    def stream(self, purpose: str, *counters: int) -> np.random.Generator:
        """Random numbers that follow the seed, as far as the run's id does."""
        return stream(self.record["seed"] or 0, purpose, *counters)

    def to_json(self) -> str:
        return json.dumps(self.record)

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        # Through `departures`, so that derived defaults go on following in `replace`.
        return cls.from_read_values(cls(**json.loads(text)).departures)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.run_id == other.run_id

    def __hash__(self) -> int:
        return hash(self.run_id)

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{k}={v!r}' for k, v in self.departures.items())})"


READERS: dict[str, values.Reader[Any]] = {f.name: f.metadata["read"] for f in fields(Settings)}
_DEFAULTS = {f.name: f.default for f in fields(Settings)}


def _highest_resolved(settings: Settings) -> int:
    return (settings.n_points - 1) // 2


DERIVED: dict[str, Callable[[Settings], Any]] = {
    "amplitudes": lambda s: (1 / len(s.frequencies),) * len(s.frequencies),
    "track_frequencies": lambda s: tuple(
        range(min(2 * max(s.frequencies), _highest_resolved(s)) + 1)
    ),
    "phase_seed": lambda s: s.seed,
}
"""Defaults that follow other settings."""


def _without_effect(s: Settings) -> Iterator[str]:
    if s.n_layers == 0:
        yield from ("encoding", "input_scale")
    if s.n_qubits == 1:
        yield "entanglement"
    if s.n_qubits == 1 or s.entanglement == "none":
        yield "entangler"
    if s.init == "uniform":
        yield "init_std"
    elif s.init_std == 0:
        yield "seed"
    if s.phases != "random":
        yield "phase_seed"
    if s.epochs == 0:
        yield from ("optimizer", "learning_rate", "eval_every")


def _conflicts(s: Settings) -> Iterator[Problem]:
    """Problems between settings that are each valid alone."""
    for key, count, counted in (
        ("encoding", s.n_qubits, "n_qubits"),
        ("amplitudes", len(s.frequencies), "frequencies"),
        ("phases", len(s.frequencies), "frequencies"),
    ):
        value = getattr(s, key)
        if not isinstance(value, str) and len(value) != count:
            message = f"needs {count} values to match {counted}, got {len(value)}"
            yield Problem(f"{message}; lists that vary together belong in cases", key)

    pairs = () if isinstance(s.entanglement, str) else s.entanglement
    measured = (term.qubits for term in parse_observable(s.observable))
    for key, groups in (("entanglement", pairs), ("observable", measured)):
        highest = max((qubit for group in groups for qubit in group), default=0)
        if highest >= s.n_qubits:
            message = f"qubit {highest} does not exist with n_qubits {s.n_qubits}"
            yield Problem(f"{message}; use qubits 0 to {s.n_qubits - 1}, or raise n_qubits", key)

    if len(set(s.frequencies)) < len(s.frequencies):
        yield Problem(f"needs distinct values, got {as_text(s.frequencies)}", "frequencies")
    for key in ("frequencies", "track_frequencies"):
        if (highest := max(getattr(s, key))) > _highest_resolved(s):
            message = f"{s.n_points} points cannot resolve frequency {highest}"
            remedy = f"stay below {s.n_points / 2:g}, or raise n_points to {2 * highest + 1}"
            yield Problem(f"{message}; {remedy}", key, related=("n_points",))
