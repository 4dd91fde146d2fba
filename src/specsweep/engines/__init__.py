"""Engines simulate circuits. Each is a module with a `Simulator`, imported only when used."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Protocol, TypeVar

from specsweep.arrays import Floats
from specsweep.circuits.gates import Circuit

ENGINES = ("numba", "jax", "lightning")

Function = TypeVar("Function", bound=Callable[..., Any])


class Simulator(Protocol):
    """One circuit on one engine. `points` has shape (points, features); all arrays are float64."""

    def outputs(self, parameters: Floats, points: Floats) -> Floats:
        """f(θ, x) at each point."""

    def gradient(
        self, parameters: Floats, points: Floats, slope: Floats, offset: Floats
    ) -> tuple[Floats, Floats]:
        """The outputs f, and Σ_j (slope_j · f_j + offset_j) ∇f_j.

        That is the gradient of any loss that is quadratic in each output, found without waiting
        for all outputs first. A zero slope gives a plain vector-Jacobian product.
        """

    def compile(self, function: Function) -> Function:
        """A pure array function, such as an optimiser's update, as this engine runs it best."""


def simulator(circuit: Circuit, engine: str = "numba", precision: str = "float64") -> Simulator:
    made: Simulator = import_module(f"{__name__}.{engine}").Simulator(circuit, precision)
    return made
