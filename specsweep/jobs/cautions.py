"""Experiments that are legitimate, but perhaps not what was meant."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from specsweep.circuits import formulas
from specsweep.circuits.attenuation import noisy_range
from specsweep.circuits.gates import ABSENT
from specsweep.circuits.learner import Learner
from specsweep.circuits.models import CircuitModel
from specsweep.circuits.spectrum import (
    can_express,
    highest_frequency,
    is_beyond,
    lattice,
    share_above,
)
from specsweep.criteria import HOLD
from specsweep.data.frequencies import Frequency, components
from specsweep.errors import InputError
from specsweep.settings import SETTINGS, Settings, keys_of
from specsweep.training.course import Duration
from specsweep.training.run_parts import Parts
from specsweep.training.schedules import Cosine
from specsweep.values import as_label, as_text, digest

_ALIASED_SHARE = 0.05
_MOST_WARNINGS = 12


@lru_cache(maxsize=4096)
def _about_spectrum(
    model: CircuitModel, frequencies: tuple[Frequency, ...], n_points: float | None
) -> list[str]:
    circuit, found = model.gates, []
    for feature in range(circuit.n_features):
        reach = highest_frequency(circuit, feature) / (2 * math.pi)
        cycles = {k: abs(components(k)[feature]) for k in frequencies}
        where = f" along feature {feature + 1}" if circuit.n_features > 1 else ""
        if beyond := [k for k in frequencies if is_beyond(circuit, cycles[k], feature)]:
            found.append(
                f"target frequencies {as_text(beyond)} lie beyond the circuit's spectrum, which "
                f"ends at {reach:.3g} cycles{where}; raise n_layers, input_scale or the scales"
            )
        within = (k for k in frequencies if k not in beyond)
        if gaps := [k for k in within if not can_express(circuit, cycles[k], feature)]:
            found.append(
                f"target frequencies {as_text(gaps)} fall in gaps of the circuit's spectrum"
                f"{where}; change the encoding's scales"
            )
        if (
            n_points
            and (share := share_above(circuit, math.pi * n_points, feature)) > _ALIASED_SHARE
        ):
            found.append(
                f"the grid aliases the model: about {share:.0%} of its spectrum{where} lies above "
                f"{n_points / 2:.6g} cycles, so a fit may hold only on the training points; "
                "watch test_loss, or use more points"
            )
    return found


@lru_cache(maxsize=4096)
def _unread_features(model: CircuitModel) -> list[int]:
    circuit = model.gates.light_cone
    inputs = [*map(formulas.feature, range(circuit.n_features)), *circuit.formulas]
    used = {term.feature for gate in circuit.rotations for term in gate.angle} - {ABSENT}
    read = set().union(*(formulas.features_of(inputs[at]) for at in used))
    return sorted(set(range(circuit.n_features)) - read)


@lru_cache(maxsize=4096)
def _period(model: CircuitModel) -> float:
    try:
        return 2 * math.pi / lattice(model.gates.light_cone).spacing
    except InputError:
        return math.inf


@lru_cache(maxsize=4096)
def _noisy_range(model: CircuitModel) -> tuple[float, float] | None:
    if model.trainable_output or not (model.rates or model.size.channels):
        return None
    return noisy_range(model.gates.light_cone)


def _leaves(parts: Parts, low: float, high: float) -> bool:
    """Whether the target leaves a range."""

    def is_outside(least: float, most: float) -> bool:
        return least < low - 1e-12 or most > high + 1e-12

    if not is_outside(*parts.data.label_range):  # which is only a bound
        return False
    labels = parts.data.samples(parts.seeds.phase_seed)[0].y
    return is_outside(labels.min(), labels.max())


def _about(parts: Parts) -> Iterator[str]:
    if isinstance(parts.schedule, Cosine) and parts.schedule.decay_epochs < parts.duration.epochs:
        yield (
            f"the learning rate is 0 from epoch {parts.schedule.decay_epochs:,} on, so nothing "
            "more is learnt and whatever is in the band then counts as holding; raise decay_epochs"
        )
    if parts.is_circuit:
        yield from _about_circuit(parts)
    elif lost := [k for k in parts.tracking.targets if not parts.model.can_reach(components(k))]:
        yield f"target frequencies {as_text(lost)} are not in the spectrum of the series"


def _about_circuit(parts: Parts) -> Iterator[str]:
    model, data = parts.circuit.with_layout(0), parts.data  # one layout speaks for the others
    yield from _about_spectrum(model, parts.tracking.targets, data.points_along_axis)
    if data.n_features > 1 and (unread := _unread_features(model)):
        names = ", ".join(data.column_names[feature] for feature in unread[:8])
        yield (
            f"{len(unread)} feature(s) never reach the observable ({names}); add layers, qubits "
            "or entanglement"
        )
    if data.tested == "beyond" and _period(model) <= np.ptp(data.all_points[:, 0]):
        yield (
            "the circuit repeats itself before the test points end, so its forecast replays the "
            "start of the data; lower input_scale"
        )
    if model.formulas:
        yield (
            "some angles are not linear in x, so the circuit has no fixed spectrum: redundancy "
            "does not apply, and no frequency is marked as out of reach"
        )
    if _leaves(parts, *model.output_range):
        low, high = model.output_range
        yield (
            f"the target leaves the observable's range of {low:.3g} to {high:.3g}, so no "
            "circuit can fit it; scale the target down, or set trainable_output"
        )
    elif (reached := _noisy_range(model)) and not parts.data.classes and _leaves(parts, *reached):
        yield (
            f"noise keeps the output within about {reached[0]:.2g} to {reached[1]:.2g}, which the "
            "target leaves, so its frequencies may never converge; lower the noise or the "
            "target, or set trainable_output"
        )


def _about_records(run: Duration) -> Iterator[str]:
    if 0 < run.epochs <= HOLD:
        yield (
            f"a frequency must stay learnt for {HOLD} epochs to count as converged, which runs "
            "this short cannot show; raise epochs, or give tables a lower --hold"
        )
    elif run.epochs and run.eval_every > max(HOLD, run.epochs / 20):
        yield (
            "the records are so far apart that convergence times will be known only roughly; "
            "lower eval_every"
        )


def _setting_apart(concerned: list[Settings], runs: Sequence[Settings]) -> str:
    """The settings that these runs share and other runs do not."""
    first = concerned[0].record
    shared = (key for key in first if all(run.record[key] == first[key] for run in concerned))
    apart = [key for key in shared if any(run.record[key] != first[key] for run in runs)]
    stated = [key for key in apart if not SETTINGS[key].follows or key in concerned[0].departures]
    # A setting that other runs merely lack, as a network lacks an encoding, is no axis.
    axes = [key for key in stated if len({run.record[key] for run in runs} - {None}) > 1]
    return _named(concerned[0], axes or stated or apart)


def function_of(model: Learner) -> tuple[Any, ...]:
    """All that its settings amount to."""
    if not isinstance(model, CircuitModel):
        return (model,)
    return model.gates, model.initial_scales, model.trainable_output


@lru_cache(maxsize=4096)
def _function_hash(model: CircuitModel) -> int:
    circuit, *rest = function_of(model)
    return hash(repr((circuit.light_cone, rest)))  # as text, since −1 and −2 hash alike


def _twins(designs: Sequence[Settings]) -> Iterator[str]:
    """Designs that differ only in name, or in gates that the observable cannot feel."""
    groups = defaultdict(list)
    for design in (design for design in designs if design.parts.is_circuit):
        others = digest(design.identity(*keys_of("model")))
        groups[others, _function_hash(design.parts.circuit)].append(design)
    for first, second, *_ in (group for group in groups.values() if len(group) > 1):
        keys = [key for key in keys_of("model") if first.record[key] != second.record[key]]
        one, other = (_named(design, keys) for design in (first, second))
        yield f"{one} and {other} give the same function, so such designs will tie in training"


def _named(run: Settings, keys: list[str]) -> str:
    return ", ".join(f"{k}={as_label(run.record[k])}" for k in keys if run.record[k] is not None)


def warnings_for(runs: Sequence[Settings], noun: str = "runs") -> list[str]:
    """Each warning once, with the runs that it concerns."""
    found: defaultdict[str, list[Settings]] = defaultdict(list)
    for run in runs:
        for text in (*_about(run.parts), *_about_records(run.parts.duration)):
            found[text].append(run)
    warnings = []
    for text, concerned in list(found.items())[:_MOST_WARNINGS]:
        which = f" ({apart})" if (apart := _setting_apart(concerned, runs)) else ""
        warnings.append(f"in {len(concerned):,} of {len(runs):,} {noun}{which}, {text}")
    if left_out := len(found) - len(warnings):
        warnings.append(f"and {left_out:,} more like these")
    designs = list({run.design_id: run for run in runs}.values())
    return warnings + list(dict.fromkeys(_twins(designs)))[:_MOST_WARNINGS]
