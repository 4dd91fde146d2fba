"""Optimisers, one module each. `stepping.py` says what one is."""

from specsweep.parts import kinds_in
from specsweep.training.optimisers.stepping import Optimiser

OPTIMISERS: dict[str, type[Optimiser]] = kinds_in(__name__, "adam", "sgd", "gauss_newton")
