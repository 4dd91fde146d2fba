"""Experiments that are legitimate, but perhaps not what was meant."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from specsweep.circuits.observables import parse_observable
from specsweep.circuits.reuploading import Blueprint, build_circuit
from specsweep.circuits.spectrum import can_express, highest_frequency, share_above
from specsweep.settings import Settings
from specsweep.training.data import Target

_ALIASED_SHARE = 0.05


@lru_cache(maxsize=4096)
def _about_spectrum(blueprint: Blueprint, frequencies: tuple[int, ...], n_points: int) -> list[str]:
    circuit, found = build_circuit(blueprint), []
    reach = highest_frequency(circuit) / (2 * math.pi)
    if beyond := [k for k in frequencies if k > reach * (1 + 1e-12)]:
        found.append(
            f"target frequencies {beyond} lie beyond the circuit's spectrum, which ends at "
            f"{reach:.3g} cycles; raise n_layers, input_scale or the encoding's scales"
        )
    within = (k for k in frequencies if k not in beyond)
    if gaps := [k for k in within if not can_express(circuit, k)]:
        found.append(
            f"target frequencies {gaps} fall in gaps of the circuit's spectrum; "
            "change the encoding's scales"
        )
    if (share := share_above(circuit, math.pi * n_points)) > _ALIASED_SHARE:
        found.append(
            f"the grid aliases the model: about {share:.0%} of its spectrum lies above "
            f"{n_points / 2:g} cycles, so a fit may hold only on the {n_points} training points; "
            "watch test_loss, or raise n_points"
        )
    return found


def _about_range(settings: Settings) -> Iterator[str]:
    bound = sum(abs(term.weight) for term in parse_observable(settings.observable)) * (1 + 1e-12)
    if sum(map(abs, settings.amplitudes)) > bound:
        x = np.arange(settings.n_points) / settings.n_points
        if np.abs(Target.of(settings).sample(x).y).max() > bound:
            yield (
                f"the target leaves the observable's range of ±{bound:.3g}, so no circuit can "
                "fit it; lower amplitudes"
            )


def warnings_for(runs: Iterable[Settings]) -> list[str]:
    """Each warning once, with the number of runs that it concerns."""
    counts: Counter[str] = Counter()
    for run in runs:
        counts.update(_about_spectrum(run.blueprint, run.frequencies, run.n_points))
        counts.update(_about_range(run))
    return [f"in {n:,} run{'s' * (n != 1)}, {text}" for text, n in counts.items()]
