"""Random designs for judging the forecast: one set to build it on, and one held out."""

import itertools
import random

SPACE = {
    "n_qubits": [3, 4, 5],
    "n_layers": [8, 12, 16, 20],
    "encoding": ["constant", "linear", "binary", "exponential"],
    "entanglement": ["ladder", "ring", "cascade", "cascade_looped", "all_to_all"],
    "init_std": [0.01, 0.1, 1, 10],
    "input_scale": [1, "2pi"],
}
_ALL = [dict(zip(SPACE, row, strict=True)) for row in itertools.product(*SPACE.values())]
_DRAWN = random.Random(2027).sample(_ALL, 160)
BUILT_ON, HELD_OUT = _DRAWN[:80], _DRAWN[80:]
