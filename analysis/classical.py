"""Whether redundancy explains the bias, from the results of jobs/classical.yaml.

python analysis/classical.py results/classical

The rules are those of claims.py. If redundancy is the cause, a series that is weighted by it has
the circuit's bias, and a flat one has none.
"""

import sys

from claims import LITTLE_BIAS, SOME_BIAS, Claim, Evidence, claims_table, minus

import specsweep
from specsweep.tables.fitting import plain_text

NEAR_ZERO = {"above": -LITTLE_BIAS, "below": LITTLE_BIAS}


def circuit(e: Evidence, encoding: str):
    return e.bias(model="circuit", encoding=encoding)


def series(e: Evidence, weights: str, encoding: str):
    return e.bias(model="fourier", fourier_weights=weights, encoding=encoding)


CLAIMS = [
    Claim(
        "Weighted series, constant encoding: low frequencies come first",
        "bias",
        lambda e: series(e, "redundancy", "constant"),
        above=SOME_BIAS,
    ),
    Claim(
        "Weighted series, exponential encoding: equal rates",
        "bias",
        lambda e: series(e, "redundancy", "exponential"),
        **NEAR_ZERO,
    ),
    Claim(
        "Flat series, constant encoding: equal rates",
        "bias",
        lambda e: series(e, "flat", "constant"),
        **NEAR_ZERO,
    ),
    Claim(
        "The weighted series has as much bias as the circuit",
        "series minus circuit, constant encoding",
        lambda e: minus(series(e, "redundancy", "constant"), circuit(e, "constant")),
        **NEAR_ZERO,
    ),
    Claim(
        "The exponential circuit has less bias than a network of equal size",
        "network minus circuit",
        lambda e: minus(e.bias(model="mlp"), circuit(e, "exponential")),
        above=SOME_BIAS,
    ),
    Claim(
        "So has the constant one",
        "network minus circuit",
        lambda e: minus(e.bias(model="mlp"), circuit(e, "constant")),
        above=SOME_BIAS,
    ),
]

if __name__ == "__main__":
    print(plain_text(claims_table(specsweep.load(sys.argv[1]), {}, CLAIMS)))
