"""Random streams that depend on a seed and a purpose, and on nothing else."""

import numpy as np


def stream(seed: int, purpose: str, *counters: int) -> np.random.Generator:
    """The generator for one use of a seed. Renaming a purpose changes stored results."""
    key = (*purpose.encode(), *counters)
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key)))
