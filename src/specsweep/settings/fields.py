"""The `Settings` class: every setting with its default and reader, and the ids that follow."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from specsweep import limits, values
from specsweep.attachments import Attachment
from specsweep.circuits.ansatzes import ANSATZES
from specsweep.circuits.encodings import ENCODINGS, SCALES
from specsweep.circuits.entanglement import ENTANGLERS, LAYOUTS
from specsweep.circuits.gates import Circuit
from specsweep.circuits.observables import read_observable
from specsweep.circuits.reuploading import Blueprint, build_circuit
from specsweep.data.datasets import open_dataset
from specsweep.data.targets import WAVES
from specsweep.engines import ENGINES
from specsweep.errors import InputError, Problem
from specsweep.randomness import stream
from specsweep.settings import readers, rules
from specsweep.settings.files import Files
from specsweep.settings.readers import Frequency
from specsweep.values import list_of, name, name_or_list, whole

SEEDS = ("seed", "phase_seed")
# These only say how an attachment was made from its file. Its content is what counts for the id.
_RECIPES = {"circuit": ("weights_shape", "circuit_args"), "dataset": ("x_columns", "y_column")}


def _setting(default: Any, read: values.Reader[Any]) -> Any:
    return field(default=default, metadata={"read": read})


def _raise(*groups: Iterable[Problem]) -> None:
    if problems := [problem for group in groups for problem in group]:
        raise InputError(*problems)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Settings:
    """One experiment: a circuit, a target or data set, and how to train.

    The defaults are the paper's baseline. Run ids leave out values equal to a default, so that
    a new setting changes no id; for the same reason a default can never change.
    """

    circuit: Attachment | None = _setting(None, readers.circuit)
    weights_shape: tuple[int | str, ...] | None = _setting(None, readers.shape)
    circuit_args: str = _setting("{}", readers.arguments)
    n_qubits: int = _setting(5, whole(1, limits.QUBITS))
    n_layers: int = _setting(20, whole(0, limits.LAYERS))
    ansatz: str = _setting("ry_rx", name(ANSATZES))
    encoding: Any = _setting("constant", name_or_list(ENCODINGS, readers.scale_or_row, "[1, 3, 9]"))
    encoding_axis: str = _setting("x", name("xyz"))
    layer_scales: str | tuple[float, ...] = _setting(
        "constant", name_or_list(SCALES, values.angle, "[1, 2]")
    )
    input_scale: float = _setting(1.0, values.angle)
    trainable_scales: bool = _setting(False, readers.switch)
    entanglement: str | tuple[tuple[int, int], ...] = _setting(
        "ladder", name_or_list([*LAYOUTS, "random"], readers.pair, "[[0, 1], [1, 2]]")
    )
    n_entanglers: int = _setting(None, whole(0, 1000))
    entangler: str = _setting("cnot", name(ENTANGLERS))
    observable: str = _setting("Z0", read_observable)
    trainable_output: bool = _setting(False, readers.switch)
    init: str = _setting("normal", name(["normal", "uniform"]))
    init_std: float = _setting(1.0, lambda value: values.non_negative(values.angle(value)))

    dataset: Attachment | None = _setting(None, readers.dataset)
    x_columns: tuple[str, ...] = _setting(("x",), readers.columns)
    y_column: str = _setting("y", readers.column)
    test_share: float = _setting(0.2, readers.share)
    target: str = _setting("sines", name(WAVES))
    frequencies: tuple[Frequency, ...] = _setting(None, list_of(readers.frequency, "[1, 9]"))
    amplitudes: tuple[float, ...] = _setting(None, list_of(readers.amplitude, "[0.5, 0.25]"))
    phases: str | tuple[float, ...] = _setting(
        "random", name_or_list(["random"], values.angle, "[0, pi/2]")
    )
    n_points: int = _setting(200, whole(3, limits.POINTS))
    noise_std: float = _setting(0.0, values.non_negative)

    optimizer: str = _setting("adam", name(["adam", "sgd"]))
    learning_rate: float = _setting(5e-4, values.positive)
    momentum: float = _setting(0.0, readers.share)
    beta1: float = _setting(0.9, readers.share)
    beta2: float = _setting(0.999, readers.share)
    batch_size: int | None = _setting(None, readers.batch_size)
    epochs: int = _setting(5000, whole(0, limits.EPOCHS))
    eval_every: int = _setting(5, whole(1, limits.EPOCHS))
    track_frequencies: tuple[Frequency, ...] = _setting(None, list_of(readers.frequency, "[0, 2]"))
    engine: str = _setting("auto", name(["auto", *ENGINES]))
    precision: str = _setting("float64", name(["float64", "float32"]))
    seed: int = _setting(0, readers.read_seed)
    phase_seed: int = _setting(None, readers.read_seed)

    def __init__(self, **given: Any) -> None:
        """Any setting by name. None asks for the default."""
        stated = {key: value for key, value in given.items() if value is not None}
        self._fill(values.read_keys(stated, READERS, "setting"), Files())

    @classmethod
    def from_read_values(cls, stated: Mapping[str, Any], files: Files) -> "Settings":
        """Skip the reading of values that have already been through `READERS`."""
        settings = cls.__new__(cls)
        settings._fill(stated, files)
        return settings

    def _fill(self, stated: Mapping[str, Any], files: Files) -> None:
        own = self.__dict__
        located = {key: files.located(stated[key]) for key in _RECIPES if key in stated}
        own.update(stated, _stated={**stated, **located})
        own["frequencies"] = self.frequencies or rules.DERIVED["frequencies"](self)
        if isinstance(own.get("dataset"), str):
            own["dataset"] = files.dataset(self.dataset, self.x_columns, self.y_column)
        if not isinstance(own.get("circuit"), Attachment | None):
            recipe = self.weights_shape, self.circuit_args, self.n_features
            own["circuit"] = files.circuit(self.circuit, *recipe)
        _raise(
            rules.circuit_conflicts(self), rules.target_conflicts(self), self._feature_conflicts()
        )
        own.update({key: derive(self) for key, derive in rules.DERIVED.items() if key not in own})
        _raise(rules.tracking_conflicts(self))
        own["track_frequencies"] = tuple(
            sorted({*self.track_frequencies, *self.target_frequencies})
        )
        # What is outside the id must not be readable, or equal ids could give other numbers.
        idle = [key for key, value in self.record.items() if value is None]
        for key in idle:
            own[key] = rules.DERIVED[key](self) if key in rules.DERIVED else _DEFAULTS[key]

    def _feature_conflicts(self) -> Iterable[Problem]:
        traced = isinstance(self.__dict__["_stated"].get("circuit"), Attachment)
        if traced and self.build_circuit().n_features != self.n_features:
            yield Problem("was traced for another number of features; name its file", "circuit")

    def replace(self, **changes: Any) -> "Settings":
        """A validated copy. Defaults that follow other settings are worked out anew."""
        stated = dict(self.__dict__["_stated"])
        for key, recipe in _RECIPES.items():
            if changes.keys().isdisjoint(recipe):  # a file may have changed or gone since
                stated[key] = getattr(self, key)
            elif isinstance(stated.get(key), Attachment) and key not in changes:
                raise InputError(
                    Problem(f"name its file again to change {' or '.join(recipe)}", key)
                )
        return Settings(**stated | changes)

    @property
    def n_features(self) -> int:
        return len(self.x_columns if self.dataset else rules.components(self.frequencies[0]))

    @property
    def n_train(self) -> int:
        if not self.dataset:
            return int(self.n_points**self.n_features)
        dataset = open_dataset(self.dataset)
        return len(dataset.everything.y) - dataset.held_out(self.test_share)

    @property
    def n_batches(self) -> int:
        return -(-self.n_train // self.batch_size) if self.batch_size and self.epochs else 1

    @property
    def target_frequencies(self) -> tuple[Frequency, ...]:
        return rules.target_frequencies(self)

    @property
    def attachments(self) -> list[Attachment]:
        return [each for each in (self.circuit, self.dataset) if each]

    @cached_property
    def record(self) -> dict[str, Any]:
        """Every setting, with None for those that have no effect on this run."""
        idle = set(rules.without_effect(self))
        return {key: None if key in idle else getattr(self, key) for key in READERS}

    @cached_property
    def departures(self) -> dict[str, Any]:
        """The settings that have an effect and differ from their defaults."""
        defaults = _DEFAULTS | {key: derive(self) for key, derive in rules.DERIVED.items()}
        defaults["phase_seed"] = self.record["seed"]
        return {k: value for k, value in self.record.items() if value not in (None, defaults[k])}

    def identity(self, *without: str) -> dict[str, Any]:
        """What ids hash."""
        skipped = {*without, *(key for recipe in _RECIPES.values() for key in recipe)}
        kept = {key: value for key, value in self.departures.items() if key not in skipped}
        return kept | {key: kept[key].digest for key in _RECIPES if key in kept}

    @cached_property
    def run_id(self) -> str:
        return values.digest(self.identity())

    @cached_property
    def design_id(self) -> str:
        """The id that all seeds of this experiment share."""
        return values.digest(["design", self.identity(*SEEDS)])

    @property
    def subject_id(self) -> str:
        """What a measurement of the design is of: the design, or one random layout of it."""
        random = rules.has_random_layout(self)
        return values.digest([self.design_id, self.seed]) if random else self.design_id

    @property
    def blueprint(self) -> Blueprint:
        named = (getattr(self, key) for key in Blueprint._fields[:-1])
        return Blueprint._make([*named, self.seed if rules.has_random_layout(self) else 0])

    def build_circuit(self) -> Circuit:
        return build_circuit(self.blueprint)

    def stream(self, purpose: str, *counters: int) -> np.random.Generator:
        """Random numbers that follow the seed, as far as the run's id does."""
        return stream(self.record["seed"] or 0, purpose, *counters)

    def to_json(self) -> str:
        return json.dumps(self.record, default=str)

    @classmethod
    def from_json(cls, text: str, fetch: Callable[[str], bytes] | None = None) -> "Settings":
        """`fetch` gives an attachment's content by its digest."""
        record = json.loads(text)
        for key in filter(record.get, _RECIPES):
            if fetch is None:
                raise InputError(Problem("is kept in the result folder; use results.run(id)", key))
            record[key] = Attachment.named(record[key], fetch)
        # Through `departures`, so that derived defaults go on following in `replace`.
        return cls.from_read_values(cls(**record).departures, Files())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.run_id == other.run_id

    def __hash__(self) -> int:
        return hash(self.run_id)

    def __getstate__(self) -> dict[str, Any]:
        """Workers get a user's circuit as gates, never as code."""
        contents = {key: getattr(self, key) for key in _RECIPES}
        return self.__dict__ | {"_stated": self.__dict__["_stated"] | contents}

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{k}={v!r}' for k, v in self.departures.items())})"


READERS: dict[str, values.Reader[Any]] = {f.name: f.metadata["read"] for f in fields(Settings)}
_DEFAULTS = {f.name: f.default for f in fields(Settings)}
