"""Expressibility (Sim, Johnson and Aspuru-Guzik, 2019): the KL divergence from Haar fidelities.

Fidelities F = |⟨ψ(θ)|ψ(θ′)⟩|² of random pairs are binned, and compared with the Haar law
P(F > a) = (1 − a)^(d − 1). Lower is more expressive.
"""

from typing import Annotated

import numpy as np

from specsweep import values
from specsweep.arrays import Floats, Integers
from specsweep.measurements.measuring import (
    Columns,
    Cost,
    DesignFigure,
    Subject,
)
from specsweep.measurements.sampling import Input, Samples, random_states, states_cost
from specsweep.parts import Setting
from specsweep.randomness import stream
from specsweep.training.run_parts import Parts

_RESAMPLES = 200


def _log_haar(bins: int, dim: int) -> Floats:
    """In logarithms, since the upper bins underflow from about eight qubits."""
    with np.errstate(divide="ignore"):
        above = (dim - 1) * np.log1p(-np.linspace(0, 1, bins + 1))
    logs: Floats = above[:-1] + np.log(-np.expm1(np.diff(above)))
    return logs


def _divergence(counts: Integers, log_haar: Floats) -> Floats:
    shares = counts / counts.sum(axis=-1, keepdims=True)
    total: Floats = np.sum(shares * (np.log(np.where(counts, shares, 1)) - log_haar), axis=-1)
    return total


class Expressibility(DesignFigure):
    name = "expressibility"
    meaning = "KL divergence from Haar fidelities; lower is more expressive."
    beside = ("haar_value",)
    depends_on = ("model",)
    first_options = ("pairs", "bins", "x")

    pairs: Samples = 5000
    bins: Annotated[int, Setting(values.whole(2, 10_000), "Of the fidelities' histogram.")] = 75
    x: Input = 0.0

    def cost(self, parts: Parts) -> Cost:
        return states_cost(parts, 2 * self.pairs)

    def measure(self, subject: Subject) -> Columns:
        model, pairs, bins = subject.model, self.pairs, self.bins
        sides = (random_states(model, pairs, self.x, purpose) for purpose in ("bra", "ket"))
        overlaps = np.concatenate([np.vecdot(bra, ket) for bra, ket in zip(*sides, strict=True)])
        counts = np.histogram(np.minimum(np.abs(overlaps) ** 2, 1), bins, (0, 1))[0]
        log_haar, generator = _log_haar(bins, 2**model.circuit.n_qubits), stream(0, "bootstrap")
        again, haar = (
            _divergence(generator.multinomial(pairs, shares / shares.sum(), _RESAMPLES), log_haar)
            for shares in (counts, np.exp(log_haar))
        )
        return {
            "expressibility": np.array([_divergence(counts, log_haar)]),
            "standard_error": np.array([again.std(ddof=1)]),
            "haar_value": np.array([haar.mean()]),  # not zero, from so many pairs
        }
