"""An epoch with 1,000 shots at the paper's size, beside parameter shift on lightning.qubit.

python benchmarks/shots.py

PennyLane is timed on a few points, and that time is scaled to all of them.
"""

import time

import pennylane as qml
from peers import launch

import specsweep

SHOTS, POINTS_TIMED, EPOCHS = 1000, 3, 100
OURS = {
    "parameter shift": {},
    "parameter shift, `depolarizing: 0.002`": {"depolarizing": 0.002},
    "parameter shift, exponential encoding": {"encoding": "exponential"},
}


def pennylane_seconds() -> float:
    run = specsweep.train(specsweep.Settings(epochs=0))
    qnode, weights = run.to_pennylane("lightning.qubit", diff_method="parameter-shift", shots=SHOTS)
    points = run.fits.filter(split="train").select("x", "target").rows()
    started = time.perf_counter()
    for x, y in points[-POINTS_TIMED:]:
        qml.grad(lambda w, x=x, y=y: (qnode(w, x) - y) ** 2)(weights)
    return (time.perf_counter() - started) * len(points) / POINTS_TIMED


def epoch_seconds(settings: specsweep.Settings) -> float:
    specsweep.train(settings.replace(epochs=1))
    started = time.perf_counter()
    specsweep.train(settings.replace(epochs=EPOCHS))
    return (time.perf_counter() - started) / EPOCHS


if __name__ == "__main__":
    launch.hold_to_one_core()
    theirs = pennylane_seconds()
    print("| who | an epoch | ratio |\n| --- | --- | --- |")
    print(f"| PennyLane on lightning.qubit, without noise | {theirs:.0f} s | |")
    for name, changes in OURS.items():
        ours = epoch_seconds(specsweep.Settings(shots=SHOTS, **changes))
        print(f"| specsweep: {name} | {1e3 * ours:.1f} ms | {theirs / ours:,.0f}× |")
