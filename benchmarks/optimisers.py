"""What an epoch of each optimiser costs, in epochs of Adam, on one core.

python benchmarks/optimisers.py
"""

import statistics
import time

import specsweep

EPOCHS = 500
OPTIMISERS = {
    "adam": {},
    "cosine schedule": {"schedule": "cosine"},
    "gauss_newton": {"optimizer": "gauss_newton"},
}


def epoch_seconds(settings: specsweep.Settings) -> float:
    """Of whole calls of `train`, as the median over three seeds."""
    specsweep.train(settings.replace(epochs=1))
    times = []
    for seed in range(3):
        started = time.perf_counter()
        specsweep.train(settings.replace(epochs=EPOCHS, seed=seed))
        times.append((time.perf_counter() - started) / EPOCHS)
    return statistics.median(times)


if __name__ == "__main__":
    print(f"| encoding | {' | '.join(OPTIMISERS)} |\n{'| --- ' * (len(OPTIMISERS) + 1)}|")
    for encoding in ("constant", "linear", "exponential"):
        base = specsweep.Settings(encoding=encoding)
        times = [epoch_seconds(base.replace(**changes)) for changes in OPTIMISERS.values()]
        cells = (f"{1e3 * each:.2f} ms ({each / times[0]:.1f}×)" for each in times)
        print(f"| {encoding} | {' | '.join(cells)} |", flush=True)
