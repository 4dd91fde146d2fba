"""Time and peak memory of reading a million rows of 8 features, and of planning a job on them.

python benchmarks/large_data.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

ROWS, FEATURES = 1_000_000, 8
MEASURED = """
import re, sys, time
started = time.perf_counter()
from specsweep import Job, plan
from specsweep.data.datasets import Recipe, attach_dataset
path, step = sys.argv[1:]
if step == "reading":
    attach_dataset(path, "dataset", Recipe(("0..7",), -1, "refuse", None, "auto", "auto", "refuse"))
else:
    fixed = {"dataset": path, "x_columns": "0..7", "y_column": -1, "n_qubits": 4, "n_layers": 4}
    planned = plan(Job(fixed=fixed, seeds=10), path + ".out")
    assert "period 0.2 " in planned.data[1] and planned.warnings is not None
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(f"{time.perf_counter() - started:.1f} s, {peak * 1024 / 1e6:.0f} MB")
"""

if __name__ == "__main__":
    random = np.random.default_rng(0)
    x = random.random((ROWS, FEATURES))
    table = pl.DataFrame(x).with_columns(y=np.sin(10 * np.pi * x[:, 2]) + random.normal(size=ROWS))
    writers = {
        "6 decimals.csv": lambda path: table.write_csv(path, float_precision=6),
        "17 digits.csv": table.write_csv,
        "table.parquet": table.write_parquet,
    }
    print("| file | size | reading | `plan`, with 10 seeds |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for name, write in writers.items():
            write(path := Path(folder, name))
            commands = ([sys.executable, "-c", MEASURED, path, s] for s in ("reading", "plan"))
            cells = (subprocess.check_output(each, text=True).strip() for each in commands)
            print(f"| {name} | {path.stat().st_size / 1e6:.0f} MB | {' | '.join(cells)} |")
