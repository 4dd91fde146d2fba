"""The redundancy R(ω) of a design, from its settings alone."""

import math
from functools import lru_cache

import numpy as np
import polars as pl

from specsweep.arrays import Floats
from specsweep.circuits.models import CircuitModel
from specsweep.circuits.spectrum import Lattice, lattice, log10_redundancy
from specsweep.errors import InputError
from specsweep.measurements.series import redundancy_columns
from specsweep.settings import Settings


def redundancy(settings: Settings) -> pl.DataFrame:
    """The redundancy R(ω): how many terms of the circuit's expansion have each frequency ω.

    `log10_redundancy` is the paper's count. `log10_effective_redundancy` counts only encoding
    gates in the observable's backward light cone, and is −∞ where those cannot reach.

    Example:
        print(specsweep.redundancy(settings))
    """
    if not isinstance(settings, Settings):
        raise InputError(
            f"redundancy needs specsweep.Settings(...), got {type(settings).__name__}; "
            "for results, see redundancy_correlation"
        )
    return pl.DataFrame(redundancy_columns(settings.parts.circuit)[1])


@lru_cache(maxsize=64)
def _log_shares(model: CircuitModel) -> tuple[Lattice, Floats]:
    circuit = model.gates.light_cone
    on = lattice(circuit)
    logs = log10_redundancy(circuit, on) * math.log(10)
    return on, np.append(logs - np.logaddexp.reduce(np.append(logs, logs[1:])), [-np.inf] * 2)


def log10_share(settings: Settings, frequencies: Floats) -> Floats:
    """log₁₀ (R / ΣR) at frequencies in cycles, from the effective count, linear between its ω."""
    on, logs = _log_shares(settings.parts.circuit)
    places = np.minimum(np.round(2 * np.pi * frequencies / on.spacing, 9), on.extent + 1)
    below, part = places.astype(int), places % 1
    with np.errstate(divide="ignore"):
        mixed: Floats = np.logaddexp(logs[below] + np.log1p(-part), logs[below + 1] + np.log(part))
    return mixed / math.log(10)
