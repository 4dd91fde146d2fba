"""Experiments that are legitimate, but perhaps not what was meant."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from specsweep.circuits.observables import parse_observable
from specsweep.circuits.reuploading import Blueprint, build_circuit
from specsweep.circuits.spectrum import can_express, highest_frequency, share_above
from specsweep.settings import Settings
from specsweep.training.data import Target
from specsweep.values import as_label

_ALIASED_SHARE = 0.05
_MOST_WARNINGS = 12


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


def _setting_apart(concerned: list[Settings], runs: Sequence[Settings]) -> str:
    """The settings that these runs share and other runs do not."""
    first = concerned[0].record
    shared = (key for key in first if all(run.record[key] == first[key] for run in concerned))
    apart = [key for key in shared if any(run.record[key] != first[key] for run in runs)]
    return ", ".join(f"{key}={as_label(first[key])}" for key in apart if first[key] is not None)


def warnings_for(runs: Sequence[Settings]) -> list[str]:
    """Each warning once, with the runs that it concerns."""
    found: defaultdict[str, list[Settings]] = defaultdict(list)
    for run in runs:
        spectrum = _about_spectrum(run.blueprint, run.frequencies, run.n_points)
        for text in (*spectrum, *_about_range(run)):
            found[text].append(run)
    warnings = []
    for text, concerned in list(found.items())[:_MOST_WARNINGS]:
        which = f" ({apart})" if (apart := _setting_apart(concerned, runs)) else ""
        warnings.append(f"in {len(concerned):,} of {len(runs):,} runs{which}, {text}")
    left_out = len(found) - len(warnings)
    return warnings + [f"and {left_out:,} more like these"] * bool(left_out)
