"""How one run's time and memory grow with its size, and a worker's memory with its runs.

python benchmarks/growth.py
"""

import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psutil

import specsweep
from specsweep.sweep.tasks import Task, perform

# Too wide a spectrum for fewer points to stand in, even at ten times as many.
BASE = specsweep.Settings(encoding="exponential", input_scale="2pi", epochs=500)


def one_run(changes: dict) -> str:
    specsweep.train(BASE.replace(epochs=1))
    started = time.perf_counter()
    specsweep.train(BASE.replace(**changes))
    seconds = time.perf_counter() - started
    return f"{seconds:.2f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB"


def many_points(count: int) -> str:
    return one_run({"encoding": "constant", "input_scale": 1, "n_points": count, "epochs": 1000})


def two_cores(qubits: int) -> str:
    wide = BASE.replace(n_qubits=qubits, n_layers=3, n_points=64, entanglement="ring")
    specsweep.train(wide.replace(epochs=0))
    cores, times = sorted(os.sched_getaffinity(0)), []
    for count in (1, 2):
        os.sched_setaffinity(0, cores[:count])
        started = time.perf_counter()
        specsweep.train(wide.replace(epochs=2 ** (22 - qubits)))
        times.append(time.perf_counter() - started)
    return f"{times[0] / times[1]:.2f} times as fast on two cores"


def fifty_runs() -> str:
    sizes = []
    for seed in range(50):
        list(perform([Task(specsweep.Settings(seed=seed), ())]))
        sizes.append(psutil.Process().memory_info().rss / 2**20)
    return f"{sizes[4]:.0f} MiB after 5 of the paper's runs, {sizes[-1]:.0f} MiB after 50"


if __name__ == "__main__":
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for changes in ({}, {"n_points": 2000}, {"n_layers": 200}, {"epochs": 5000}):
            print(f"{changes or 'base'}: {fresh.submit(one_run, changes).result()}")
        for count in (100_000, 300_000, 400_000, 1_000_000):
            print(f"the defaults at {count:,} points: {fresh.submit(many_points, count).result()}")
        for qubits in (14, 16, 18):
            print(f"{qubits} qubits: {fresh.submit(two_cores, qubits).result()}")
        print(fresh.submit(fifty_runs).result())
