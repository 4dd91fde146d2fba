"""Engines simulate circuits. Each imports its libraries only when it makes a simulator."""

from specsweep.engines.protocol import Engine
from specsweep.parts import kinds_in

ENGINES: dict[str, type[Engine]] = kinds_in(__name__, "auto", "numba", "jax", "lightning")
