"""Put a run's parts together from flat settings, and refuse what does not fit."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

from specsweep.attachments import Attachment
from specsweep.circuits.family.reuploading import Reuploading
from specsweep.circuits.learner import Learner
from specsweep.circuits.models import CircuitModel
from specsweep.circuits.pennylane.traced import Traced
from specsweep.classical.base import Classical, MatrixEngine, Quantum
from specsweep.data.datasets import Dataset
from specsweep.data.made_up import MadeUp
from specsweep.data.own_target import OwnTarget
from specsweep.data.sources import DataSource, Tracking
from specsweep.errors import InputError, Problem
from specsweep.own_code.functions import OwnFunction
from specsweep.parts import Part
from specsweep.settings.catalogue import SETTINGS, SLOTS
from specsweep.training.course import Batches, Duration, Seeds
from specsweep.training.estimator import Estimator
from specsweep.training.losses import LOSSES
from specsweep.training.optimisers.own_optimiser import OwnOptimiser
from specsweep.training.optimisers.stepping import WithLearningRate
from specsweep.training.run_parts import Parts


class Assembled(NamedTuple):
    parts: Parts
    record: dict[str, Any]  # every setting, with None for those that have no effect
    departures: dict[str, Any]  # those that have an effect and differ from their defaults


class Stored(NamedTuple):
    """A value as a stored run had it. It is neither checked again nor compared with a default."""

    value: Any


class _Bench:
    """Makes parts from the settings that were stated, and notes what each of them took."""

    def __init__(self, stated: Mapping[str, Any]) -> None:
        self._stated = stated
        self.problems: list[Problem] = []
        self.record: dict[str, Any] = dict.fromkeys(SETTINGS)
        self.defaults: dict[str, Any] = {}

    def _filled[P: Part](
        self, kind: type[P], stated: Mapping[str, Any], context: dict[str, Any]
    ) -> P:
        known = SimpleNamespace(**context)
        for key, setting in kind.settings.items():
            if isinstance(stated.get(key), Stored):
                default, value = None, stated[key].value
            else:
                default = setting.follows.value(known) if setting.follows else setting.default
                value = stated.get(key, default)
            self.defaults[key] = default
            setattr(known, key, value)
        fields = {field: value for field, value in vars(known).items() if field in kind.fields}
        return kind(**fields)

    def part[P: Part](self, kind: type[P], **context: Any) -> P:
        """`context` is what it may need from other parts."""
        part = self._filled(kind, self._stated, context)
        was_checked = any(isinstance(self._stated.get(key), Stored) for key in kind.settings)
        if not was_checked and (problems := list(part.conflicts())):
            self.problems += problems
            return part
        idle = set(part.idle())
        effective = {key: getattr(part, key) for key in kind.settings if key not in idle}
        if not (was_checked or idle.isdisjoint(self._stated)):  # or equal ids could differ
            part = self._filled(kind, effective, context)
        part = part.canonical()
        self.record.update((key, getattr(part, key)) for key in effective)
        return part

    def chosen(self, slot: str, **context: Any) -> Any:
        key = SLOTS[slot].key
        self.defaults[key] = SETTINGS[key].default
        self.record[key] = choice = self._stated.get(key, self.defaults[key])
        if isinstance(choice, OwnFunction):
            return self.part(OwnOptimiser, function=choice)
        return self.part(SLOTS[slot].kinds[choice], **context)

    def data(self) -> DataSource:
        if "dataset" in self._stated:
            return self.part(Dataset)
        if isinstance(self._stated.get("target"), Attachment):
            return self.part(OwnTarget)
        return self.part(MadeUp)

    def model(self, n_features: int) -> Learner:
        kind: type[CircuitModel] = Traced if "circuit" in self._stated else Reuploading
        family = SLOTS["family"].kinds[self._stated.get("model", Quantum.name)]
        if not issubclass(family, Classical):
            self.chosen("family")
            return self.part(kind, n_features=n_features)
        # A network reads none of the circuit's settings, but takes its default size from them all.
        read = family.read_of_circuit
        aside = _Bench({k: value for k, value in self._stated.items() if k in read or not read})
        beside = aside.part(kind, n_features=n_features)
        aside.raise_problems()
        self.record.update((key, aside.record[key]) for key in read)
        self.defaults.update(aside.defaults)
        is_squashed = LOSSES[self._stated.get("loss", SETTINGS["loss"].default)].is_for_classes
        made: Learner = self.chosen(
            "family", n_features=n_features, beside=beside, is_squashed=is_squashed
        )
        return made

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(*self.problems)


def some_inputs(stated: Mapping[str, Any]) -> tuple[tuple[float, ...], ...]:
    """A few values of u that a run's circuit will get."""
    bench = _Bench(stated)
    data = bench.data()
    bench.raise_problems()
    scale, shift = (stated.get(k, SETTINGS[k].default) for k in ("input_scale", "input_shift"))
    return tuple(map(tuple, (scale * data.some_points + shift).tolist()))


def _engine(model: Learner, bench: _Bench, unused: _Bench) -> Any:
    if isinstance(model, Classical):
        return (bench if model.takes_precision else unused).part(MatrixEngine)
    return bench.chosen("engine")


def assemble(stated: Mapping[str, Any]) -> Assembled:
    """From values that have been read, with attachments in the place of files."""
    bench, unused = _Bench(stated), _Bench({})  # what the run has no use for gets its defaults
    data = bench.data()
    model = bench.model(data.n_features)
    start = (bench if model.reads_start else unused).chosen("start")
    duration = bench.part(Duration)
    bench.raise_problems()

    loss = bench.chosen("loss", output_range=model.output_range)
    data = data.fitted_to(model.output_range, to_the_ends=loss.is_for_classes)
    training = bench if duration.epochs else unused
    optimiser = training.chosen("optimiser", epochs=duration.epochs)
    scheduling = training if isinstance(optimiser, WithLearningRate) else unused
    schedule = scheduling.chosen("schedule", epochs=duration.epochs)
    batches = training.part(Batches, n_train=data.n_train)
    estimator = (unused if isinstance(model, Classical) else training).part(Estimator)
    is_random = start.is_random or model.has_random_layout
    is_random |= batches.count > 1 or not estimator.is_exact
    seeds = bench.part(Seeds, training_is_random=is_random, data_is_random=data.is_random)
    if not is_random:  # `phase_seed` cannot be left to follow a seed that is not recorded
        bench.defaults["phase_seed"] = None
    parts = Parts(
        model=model.with_layout(seeds.seed),
        start=start,
        data=data,
        loss=loss,
        estimator=estimator,
        optimiser=optimiser,
        schedule=schedule,
        batches=batches,
        duration=duration,
        tracking=bench.part(Tracking, data=data, phase_seed=seeds.phase_seed),
        engine=_engine(model, bench, unused),
        seeds=seeds,
    )
    bench.problems += parts.conflicts()
    bench.raise_problems()
    effective = ((key, value) for key, value in bench.record.items() if value is not None)
    departures = {key: value for key, value in effective if value != bench.defaults[key]}
    return Assembled(parts, bench.record, departures)
