"""The cost of the driver and of Ray, over many short runs.

    python benchmarks/many_runs.py [RUNS] [SECONDS_A_RUN]

Compares the wall time of `specsweep run` with the time that its runs spent in the workers.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import psutil

import specsweep

CIRCUIT = {"n_qubits": 3, "n_layers": 10, "frequencies": [1, 3], "eval_every": 50}


def epochs_for(seconds: float) -> int:
    def timed(epochs: int) -> float:
        started = time.perf_counter()
        specsweep.train(specsweep.Settings(**CIRCUIT, epochs=epochs), verify=True)
        return time.perf_counter() - started

    fixed, longer = (min(timed(epochs) for _ in range(5)) for epochs in (1, 5001))
    return max(1, round(5000 * (seconds - fixed) / (longer - fixed)))


def watch(driver: psutil.Popen, temporary: Path) -> dict[str, float]:
    peaks = dict.fromkeys(["driver", "cpu", "worker", "files", "bytes"], 0.0)
    while True:
        with contextlib.suppress(psutil.TimeoutExpired):
            if driver.wait(3):
                sys.exit("the sweep failed")
            return peaks
        with contextlib.suppress(psutil.Error, OSError):
            workers = [p for p in driver.children(True) if "Specsweep" in " ".join(p.cmdline())]
            entries = list(temporary.rglob("*"))
            now = {
                "driver": driver.memory_info().rss,
                "cpu": sum(driver.cpu_times()[:2]),
                "worker": max((worker.memory_info().rss for worker in workers), default=0),
                "files": len(entries),
                "bytes": sum(path.lstat().st_size for path in entries),
            }
            peaks = {key: max(peaks[key], now[key]) for key in peaks}


def sweep(folder: Path, runs: int, epochs: int) -> dict[str, float]:
    job, out, temporary = folder / "job.yaml", folder / f"out{runs}", folder / "t"
    job.write_text(f"fixed: {CIRCUIT | {'epochs': epochs}}\nseeds: {runs}\n")
    temporary.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "specsweep", "run", job, "--out", out]
    environment = os.environ | {"RAY_TMPDIR": str(temporary)}
    started = time.perf_counter()
    figures = watch(psutil.Popen(command, stdout=subprocess.DEVNULL, env=environment), temporary)
    figures["wall"] = time.perf_counter() - started
    seconds = pl.scan_parquet(out / "runs" / "*.parquet").select("seconds").collect()["seconds"]
    return figures | {"work": seconds.sum()}


def main(runs: int = 10_000, seconds: float = 0.1) -> None:
    cores, epochs = len(psutil.Process().cpu_affinity()), epochs_for(seconds)
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        idle, busy = (sweep(Path(name), count, epochs) for count in (cores, runs))
    start_up = idle["wall"] - idle["work"] / cores
    ideal = busy["work"] / cores + start_up
    print(f"{runs:,} runs of {busy['work'] / runs:.3f} s on {cores} cores: {busy['wall']:.0f} s")
    print(f"time in the workers, a core: {busy['work'] / cores:.0f} s; start-up: {start_up:.0f} s")
    print(f"overhead: {busy['wall'] / ideal - 1:.1%}")
    print(f"driver: {1e3 * (busy['cpu'] - idle['cpu']) / runs:.2f} ms of CPU a run")
    print(
        f"peak memory: driver {busy['driver'] / 1e6:.0f} MB, worker {busy['worker'] / 1e6:.0f} MB"
    )
    print(f"temporary files and folders: {busy['files']:,.0f}, {busy['bytes'] / 1e6:.1f} MB")


if __name__ == "__main__":
    main(*(kind(word) for kind, word in zip((int, float), sys.argv[1:], strict=False)))
