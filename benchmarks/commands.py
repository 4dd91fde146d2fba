"""Wall times of whole commands on the shipped jobs, and `plan`'s estimate beside each sweep.

python benchmarks/commands.py [JOB_NAME ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import specsweep

ROOT = Path(__file__).resolve().parents[1]
CORES = len(os.sched_getaffinity(0))


def seconds(*words: object) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)
    return time.perf_counter() - started


def command(*words: object) -> float:
    return seconds("-m", "specsweep", *words)


def sweep(name: str, out: Path, workers: int = CORES) -> None:
    job = ROOT / "jobs" / f"{name}.yaml"
    estimate = specsweep.plan(job, out).seconds(workers)
    taken = command("run", job, "--out", out, "--workers", workers)
    print(
        f"| `run {name}.yaml --workers {workers}` | {taken:.0f} s | {estimate:.0f} s |", flush=True
    )


def main(names: list[str]) -> None:
    print("| command | time | `plan` said |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        tiny = Path(scratch, "tiny.yaml")
        tiny.write_text("fixed: {n_qubits: 2, n_layers: 4, frequencies: [1], epochs: 200}")
        taken = min(command("run", tiny, "--out", Path(scratch, f"tiny{n}")) for n in range(3))
        print(f"| `run` of one tiny run | {taken:.1f} s | |", flush=True)
        for name in names:
            sweep(name, Path(scratch, name))
        if "paper" not in names:
            return
        paper, job = Path(scratch, "paper"), ROOT / "jobs" / "paper.yaml"
        sweep("encodings", Path(scratch, "alone"), workers=1)
        for label, taken in {
            "--help": command("--help"),
            "plan paper.yaml": command("plan", job, "--out", Path(scratch, "new")),
            "status": command("status", paper),
            "table": command("table", paper),
            "table robustness": command("table", paper, "robustness"),
            "plot dynamics": command("plot", paper, "dynamics", "-o", paper / "chart.png"),
            "forecast paper.yaml": command("forecast", job, "--out", Path(scratch, "forecast")),
            "report": command("report", paper, "-o", paper / "report.html"),
            "python analysis/paper.py": seconds(ROOT / "analysis" / "paper.py", paper),
        }.items():
            print(f"| `{label}` | {taken:.1f} s | |")
        print(f"\nThe report has {(paper / 'report.html').stat().st_size / 1e6:.1f} MB.")


if __name__ == "__main__":
    main(sys.argv[1:] or ["quickstart", "encodings", "lightning", "paper"])
